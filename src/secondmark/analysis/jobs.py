"""Spread tests over the workers: a dominant one by its shards, and the others whole."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from secondmark.stats.shards import ShardMap

Result = TypeVar("Result")
Job = Callable[[ShardMap], Result]

_DOMINANT_SHARE = 2 / 3


def run_jobs(jobs: Sequence[tuple[int, Job[Result]]], map_shards: ShardMap) -> list[Result]:
    """Each job comes with its number of sheets. Its shards are the same either way, and so is its result."""
    limit = _DOMINANT_SHARE * sum(sheets for sheets, _ in jobs)
    whole = [job for sheets, job in jobs if sheets <= limit]
    results = iter(list(map_shards(_run_whole, whole)) if whole else [])
    return [next(results) if sheets <= limit else job(map_shards) for sheets, job in jobs]


def _run_whole(job: Job[Result]) -> Result:
    return job(map)
