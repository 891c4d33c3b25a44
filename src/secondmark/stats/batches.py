"""Scan batches in which something is counted far more or less often than in the rest."""

import numpy as np

from secondmark.stats.arrays import Booleans, Floats, Integers, ratio

_LEAST_FACTOR, _LEAST_Z = 2.0, 4.5
# With this many batches, an odd one must also stand out from the spread among them, by this many robust SDs.
_ENOUGH_BATCHES, _LEAST_SPREADS = 5, 4.0


def compare_batches(counts: Integers, items: Integers, test: Integers, batch: Integers) -> tuple[Floats, Booleans]:
    """Each batch's count as a multiple of a typical batch's on the same tests, and whether that is odd.

    The arguments have one value a sheet. The multiple is NaN where the typical batch has none.
    """
    expected_of_sheet = items * (np.bincount(test, counts) / np.bincount(test, items))[test]
    observed, expected = np.bincount(batch, counts), np.bincount(batch, expected_of_sheet)
    if not observed.any():
        return np.full(len(observed), np.nan), np.zeros(len(observed), bool)
    own = np.nan_to_num(ratio(observed, expected))
    usual = expected * np.quantile(own, 0.5, weights=expected, method="inverted_cdf")

    # Counts gather on few sheets, so each batch's variance is that of its own sheets, or the typical one's if larger.
    dispersion = np.bincount(batch, (counts - own[batch] * expected_of_sheet) ** 2) / np.maximum(observed, 1)
    z = 2 * (np.sqrt(observed) - np.sqrt(usual)) / np.sqrt(np.maximum(dispersion, max(np.median(dispersion), 1)))
    distance = np.abs(np.log((observed + 0.5) / (usual + 0.5)))
    spread = 1.4826 * np.median(distance) if len(distance) >= _ENOUGH_BATCHES else 0
    return ratio(observed, usual), (np.abs(z) > _LEAST_Z) & (
        distance > max(np.log(_LEAST_FACTOR), _LEAST_SPREADS * spread)
    )
