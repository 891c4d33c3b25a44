"""Array types, and the way the numerical loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    """Compile a loop on first use. It releases the GIL, so workers that share a process run in parallel."""
    return cast(Loop, numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")(loop))


def compiled_strictly(loop: Loop) -> Loop:
    """The same without reordered arithmetic, for loops that call each other.

    With it, those round differently in the process that compiles them and in one that loads them from the cache.
    """
    return cast(Loop, numba.njit(cache=True, nogil=True, error_model="numpy")(loop))


def ratio(numerator: Floats | Integers, denominator: Floats | Integers) -> Floats:
    """The quotient, and NaN where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def group_sums(group: Integers, values: Floats | Integers | Booleans, count: int) -> Floats:
    """Sum `values` within each of `count` groups. Members of group -1 belong to none."""
    return np.bincount(group + 1, values, count + 1)[1:].astype(float)
