"""Erasures that a slip explains: a run of answers marked in the wrong rows, or an ending guessed and then redone."""

import math
from dataclasses import dataclass

import numpy as np

from secondmark.stats.arrays import Booleans, Floats, Integers, compiled_strictly

_FEWEST_ERASURES = 4
# An ending may have been guessed if that explains this much better than chance why the erasures crowd there.
_CROWDING_ODDS = 200.0
# It is excused if guessing also beats a rival: that the first answers were the student's own, and this share of the
# wrong ones was changed to right.
_RIVAL_SHARE = 0.6


@dataclass(frozen=True)
class Slips:
    """`shifted` and `redone` are sheets x items, and include the cells of a slip that show no erasure."""

    shifted: Booleans
    redone: Booleans
    guessing_odds: Floats
    """For an ending that is not excused, its odds. A student who guessed gets as low with at most that chance."""


def find_slips(
    marks: tuple[Integers, Integers],
    counted: Integers,
    scores: Integers,
    chances: Floats,
    profile: Integers,
    options: int,
) -> Slips:
    """`marks` are the final and erased options, as sheets x items in the order of the sheet.

    The other arrays, and the result, have only the `counted` ones of those items. `scores` is 1, 0, or negative where a
    cell has none. Row `profile` of `chances` has a sheet's chances of a right answer, judged by its unerased answers.
    """
    (final, erased), shifted = marks, np.zeros(marks[0].shape, bool)
    enough = np.flatnonzero(np.count_nonzero(erased >= 0, axis=1) >= _FEWEST_ERASURES)
    _mark_shifts(enough, final, erased, shifted)
    slips = Slips(shifted.take(counted, axis=1), np.zeros(scores.shape, bool), np.zeros(len(final)))
    changed = ((erased >= 0) & ~shifted).take(counted, axis=1)
    _mark_endings(enough, changed, scores, chances, profile, 1 / max(options, 2), slips.redone, slips.guessing_odds)
    slips.redone[slips.shifted] = False
    return slips


@compiled_strictly
def _mark_shifts(sheets: Integers, final: Integers, erased: Integers, shifted: Booleans) -> None:
    """Mark the runs in which every first mark is the final answer of the row above, or of the row below."""
    items = final.shape[1]
    for sheet in sheets:
        for source in (-1, 1):
            start, erasures = 0, 0
            for item in range(items + 1):
                if item < items and 0 <= item + source < items and final[sheet, item + source] >= 0:
                    was_erased = erased[sheet, item] >= 0
                    if (erased[sheet, item] if was_erased else final[sheet, item]) == final[sheet, item + source]:
                        erasures += was_erased
                        continue
                if erasures >= _FEWEST_ERASURES:
                    shifted[sheet, start:item] = True
                start, erasures = item + 1, 0


@compiled_strictly
def _mark_endings(
    sheets: Integers,
    changed: Booleans,
    scores: Integers,
    chances: Floats,
    profile: Integers,
    guess: float,
    redone: Booleans,
    guessing_odds: Floats,
) -> None:
    for sheet in sheets:
        start, log_odds, log_crowding = _likeliest_ending(changed[sheet], scores[sheet], chances[profile[sheet]], guess)
        if log_crowding >= math.log(_CROWDING_ODDS):
            redone[sheet, start:] = log_odds >= 0
            guessing_odds[sheet] = math.exp(log_odds) if log_odds < 0 else 0


@compiled_strictly
def _likeliest_ending(changed: Booleans, scores: Integers, chances: Floats, guess: float) -> tuple[int, float, float]:
    """Of the endings that hold most of the sheet's erasures, the start of the one where they crowd most.

    Also returns the highest log odds of guessing against its rival, and against one rate of erasing throughout.
    """
    items, total, others = len(changed), 0, 0
    for item in range(items):
        total += changed[item]
        others += changed[item] and scores[item] != 1
    start, best_against_rival, crowding = 0, -math.inf, -math.inf
    right = wrong = kept = 0
    log_odds = 0.0
    for item in range(items - 1, 0, -1):
        if changed[item] and scores[item] == 1:
            right += 1
            log_odds += math.log((1 - guess) * chances[item] / ((1 - chances[item]) * _RIVAL_SHARE))
        elif changed[item]:
            wrong += 1
            log_odds += math.log((1 - guess) * (1 - chances[item]))
        elif scores[item] >= 0:
            kept += 1
            log_odds += math.log(guess if scores[item] else guess / (1 - _RIVAL_SHARE))
        erasures = right + wrong
        if erasures >= _FEWEST_ERASURES and 2 * erasures > total:
            # In the rival, erasures that do not end right come as often as they do before the ending.
            rate = (others - wrong + 1) / (item + 10)
            against_rival = log_odds - wrong * math.log(rate) - (right + kept) * math.log1p(-rate)
            ending = erasures * math.log1p(-guess) + kept * math.log(guess)
            before, whole = _fit_of_one_rate(total - erasures, item), _fit_of_one_rate(total, item + erasures + kept)
            best_against_rival = max(best_against_rival, against_rival)
            if ending + before - whole > crowding:
                start, crowding = item, ending + before - whole
    return start, best_against_rival, crowding


@compiled_strictly
def _fit_of_one_rate(erasures: int, cells: int) -> float:
    rate = (erasures + 0.01) / (cells + 0.02)
    return erasures * math.log(rate) + (cells - erasures) * math.log1p(-rate)
