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

# These protect the error rate: on a short test, or where erasing is heavy, many honest sheets have a quarter of their
# answers erased. About one in a hundred has five times the usual number.
_WHOLESALE_CHANGES = (8, 20)
_WHOLESALE_TIMES_USUAL = 5
# A sheet is nearly perfect if at most this share of its answers is wrong.
_NEARLY_PERFECT_WRONG = 0.05
# At least this share of honest sheets is taken to be nearly perfect, so that a score counts 50 times at most.
_LEAST_PERFECT_SHARE = 0.02
# These protect power. A sheet shows that perfect scores are honest only if it has at most this many times the usual
# erasures; otherwise a class in which every sheet was changed would vouch for itself.
_ORDINARY_TIMES_USUAL = 1.5
# The whole test's share weighs as this many sheets of a class.
_PRIOR_SHEETS = 10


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


def wholesale_from(counts: Tally) -> Integers:
    """For each sheet, the fewest changes that count as wholesale.

    That is a quarter of its answers, but from 8 to 20, and at least 5 times the erasures usual for the median sheet.
    """
    quarter = np.clip(counts.answers / 4, *_WHOLESALE_CHANGES)
    rare_if_honest = _WHOLESALE_TIMES_USUAL * np.median(counts.exposure)
    return np.ceil(np.maximum(quarter, rare_if_honest)).astype(np.int64)


def wholesale_odds(counts: Tally, classroom: Integers) -> Floats:
    """For each sheet, the factor by which its score raises the odds of wholesale changes.

    Those leave a nearly perfect sheet, on which even honest erasures would all end right. So the score is the evidence:

        factor = P(nearly perfect | wholesale changes) / P(nearly perfect | none) = 1 / share

    The share is that of the class's sheets that are nearly perfect with no more than ordinary erasing, shrunk towards
    the whole test's. In a class of very able students a perfect sheet is common, and counts little.
    """
    answered = counts.answers > 0
    nearly_perfect = answered & (counts.wrong_answers <= _NEARLY_PERFECT_WRONG * counts.answers)
    ordinary = counts.ended_right <= np.ceil(_ORDINARY_TIMES_USUAL * np.median(counts.exposure))
    perfect_in_class = np.bincount(classroom, nearly_perfect & ordinary)
    sheets_in_class = np.bincount(classroom, answered)
    test_share = perfect_in_class.sum() / max(sheets_in_class.sum(), 1)
    class_share = (perfect_in_class + _PRIOR_SHEETS * test_share) / (sheets_in_class + _PRIOR_SHEETS)
    return np.where(nearly_perfect, 1 / np.maximum(class_share, _LEAST_PERFECT_SHARE)[classroom], 1.0)
