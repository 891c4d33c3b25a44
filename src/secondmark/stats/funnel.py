"""The control limits of a funnel plot."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri

from secondmark.stats.arrays import Floats


def funnel_limits(erasures: Floats, sd: Floats, tails: list[float]) -> tuple[Floats, Floats]:
    """Sizes, and for each size and tail how far a typical unit's share ending right strays from the expected share.

    Units of one size differ in their variance, so these limits guide the eye and decide nothing.
    """
    per_erasure, between_units = nnls(np.column_stack([np.ones(len(sd)), erasures]), sd**2 / erasures)[0]
    sizes = np.geomspace(max(0.9 * erasures.min(), 1), 1.1 * erasures.max(), 60)
    return sizes, np.outer(np.sqrt(per_erasure / sizes + between_units), -ndtri(tails))
