"""One p-value for a unit over all its tests. A test that was not screened has NaN for its p-value."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtr, ndtri

from secondmark.stats.arrays import Floats, Integers, group_sums, ratio
from secondmark.stats.screen.verdicts import UNSHOWN_P

# The share of the error rate that is spent on the sum. The rest goes to the strongest tests.
_SUM_SHARE = 0.25
_FEWEST_UNITS, _UNITS_IN_BAND, _MOST_BANDS = 50, 300, 3
# A unit is ranked among this share of the test's units that are nearest in size, within these numbers.
_PEER_SHARE, _FEWEST_PEERS, _MOST_PEERS = 0.2, 50, 500
_SMALLEST_SHEET_P = 0.001


@dataclass(frozen=True)
class ByTest:
    """One value for each unit and test."""

    unit: Integers
    test: Integers
    p_value: Floats
    evidence: Floats
    """The sum of its sheets' `sheet_evidence`."""
    sheets: Floats
    """Those that have a p-value."""
    surplus: Floats
    """Erasures ending right, beyond what is usual."""


@dataclass(frozen=True)
class Combined:
    p_value: Floats
    strongest_p: Floats
    summed_p: Floats
    """NaN for a unit with one test, or where there are too few units to rank them."""


def combine(parts: ByTest, units: int) -> Combined:
    strongest, summed = simes(parts.p_value, parts.unit, units), np.full(units, np.nan)
    tested = ~np.isnan(parts.p_value) & (parts.sheets > 0)
    scores = np.full((units, parts.test.max(initial=0) + 1), np.nan)
    for test in range(scores.shape[1]) if np.bincount(parts.unit[tested] + 1)[1:].max(initial=0) > 1 else ():
        if len(rows := np.flatnonzero(tested & (parts.test == test))) >= _FEWEST_UNITS:
            scores[parts.unit[rows], test] = _scores_among_peers(parts.evidence[rows], parts.sheets[rows])
    several = np.flatnonzero(np.count_nonzero(~np.isnan(scores), axis=1) > 1)
    if len(several) >= _FEWEST_UNITS:
        surplus, sheets = (group_sums(parts.unit[tested], own[tested], units) for own in (parts.surplus, parts.sheets))
        # The larger a unit, the more its tests show its habits and the less they show chance.
        bands = np.clip(len(several) // _UNITS_IN_BAND, 1, _MOST_BANDS)
        for band in np.array_split(several[np.argsort(sheets[several], kind="stable")], bands):
            summed[band] = np.maximum(_summed_tail(scores[band]), UNSHOWN_P * (surplus <= 0)[band])
    both = np.minimum(np.minimum(strongest / (1 - _SUM_SHARE), summed / _SUM_SHARE), 1)
    return Combined(np.where(np.isnan(summed), strongest, both), strongest, summed)


def set_by_sum(strongest_p: float, summed_p: float) -> bool:
    """Whether the sum of a unit's tests gave its p-value, and not the strongest of them."""
    return summed_p / _SUM_SHARE < strongest_p / (1 - _SUM_SHARE)


def sheet_evidence(p_values: Floats) -> Floats:
    """Each sheet's term in Fisher's statistic. No sheet may carry a unit, and one without a p-value adds nothing."""
    return np.nan_to_num(-np.log(np.maximum(p_values, _SMALLEST_SHEET_P)))


def _scores_among_peers(evidence: Floats, sheets: Floats) -> Floats:
    """Normal scores of the rank of each unit's evidence, beyond the average sheet's, among units of like size."""
    excess = (evidence - sheets * evidence.sum() / sheets.sum()) / np.sqrt(sheets)
    order, count = np.argsort(sheets, kind="stable"), len(sheets)
    peers = int(np.clip(_PEER_SHARE * count, _FEWEST_PEERS, _MOST_PEERS))
    windows, ranks = sliding_window_view(excess[order], peers), np.zeros(count)
    for place, unit in enumerate(order):
        own = windows[min(max(place - peers // 2, 0), count - peers)]
        ranks[unit] = np.count_nonzero(own < excess[unit]) + np.count_nonzero(own == excess[unit]) / 2
    return ndtri(ranks / peers)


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
