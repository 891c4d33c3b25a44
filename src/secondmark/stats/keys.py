"""Whether the answers bear the key out, by each option's correlation with the rest of the sheet (point-biserial)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from secondmark.stats.arrays import Booleans, Floats, Integers
from secondmark.stats.matching import find_matching
from secondmark.stats.models import score_marks

_FEWEST_SHEETS = 50
# An option is clearly the strong students' if its correlation is this large, and this many standard errors from 0.
_LEAST_CORRELATION, _CLEAR_Z = 0.1, 3.0
_BETTER_Z = 1.5
# Where items were matched to ability even the right option correlates little, so chance alone would often favour
# another. This is the chance that it clearly favours any option of the test.
_MATCHED_ALPHA = 0.01
# The sheets' own consensus scores them in the key's place only if it is this much more coherent.
_CONSENSUS_MARGIN, _CONSENSUS_ROUNDS = 1.25, 2
_SHIFTS, _FEWEST_SHIFTED, _SHIFTED_SHARE = (1, -1, 2, -2, 3, -3), 4, 0.7


@dataclass(frozen=True)
class KeyCheck:
    """One value an item."""

    best: Integers
    """The option that goes most with doing well on the other items."""
    clear: Booleans
    doubted: Booleans
    """The best option is clearly better than any keyed one."""


@dataclass(frozen=True)
class Shift:
    """From item `first` to item `last`, each one's right answer stands `rows` further down the key."""

    first: int
    last: int
    rows: int


def check_key(marks: Integers, right: Booleans) -> KeyCheck:
    """`marks` is sheets x items, negative where there is no answer. `right` is items x options."""
    items, one_of = np.arange(len(right)), np.eye(right.shape[1], dtype=bool)
    handicap, clear_z = np.zeros(len(marks)), _CLEAR_Z
    if matching := find_matching(marks, right):
        handicap = (marks >= 0) @ matching.difficulty / np.maximum((marks >= 0).sum(axis=1), 1)
        clear_z = -ndtri(_MATCHED_ALPHA / right.size)
    counts, by_key = _correlations(marks, right, handicap)
    consensus = counts.argmax(axis=1)
    for _ in range(_CONSENSUS_ROUNDS):
        consensus = _correlations(marks, one_of[consensus], handicap)[1].argmax(axis=1)
    if right.shape[1] == 2 and right[items, consensus].mean() < 0.5:
        # With two options the opposite consensus is just as coherent, so the key has to choose between them.
        consensus = 1 - consensus
    by_consensus = _correlations(marks, one_of[consensus], handicap)[1]

    def keyed(correlations: Floats) -> Floats:
        return np.where(right, correlations, -1).max(axis=1)

    needed = _CONSENSUS_MARGIN * max(keyed(by_key).mean(), 0) + 1 / np.sqrt(max(len(marks), 1))
    correlations = by_consensus if by_consensus[items, consensus].mean() > needed else by_key
    best, highest, answers = correlations.argmax(axis=1), correlations.max(axis=1), counts.sum(axis=1)
    clear = (answers >= _FEWEST_SHEETS) & (highest >= _LEAST_CORRELATION) & (highest * np.sqrt(answers) > clear_z)
    return KeyCheck(best, clear, clear & ((highest - keyed(correlations)) * np.sqrt(answers / 2) > _BETTER_Z))


def find_shift(check: KeyCheck, right: Booleans) -> Shift | None:
    """The run of items whose key, moved by a few rows, would settle most of the doubts."""
    items, found = np.arange(len(right)), None
    most = max(_FEWEST_SHIFTED, _SHIFTED_SHARE * check.doubted.sum()) - 0.01
    for rows in _SHIFTS:
        inside = (items + rows >= 0) & (items + rows < len(items))
        explained = inside & right[(items + rows) % len(items), check.best]
        sums = np.cumsum([0, *(1 * (check.doubted & explained) - 2 * (check.clear & inside & ~explained))])
        gains = sums - np.minimum.accumulate(sums)
        if gains.max() > most:
            end, most = int(gains.argmax()), gains.max()
            found = Shift(int(np.flatnonzero(gains[:end] == 0)[-1]), end - 1, rows)
    return found


def _correlations(marks: Integers, right: Booleans, handicap: Floats) -> tuple[Integers, Floats]:
    """How many chose each option, and its correlation with the share right on the other items; items x options.

    Each sheet's `handicap` is added to its share, for the difficulty of the items that it was given.
    """
    scores, (items, options) = score_marks(marks, right), right.shape
    is_right, answered = scores == 1, scores >= 0
    others = answered.sum(axis=1, keepdims=True) - 1
    share = (is_right.sum(axis=1, keepdims=True) - is_right) / np.maximum(others, 1)
    rest = (share + handicap[:, None])[answered & (others > 0)]
    cell = (marks + options * np.arange(items))[answered & (others > 0)]
    counts, sums, squares = (
        np.bincount(cell, weights, items * options).reshape(items, options) for weights in (None, rest, rest**2)
    )
    total = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    mean = sums.sum(axis=1, keepdims=True) / total
    spread = (squares.sum(axis=1, keepdims=True) - total * mean**2) * counts * (1 - counts / total)
    return counts, (sums - counts * mean) / np.sqrt(np.maximum(spread, 1e-9))
