"""Dask as a map over shards."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import dask
from dask.system import CPU_COUNT
from distributed import Client, Future, LocalCluster

from secondmark.errors import ServiceError

# Nobody watches this cluster, so it serves nothing over HTTP and does not profile itself.
_LOCAL_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}


class Cluster:
    """A ShardMap that runs on the given scheduler, or on local workers. It starts when the first shard arrives.

    Local workers are threads of this process: the numerical loops release the GIL, start-up takes a tenth of the
    time, and no worker can outlive a killed run.
    """

    def __init__(self, scratch: Path, workers: int = 0, scheduler: str = "") -> None:
        self._scratch, self._workers, self._scheduler = scratch, workers or CPU_COUNT, scheduler
        self._resources = ExitStack()
        self._client: Client | None = None
        self._shards: Sequence[Any] | None = None
        self._placed: list[Future[Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._placed = []
        self._resources.close()

    def __call__(self, function: Callable[[Any], Any], shards: Sequence[Any]) -> list[Any]:
        client = self._client = self._client or self._connect()
        if shards is not self._shards:
            # A fit maps over the same shards many times. As tasks, not scattered data, they survive a lost worker.
            self._placed = [client.submit(_Held(shard), key=f"shard-{uuid4()}") for shard in shards]
            self._shards = shards
        return list(client.gather(client.map(function, self._placed, key=f"step-{uuid4()}", pure=False)))

    def _connect(self) -> Client:
        if self._scheduler:
            try:
                return self._resources.enter_context(Client(self._scheduler, set_as_default=False, timeout=10))
            except (OSError, ValueError) as error:
                raise ServiceError(f"No Dask scheduler answers at {self._scheduler}. Check --scheduler.") from error
        self._resources.enter_context(dask.config.set(_LOCAL_CONFIG | {"temporary-directory": str(self._scratch)}))
        local = LocalCluster(
            n_workers=self._workers,
            threads_per_worker=1,
            processes=False,
            memory_limit=None,
            host="127.0.0.1",
            # Dask's ports run whatever code they are sent, so they accept only this run's own certificate.
            protocol="tls://",
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        )
        return self._resources.enter_context(Client(self._resources.enter_context(local), set_as_default=False))


class _Held:
    """Carries a shard to a worker without Dask searching it for task syntax."""

    def __init__(self, shard: Any) -> None:
        self.shard = shard

    def __call__(self) -> Any:
        return self.shard
