"""How students are cut into shards. The cuts depend on the number of students alone, never on the workers."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from typing import Any

import numpy as np
from numpy.typing import NDArray

SHARD_SIZE = 32_768

ShardMap = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""Applies a function to each shard and yields the results in order. The built-in `map` is one.

Shards that will be mapped over again come as a list. An iterator's need not all be in memory at once.
"""


def on_every_core(function: Callable[[Any], Any], shards: Iterable[Any]) -> list[Any]:
    """A ShardMap without Dask: threads of this process, for work that releases the GIL."""
    if isinstance(shards, list) and len(shards) == 1:
        return [function(shards[0])]
    with ThreadPoolExecutor(cpu_count()) as threads:
        return list(threads.map(function, shards))


def shard_slices(students: int, size: int | None = None) -> list[slice]:
    """Consecutive ranges of at most `size` students, by default SHARD_SIZE; one empty range if there are none."""
    size = size or SHARD_SIZE
    return [slice(start, start + size) for start in range(0, max(students, 1), size)]


def even_sample(students: int, most: int) -> NDArray[np.integer[Any]]:
    """Every so many of the students, so that there are at most `most`."""
    return np.arange(0, students, max(math.ceil(students / most), 1))
