"""The alternative to the norm: what tampering is taken to do to a sheet, a class, a school and a district."""

import numpy as np

from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.screen.sheets import Tally

# On a sheet it changes a number of wrong answers, drawn at random, from one of these ranges.
_CHANGES = ((1, 2), (3, 4), (5, 7), (8, 15), (16, 40), (41, 150))
_COUNTS = np.arange(_CHANGES[-1][1] + 1)
CHANGE_CHANCES = np.array([((low <= _COUNTS) & (high >= _COUNTS)) / (high - low + 1) for low, high in _CHANGES])
"""Ranges x numbers of changes."""

CLASS_SHARES = np.array([0.05, 0.25, 0.75])
"""In a school or district it reaches one of these shares of the classes."""


def most_changes(counts: Tally) -> Integers:
    """For each sheet. Before the changes it had an eighth of its answers right, as even blind guessing would."""
    spare = counts.answers - counts.wrong_answers - counts.answers // 8
    return np.clip(np.minimum(counts.ended_right, spare), 0, _COUNTS[-1])


def sheet_shares(class_sizes: Integers) -> Floats:
    """Classes x the shares of its sheets that it may reach: 10%, 30% and 80%, and less in groups of over 40."""
    fewest = np.minimum(0.1, 4 / class_sizes)
    return np.column_stack([fewest, np.sqrt(0.9 * fewest), np.full(len(fewest), 0.8)])


def sheet_caps(class_sizes: Integers) -> Floats:
    """The most that a sheet's ratio counts in each class. That leaves the class about 10, too little for a flag."""
    return class_sizes * np.minimum(8.0 * class_sizes, 200)


def wholesale_odds(counts: Tally) -> tuple[Integers, float]:
    """From how many changes on, in each sheet, tampering has higher odds; and by what factor.

    Wholesale changes leave a nearly perfect sheet, on which even honest erasures would all end right.
    """
    nearly_perfect = counts.wrong_answers <= 0.05 * counts.answers
    return np.where(nearly_perfect, np.minimum(-(-counts.answers // 4), 20), len(_COUNTS)), 50.0
