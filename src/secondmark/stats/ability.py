"""Ability estimates. The whole range is searched, so a likelihood with two peaks gives the higher one."""

import numpy as np

from secondmark.stats.arrays import Floats, Integers, compiled
from secondmark.stats.likelihood import Patterns
from secondmark.stats.models import Items

BOUNDS = {"map": 6.0, "ml": 4.0}
_SPACING = 0.125
# Between nodes a curve is the quartic through the five nearest, so the grid has two spare nodes at each end.
_SPARE = 2
_BATCH = 2_048


def estimate_abilities(items: Items, responses: Integers, method: str) -> tuple[Floats, Floats]:
    """Each student's ability, and the log-likelihood ("ml") or log posterior ("map") there.

    `responses` is students x items. MAP uses a standard normal prior. With no responses the ability is NaN.
    """
    reach = round(BOUNDS[method] / _SPACING) + _SPARE
    grid = _SPACING * np.arange(-reach, reach + 1)
    log_prior = -(grid**2) / 2 * (method == "map")
    patterns = Patterns.pack(responses, items.right.shape[1])
    peaks = [_peaks(curves, log_prior) for curves in patterns.sums(np.log(items.probabilities(grid)), _BATCH)]
    position, height = np.concatenate([np.empty((0, 2)), *peaks]).T
    return np.where(patterns.codes.any(axis=1), grid[0] + _SPACING * position, np.nan), height


@compiled
def _peaks(curves: Floats, log_prior: Floats) -> Floats:
    peaks = np.zeros((curves.shape[0], 2))
    first, last = _SPARE, curves.shape[1] - 1 - _SPARE
    for student in range(curves.shape[0]):
        curve, best = curves[student], first
        for node in range(len(curve)):
            curve[node] += log_prior[node]
        height = curve[first]
        for node in range(first, last + 1):
            if curve[node] > height:
                best, height = node, curve[node]

        near_odd, far_odd = curve[best + 1] - curve[best - 1], curve[best + 2] - curve[best - 2]
        near_even = curve[best + 1] + curve[best - 1] - 2 * height
        far_even = curve[best + 2] + curve[best - 2] - 2 * height
        linear, square = (8 * near_odd - far_odd) / 12, (16 * near_even - far_even) / 24
        cubic, quartic = (far_odd - 2 * near_odd) / 12, (far_even - 4 * near_even) / 24
        offset = 0.0
        for _ in range(4):
            bend = 2 * square + offset * (6 * cubic + offset * 12 * quartic)
            if bend < 0:
                offset -= (linear + offset * (2 * square + offset * (3 * cubic + offset * 4 * quartic))) / bend
                offset = min(max(offset, -1.0 if best > first else 0.0), 1.0 if best < last else 0.0)
        peaks[student, 0] = best + offset
        peaks[student, 1] = height + offset * (linear + offset * (square + offset * (cubic + offset * quartic)))
    return peaks
