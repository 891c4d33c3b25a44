"""One p-value for a unit over all its tests. A test that was not screened has NaN for its p-value."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from secondmark.stats.arrays import Floats, Integers, ratio

# The share of the error rate that is spent on the sum. The rest goes to the strongest tests.
_SUM_SHARE = 0.25
# No one test may carry the sum, or sink it.
_LOWEST_Z, _HIGHEST_Z = -1.3, 3.0
_FEWEST_UNITS, _UNITS_IN_BAND, _MOST_BANDS = 30, 150, 3
_GRID = np.clip(ndtri((np.arange(100_000) + 0.5) / 100_000), _LOWEST_Z, _HIGHEST_Z)


@dataclass(frozen=True)
class Combined:
    p_value: Floats
    strongest_p: Floats
    summed_p: Floats
    """NaN for a unit with one test, or where the tests' correlations cannot be estimated."""


def combine(p_values: Floats, parent: Integers, test: Integers, size: Floats) -> Combined:
    """The first three have a value for each unit and test. `size` has one for each unit."""
    strongest, summed = simes(p_values, parent, len(size)), np.full(len(size), np.nan)
    several = np.flatnonzero(np.bincount(parent, ~np.isnan(p_values), len(size)) > 1)
    if len(several) >= _FEWEST_UNITS:
        z = np.full((len(size), test.max() + 1), np.nan)
        z[parent, test] = (np.clip(-ndtri(p_values), _LOWEST_Z, _HIGHEST_Z) - _GRID.mean()) / _GRID.std()
        # The larger a unit, the more its tests share its habits and the less they show chance.
        bands = np.clip(len(several) // _UNITS_IN_BAND, 1, _MOST_BANDS)
        for band in np.array_split(several[np.argsort(size[several], kind="stable")], bands):
            summed[band] = _summed_tail(z[band])
    both = np.minimum(np.minimum(strongest / (1 - _SUM_SHARE), summed / _SUM_SHARE), 1)
    return Combined(np.where(np.isnan(summed), strongest, both), strongest, summed)


def simes(p_values: Floats, parent: Integers, count: int) -> Floats:
    """Simes's (1986) p-value for each parent. It holds although the same students and staff take part in its tests."""
    tested = np.flatnonzero(~np.isnan(p_values))
    order = tested[np.lexsort((p_values[tested], parent[tested]))]
    parent, combined = parent[order], np.full(count, np.nan)
    rank = np.arange(1, len(order) + 1) - np.searchsorted(parent, parent)
    np.fmin.at(combined, parent, p_values[order] * np.bincount(parent)[parent] / rank)
    return combined


def _summed_tail(z: Floats) -> Floats:
    """Stouffer's sum of units x tests, with the variance that the tests' correlations among these units give it.

    Correlations come from ranks, so a few tampered units raise them little. Each gains a standard error, and one that
    too few units show is taken to be 1.
    """
    taken = (~np.isnan(z)).astype(float)
    ranks = np.nan_to_num((z.argsort(axis=0).argsort(axis=0) + 0.5) / np.where(taken, taken.sum(axis=0), np.nan))
    pairs, sums, squares = taken.T @ taken, ranks.T @ taken, (ranks**2).T @ taken
    spread = pairs * squares - sums**2
    spearman = np.nan_to_num(
        ratio(pairs * (ranks.T @ ranks) - sums * sums.T, np.sqrt(np.abs(spread * spread.T))), nan=1
    )
    error = 1 / np.sqrt(np.maximum(pairs, 1))
    correlation = np.where(pairs >= _FEWEST_UNITS, np.clip(2 * np.sin(np.pi * spearman / 6) + error, 0, 1), 1)
    variance = np.einsum("ut,ut->u", taken @ correlation, taken)
    return ndtr(-np.nansum(z, axis=1) / np.sqrt(variance))
