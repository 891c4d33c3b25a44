"""Erasures that a slip explains: a run of answers marked in the wrong rows, or an ending guessed and then redone."""

import math
from dataclasses import dataclass

import numpy as np

from secondmark.stats.arrays import Booleans, Floats, Integers, compiled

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
    final: Integers, erased: Integers, scores: Integers, chances: Floats, profile: Integers, options: int
) -> Slips:
    """Arrays are sheets x items in the order of the sheet. `scores` is 1, 0, or negative where a cell has none.

    Row `profile` of `chances` has a sheet's chances of a right answer, judged by its unerased answers.
    """
    return Slips(*_find(final, erased, scores, chances, profile, 1 / max(options, 2)))


@compiled
def _find(
    final: Integers, erased: Integers, scores: Integers, chances: Floats, profile: Integers, guess: float
) -> tuple[Booleans, Booleans, Floats]:
    shifted, redone = np.zeros(final.shape, np.bool_), np.zeros(final.shape, np.bool_)
    guessing_odds = np.zeros(len(final))
    for sheet in range(len(final)):
        erasures = 0
        for mark in erased[sheet]:
            erasures += mark >= 0
        if erasures < _FEWEST_ERASURES:
            continue
        for source in (-1, 1):
            _mark_shifts(final[sheet], erased[sheet], source, shifted[sheet])
        changed = (erased[sheet] >= 0) & ~shifted[sheet]
        start, odds = _likeliest_ending(changed, scores[sheet], chances[profile[sheet]], guess)
        if _crowding(changed, start, guess) < _CROWDING_ODDS:
            continue
        if odds >= 1:
            redone[sheet, start:] = ~shifted[sheet, start:]
        else:
            guessing_odds[sheet] = odds
    return shifted, redone, guessing_odds


@compiled
def _mark_shifts(final: Integers, erased: Integers, source: int, shifted: Booleans) -> None:
    """Mark the runs in which every first mark is the final answer of the item `source` rows away."""
    start, erasures = 0, 0
    for item in range(len(final) + 1):
        inside = item < len(final) and 0 <= item + source < len(final) and final[item + source] >= 0
        if inside and (erased[item] if erased[item] >= 0 else final[item]) == final[item + source]:
            erasures += erased[item] >= 0
            continue
        if erasures >= _FEWEST_ERASURES:
            shifted[start:item] = True
        start, erasures = item + 1, 0


@compiled
def _likeliest_ending(changed: Booleans, scores: Integers, chances: Floats, guess: float) -> tuple[int, float]:
    """Of the endings that hold most of the sheet's erasures, the start and the odds of the one most like guessing."""
    total, others = changed.sum(), (changed & (scores != 1)).sum()
    best_start, best = 0, -math.inf
    right = wrong = kept = 0
    log_odds = 0.0
    for item in range(len(changed) - 1, 0, -1):
        if changed[item] and scores[item] == 1:
            right += 1
            log_odds += math.log((1 - guess) * chances[item] / ((1 - chances[item]) * _RIVAL_SHARE))
        elif changed[item]:
            wrong += 1
            log_odds += math.log((1 - guess) * (1 - chances[item]))
        elif scores[item] >= 0:
            kept += 1
            log_odds += math.log(guess if scores[item] else guess / (1 - _RIVAL_SHARE))
        if right + wrong >= _FEWEST_ERASURES and 2 * (right + wrong) > total:
            # In the rival, erasures that do not end right come as often as they do before the ending.
            rate = (others - wrong + 1) / (item + 10)
            value = log_odds - wrong * math.log(rate) - (right + kept) * math.log1p(-rate)
            if value > best:
                best_start, best = item, value
    return best_start, math.exp(min(best, 0.0))


@compiled
def _crowding(changed: Booleans, start: int, guess: float) -> float:
    """The odds of a guessed ending and one rate of erasing before it, against one rate throughout."""
    erased, cells = changed[start:].sum(), len(changed) - start
    ending = erased * math.log1p(-guess) + (cells - erased) * math.log(guess)
    return math.exp(min(ending + _fit_of_one_rate(changed[:start]) - _fit_of_one_rate(changed), 50.0))


@compiled
def _fit_of_one_rate(changed: Booleans) -> float:
    erased, rate = changed.sum(), (changed.sum() + 0.01) / (len(changed) + 0.02)
    return erased * math.log(rate) + (len(changed) - erased) * math.log1p(-rate)
