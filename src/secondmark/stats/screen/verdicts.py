"""From p-values to flags. A unit that was not screened has NaN for its p-value."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import false_discovery_control

from secondmark.stats.arrays import Booleans, Floats

# Units with p in these ranges are seldom tampered with, so a surplus of them shows that the norm is too narrow.
_SHOULDERS = ((0.01, 0.2), (0.002, 0.03))
_SHIFTS = np.linspace(0, 3, 61)
_SMALLEST_P = 1e-300
# A flag must show in a count. This is the least p-value of a unit that has no more erasures ending right than usual,
# whether in all, on its sheets that stand out, or in its classes that do.
UNSHOWN_P = 0.05
# This is its least q-value. It is above any false discovery rate that the settings allow.
UNSHOWN_Q = 0.3


@dataclass(frozen=True)
class Verdicts:
    p_value: Floats
    q_value: Floats
    flagged: Booleans


def recentre(p_values: Floats) -> tuple[Floats, float]:
    """Raise the p-values, by a shift on the normal scale, until no shoulder has a surplus beyond a standard error."""
    shift = max(_shift(p_values, *shoulder) for shoulder in _SHOULDERS)
    p_values = np.maximum(p_values, _SMALLEST_P)
    return ndtr(ndtri(p_values) + shift) if shift else p_values, shift


def judge(p_value: Floats, false_discovery_rate: float, shown: Booleans | bool = True) -> Verdicts:
    """Control the false discovery rate (Benjamini & Hochberg 1995). Only a unit with a surplus `shown` is flagged."""
    q_value, tested = np.full(len(p_value), np.nan), ~np.isnan(p_value)
    if tested.any():
        q_value[tested] = false_discovery_control(p_value[tested])
    q_value = np.maximum(q_value, np.where(shown, 0, UNSHOWN_Q))
    return Verdicts(p_value, q_value, q_value <= false_discovery_rate)


def _shift(p_values: Floats, low: float, high: float) -> float:
    outside_tail = p_values[p_values > low]
    observed = np.count_nonzero(outside_tail <= high)
    tail, shoulder = (ndtr(ndtri(limit) + _SHIFTS) for limit in (low, high))
    expected = len(outside_tail) * (shoulder - tail) / (1 - tail)
    return float(np.interp(observed - np.sqrt(observed), expected, _SHIFTS)) if observed else 0.0
