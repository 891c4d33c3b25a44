"""Spread tests over the workers, a dominant one by its shards and the others whole, and take in the results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, TypeVar

import numpy as np

from secondmark.stats.arrays import Integers
from secondmark.stats.shards import ShardMap

Result = TypeVar("Result")
Job = Callable[[ShardMap], Result]

_DOMINANT_SHARE = 2 / 3


def run_jobs(sizes: Sequence[int], jobs: Iterable[Job[Result]], map_shards: ShardMap) -> Iterator[Result]:
    """`sizes` are the jobs' numbers of sheets. A job's shards are the same either way, and so is its result."""
    limit = _DOMINANT_SHARE * sum(sizes)
    for is_dominant, sized in groupby(zip(sizes, jobs, strict=True), lambda pair: pair[0] > limit):
        own = (job for _, job in sized)
        yield from (job(map_shards) for job in own) if is_dominant else map_shards(_run_whole, own)


def _run_whole(job: Job[Result]) -> Result:
    return job(map)


def fill_rows(columns: dict[str, Any], part: Mapping[str, Any], rows: Integers, sheets: int) -> None:
    """Put one result into `columns` of all the sheets, so that it need not be kept. Other rows are NaN, or 0."""
    for name, values in part.items():
        if name not in columns:
            columns[name] = np.full(sheets, np.nan if values.dtype == float else 0, values.dtype)
        columns[name][rows] = values
