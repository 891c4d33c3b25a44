"""What a Dask worker runs. It needs secondmark's numerical libraries, but not Prefect and not our disk."""

from collections.abc import Callable
from functools import cache
from typing import Any

from threadpoolctl import threadpool_limits

from secondmark.errors import ServiceError
from secondmark.lineage.digests import source_digest


class Held:
    """Carries shards to a worker without Dask searching them for task syntax."""

    def __init__(self, shards: list[Any]) -> None:
        self.shards = shards

    def __call__(self) -> list[Any]:
        return self.shards


def run_step(source: str, function: Callable[[Any], Any], shards: list[Any]) -> list[Any]:
    """The manifest names the code that made the results, so a worker with other code must not take part."""
    if source != source_digest():
        raise ServiceError("A Dask worker has another version of secondmark. Install this one there, and restart it.")
    use_one_thread()
    return list(map(function, shards))


@cache
def use_one_thread() -> None:
    """Sums by several threads differ in their last bits, and the workers take every core already."""
    import scipy.linalg  # noqa: F401 (its BLAS has to be loaded before it can be limited)

    threadpool_limits(1, "blas")
