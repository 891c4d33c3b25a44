"""A Dask client: of the scheduler that was given, or of local workers that are started for it."""

import logging
from contextlib import ExitStack
from pathlib import Path

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security

from secondmark.errors import ServiceError
from secondmark.flows.paths import as_parameter
from secondmark.lineage.folders import draft_folder
from secondmark.schemas.form import ClusterOptions

# Nobody watches this cluster, so it serves nothing over HTTP and does not profile itself.
_LOCAL_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}
_CONNECT_SECONDS = 10


def open_client(out: Path, options: ClusterOptions, resources: ExitStack) -> Client:
    """It ends when `resources` is closed."""
    return resources.enter_context(_connect(options) if options.scheduler else _start(out, options.workers, resources))


def _connect(options: ClusterOptions) -> Client:
    security = None
    if options.has_tls:
        security = Security(
            require_encryption=True,
            tls_ca_file=as_parameter(options.tls_ca_file),
            tls_client_cert=as_parameter(options.tls_cert),
            tls_client_key=as_parameter(options.tls_key) or None,
        )
    try:
        return Client(options.scheduler, security=security, set_as_default=False, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        raise ServiceError(
            f"No Dask scheduler accepts us at {options.scheduler}. Check --scheduler and any TLS certificates."
        ) from error


def _start(out: Path, workers: int, resources: ExitStack) -> Client:
    """Local workers are threads of this process: the numerical loops release the GIL, start-up takes a tenth of the
    time, and no worker can outlive a killed run."""
    scratch = resources.enter_context(draft_folder(out))
    resources.enter_context(dask.config.set(_LOCAL_CONFIG | {"temporary-directory": str(scratch)}))
    local = LocalCluster(
        n_workers=workers or CPU_COUNT,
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
    return Client(resources.enter_context(local), set_as_default=False)
