"""Dask as a map over shards."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from distributed import Client, Future, KilledWorker
from distributed.comm.core import CommClosedError

from secondmark.errors import ServiceError
from secondmark.flows.clients import open_client
from secondmark.flows.on_worker import Held, run_step, use_one_thread
from secondmark.lineage.digests import source_digest
from secondmark.schemas.form import ClusterOptions

_LOOK_SECONDS, _WORKERLESS_SECONDS = 5, 120
_SHARDS_A_THREAD = 2
Step = Callable[[list[Any]], list[Any]]


class Cluster:
    """A ShardMap that runs on the given scheduler, or on local workers. It starts when the first shard arrives."""

    def __init__(self, out: Path, options: ClusterOptions) -> None:
        use_one_thread()
        self._out, self._options = out, options
        self._resources = ExitStack()
        self._client: Client | None = None
        self._shards: Iterable[Any] | None = None
        self._threads: list[str | None] = []
        self._placed: list[Future[Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._client, self._shards, self._placed = None, None, []
        self._resources.close()

    def __call__(self, function: Callable[[Any], Any], shards: Iterable[Any]) -> Iterator[Any]:
        client = self._client = self._client or open_client(self._out, self._options, self._resources)
        step = partial(run_step, source_digest(), function)
        try:
            if isinstance(shards, list):
                yield from self._revisit(client, step, shards)
            else:
                yield from self._stream(client, step, shards)
        except Exception as error:
            is_lost = isinstance(error, KilledWorker | CancelledError | CommClosedError) or client.status != "running"
            # The stage's next attempt starts from a new connection.
            self.__exit__()
            if is_lost:
                raise ServiceError("Dask lost its scheduler, or several workers in a row. Check their logs.") from error
            raise

    def _revisit(self, client: Client, step: Step, shards: list[Any]) -> Iterator[Any]:
        """A fit takes many short rounds, so each thread keeps its share of the shards, and has one task a round.

        As tasks, not scattered data, the shares survive a lost worker.
        """
        if shards is not self._shards or (self._options.scheduler and self._threads != _threads(client)):
            self._shards, self._threads = shards, _threads(client)
            homes = self._threads[: len(shards)] or [None]
            self._placed = [
                client.submit(
                    Held(shards[first :: len(homes)]),
                    key=f"shards-{uuid4()}",
                    workers=home,
                    allow_other_workers=bool(home),
                )
                for first, home in enumerate(homes)
            ]
        shares = self._gather(client, client.map(step, self._placed, key=f"step-{uuid4()}", pure=False))
        return (shares[number % len(shares)][number // len(shares)] for number in range(len(shards)))

    def _stream(self, client: Client, step: Step, shards: Iterable[Any]) -> Iterator[Any]:
        """Only a few shards for each thread are under way."""
        self._shards, self._placed = None, []
        under_way: deque[Future[Any]] = deque()
        for shard in shards:
            under_way.append(client.submit(partial(step, [shard]), key=f"step-{uuid4()}"))
            if len(under_way) > _SHARDS_A_THREAD * len(_threads(client)):
                yield from self._gather(client, [under_way.popleft()])[0]
        while under_way:
            yield from self._gather(client, [under_way.popleft()])[0]

    def _gather(self, client: Client, futures: list[Future[Any]]) -> list[Any]:
        deadline = time.monotonic() + _WORKERLESS_SECONDS
        while self._options.scheduler and (waiting := [future for future in futures if not future.done()]):
            with suppress(TimeoutError):
                waiting[-1].exception(timeout=_LOOK_SECONDS)
                continue
            if client.nthreads():
                deadline = time.monotonic() + _WORKERLESS_SECONDS
            elif time.monotonic() > deadline:
                raise ServiceError(f"The Dask scheduler at {self._options.scheduler} has no workers. Start some.")
        return list(client.gather(futures))


def _threads(client: Client) -> list[str | None]:
    """Each one's worker. Every worker comes once before any comes again."""
    counts: dict[str, int] = client.nthreads()
    return [worker for turn in range(max(counts.values(), default=0)) for worker in counts if turn < counts[worker]]
