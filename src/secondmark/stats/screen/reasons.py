"""Innocent oddness that the screen tolerates, picked out so that a report can name it."""

import numpy as np

from secondmark.stats.arrays import Booleans, Floats, Integers
from secondmark.stats.screen.sheets import Tally

# At this p-value or below, a unit's erasures favour right answers too much for its oddness to be called innocent.
_DOUBTFUL_P = 0.001
_HEAVY_SDS, _FEWEST_HEAVY, _FEWEST_OTHER = 4, 5, 2
_CHECKING_FACTOR, _OTHER_FACTOR, _CHECKING_SDS = 2, 1.5, 3


def heavy_erasers(counts: Tally, p_values: Floats) -> Booleans:
    """The sheets with far more erasures than others, of both kinds."""
    limit = max(counts.erasures.mean() + _HEAVY_SDS * counts.erasures.std(), _FEWEST_HEAVY)
    other, usual_other = counts.erasures - counts.ended_right, counts.erasures * (1 - counts.right_share)
    both_kinds = other >= np.maximum(_FEWEST_OTHER, usual_other / 2)
    return (counts.erasures >= limit) & both_kinds & (p_values > _DOUBTFUL_P)


def checking_classes(counts: Tally, classroom: Integers, p_values: Floats) -> Booleans:
    """The classes that erase far more than usual, of both kinds, and not through one student alone."""
    heaviest = np.zeros(len(p_values))
    np.maximum.at(heaviest, classroom, counts.erasures - counts.exposure)
    erasures, usual = np.bincount(classroom, counts.erasures), np.bincount(classroom, counts.exposure)
    widespread = erasures - heaviest >= usual + _CHECKING_SDS * np.sqrt(usual + 1)
    other, usual_other = (
        erasures - np.bincount(classroom, counts.ended_right),
        usual - np.bincount(classroom, counts.right_exposure),
    )
    both_kinds = other >= _OTHER_FACTOR * usual_other
    return (erasures >= _CHECKING_FACTOR * usual) & widespread & both_kinds & (p_values > _DOUBTFUL_P)
