"""From units' tallies to verdicts."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri
from scipy.stats import false_discovery_control

from secondmark.stats.arrays import Booleans, Floats, Integers, group_sums
from secondmark.stats.norm import Tally


@dataclass(frozen=True)
class Verdicts:
    p_value: Floats
    q_value: Floats
    flagged: Booleans


def judge(tally: Tally, false_discovery_rate: float) -> Verdicts:
    """Control the false discovery rate (Benjamini & Hochberg 1995) over the units that could be tested."""
    p_value = tally.p_values()
    q_value, tested = np.full(len(p_value), np.nan), ~np.isnan(p_value)
    if tested.any():
        q_value[tested] = false_discovery_control(p_value[tested])
    return Verdicts(p_value, q_value, q_value <= false_discovery_rate)


def pool(tally: Tally, parent: Integers, count: int) -> Tally:
    """Add a unit's tests together.

    The same students and staff take part in several tests, so all variation beyond chance is taken to be perfectly
    correlated between them. That is the worst case.
    """
    chance_variance = group_sums(parent, tally.chance_variance, count)
    beyond_chance = group_sums(parent, np.sqrt(np.maximum(tally.variance - tally.chance_variance, 0)), count)
    degrees_of_freedom, tested = np.full(count, np.inf), tally.erasures > 0
    np.minimum.at(degrees_of_freedom, parent[tested], tally.degrees_of_freedom[tested])
    return Tally(
        erasures=group_sums(parent, tally.erasures, count),
        ended_right=group_sums(parent, tally.ended_right, count),
        expected=group_sums(parent, tally.expected, count),
        chance_variance=chance_variance,
        variance=chance_variance + beyond_chance**2,
        degrees_of_freedom=degrees_of_freedom,
    )


def funnel_limits(erasures: Floats, sd: Floats, tails: list[float]) -> tuple[Floats, Floats]:
    """Sizes, and for each size and tail how far a typical unit's share ending right strays from the expected share.

    Units of one size differ in their variance, so these limits guide the eye and decide nothing.
    """
    per_erasure, between_units = nnls(np.column_stack([np.ones(len(sd)), erasures]), sd**2 / erasures)[0]
    sizes = np.geomspace(max(0.9 * erasures.min(), 1), 1.1 * erasures.max(), 60)
    return sizes, np.outer(np.sqrt(per_erasure / sizes + between_units), -ndtri(tails))
