"""How honest students, classes, schools and districts differ in their lean: the log-odds that an erasure ends right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ive

from secondmark.stats.arrays import Floats, Integers, group_sums

FEWEST_UNITS = 10
# Students and classes are taken to differ from their parents by at least this. The estimates rest on ordinary units,
# and say little of those that erase most, which make the tail.
_LEAST_OWN_SDS, _WIDEST_SD = (0.25, 0.1), 1.5
# A unit's lean is normal, but this share of units has a wider SD.
_WIDE_SHARE, _WIDENING = 0.05, 2.0
_NODES = np.linspace(-6, 6, 17)


@dataclass(frozen=True)
class _Sums:
    """Per unit: the binomial variance, the whole variance so far, and the binomial variances' products in pairs."""

    weight: Floats
    variance: Floats
    pairs: Floats

    @classmethod
    def of_sheets(cls, erasures: Integers, share: Floats) -> "_Sums":
        each = share * (1 - share)
        return cls(each * erasures, each * erasures, each**2 * erasures * (erasures - 1))

    def widened(self, covariance: float) -> Floats:
        return self.variance + covariance * self.pairs

    def rolled_up(self, covariance: float, parent: Integers) -> "_Sums":
        parts = (self.weight, self.weight**2, self.widened(covariance))
        weight, squares, variance = (group_sums(parent, part, parent[-1] + 1) for part in parts)
        return _Sums(weight, variance, np.maximum(weight**2 - squares, 0))


def fit_lean_sds(residual: Floats, erasures: Integers, share: Floats, parents: Sequence[Integers]) -> Floats:
    """For each level, from the covariance of two members of one unit; NaN where the units are too few.

    Each variance is raised by its own standard error and by the variance of the norm's centre.
    """
    sums, variances = _Sums.of_sheets(erasures, share), np.full(len(parents) + 1, np.nan)
    centre_variance = 1 / max(sums.weight.sum(), 1)
    for level, parent in enumerate((*parents, None)):
        if np.count_nonzero(sums.weight) < FEWEST_UNITS:
            break
        covariance, error = _covariance(residual, sums)
        variances[level] = min(covariance + error + centre_variance, _WIDEST_SD**2)
        if parent is not None:
            sums, residual = sums.rolled_up(covariance, parent), group_sums(parent, residual, parent[-1] + 1)
    # What the erasures of a unit share, those of each of its members share too.
    variances[1:] = np.minimum.accumulate(variances[1:])
    for level in (1, 0):
        variances[level] = np.maximum(
            variances[level], np.nan_to_num(variances[level + 1]) + _LEAST_OWN_SDS[level] ** 2
        )
    return np.sqrt(variances)


def count_variances(
    erasures: Integers, share: Floats, parents: Sequence[Integers], lean_sds: Floats
) -> Iterator[Floats]:
    """For each level, the variance of every unit's count of erasures that end right, given its erasures."""
    sums = _Sums.of_sheets(erasures, share)
    for parent, sd in zip((*parents, None), np.nan_to_num(lean_sds), strict=True):
        yield sums.widened(sd**2)
        if parent is not None:
            sums = sums.rolled_up(sd**2, parent)


def own_sds(lean_sds: Floats) -> Floats:
    """For each level, the SD of a unit's lean about its parent's."""
    return np.sqrt(np.maximum(-np.diff(np.nan_to_num(lean_sds) ** 2, append=0), 0))


def lean_nodes(lean_sds: Floats) -> Floats:
    """The leans over which classes and larger units are integrated."""
    return _NODES * np.fmax(lean_sds[1], 1e-3)


def lean_chances(nodes: Floats, centres: Floats, sd: float) -> Floats:
    """For each of `centres`, the chance of each node."""
    # A normal much narrower than the nodes' spacing would lose its variance on them.
    spacing = nodes[1] - nodes[0]
    distance = np.abs(nodes - centres[:, None]) / spacing
    chances = np.zeros(distance.shape)
    for share, width in ((1 - _WIDE_SHARE, sd / spacing), (_WIDE_SHARE, _WIDENING * sd / spacing)):
        part = ive(np.rint(distance), width**2)
        chances += share * part / part.sum(axis=1, keepdims=True)
    return chances


def draw_leans(random: np.random.Generator, sd: float, units: int) -> Floats:
    return sd * random.standard_normal(units) * np.where(random.random(units) < _WIDE_SHARE, _WIDENING, 1)


def _covariance(residual: Floats, sums: _Sums) -> tuple[float, float]:
    """The covariance, in log-odds, of two members of one unit, and its standard error. Weighted least squares."""
    informative = sums.pairs > 1e-9
    if informative.sum() < 2:
        return 0.0, np.inf
    base, pairs = sums.variance[informative], sums.pairs[informative]
    # Fitting the centre used up one unit's worth of spread.
    excess = residual[informative] ** 2 / (1 - 1 / np.count_nonzero(sums.weight)) - base
    covariance = 0.0
    for _ in range(8):
        weights = pairs / (base + covariance * pairs) ** 2
        covariance = max(weights @ excess / (weights @ pairs), 0.0)
    return covariance, float(np.sqrt(2 / (weights @ pairs)))
