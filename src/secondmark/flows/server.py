"""A private Prefect server for one run: on loopback, behind a password, with its history under --out."""

import logging
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from filelock import FileLock, Timeout

from secondmark.errors import ServiceError
from secondmark.lineage.folders import private_folder
from secondmark.tasks import TELEMETRY_OFF

_START_SECONDS, _RECORD_SECONDS = 180, 30
_progress = logging.getLogger("secondmark")


@dataclass(frozen=True)
class Server:
    api: httpx.Client
    log: Path

    def wait_until_ready(self) -> None:
        try:
            self.api.get("/health", timeout=_START_SECONDS).raise_for_status()
        except httpx.HTTPError as error:
            raise _not_started(self.log) from error

    def close_dead_runs(self) -> None:
        """Only one run at a time has the server, so any that still looks active was killed."""
        active = {"flow_runs": {"state": {"type": {"any_": ["PENDING", "RUNNING"]}}}}
        crashed = {"state": {"type": "CRASHED", "message": "The process was killed."}, "force": True}
        for run in self.api.post("/flow_runs/filter", json=active).raise_for_status().json():
            self.api.post(f"/flow_runs/{run['id']}/set_state", json=crashed).raise_for_status()

    def wait_until_recorded(self, flow_run_id: str, tasks: int) -> None:
        """Task runs reach the database after the flow has ended, and stopping sooner would lose them."""
        finished: dict[str, Any] = {
            "flow_runs": {"id": {"any_": [flow_run_id]}},
            "task_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}},
        }
        deadline = time.monotonic() + _RECORD_SECONDS
        while self.api.post("/task_runs/count", json=finished).raise_for_status().json() < tasks:
            if time.monotonic() > deadline:
                _progress.warning("Prefect did not record every task of this run. Its log is %s", self.log)
                return
            time.sleep(0.03)


@contextmanager
def private_server(out: Path) -> Iterator[Server]:
    """Start the server and point this process at it, whatever its Prefect profile says. Import Prefect afterwards."""
    home = private_folder(out, "prefect").absolute()
    log, password = home / "server.log", secrets.token_urlsafe(24)
    with _turn_at(home), log.open("w") as log_file:
        _configure(home, f"secondmark:{password}")
        command = [sys.executable, "-m", "secondmark.flows.server_process"]
        pipe = subprocess.PIPE
        # In a session of its own, so that Ctrl-C leaves it up to record the interrupted run.
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=log_file, cwd=home, start_new_session=True
        ) as process:
            port = process.stdout.readline().decode().strip() if process.stdout else ""
            if not port:
                raise _not_started(log)
            url = os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
            os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
            with httpx.Client(
                base_url=url, auth=("secondmark", password), trust_env=False, timeout=_RECORD_SECONDS
            ) as api:
                yield Server(api, log)


def _not_started(log: Path) -> ServiceError:
    return ServiceError(
        f"The Prefect server did not start. Its log is {log}. If its database is damaged, delete {log.parent}, "
        "which loses Prefect's history and no run."
    )


@contextmanager
def _turn_at(home: Path) -> Iterator[None]:
    """One server at a time may use a Prefect database."""
    lock = FileLock(home / "server.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        _progress.info("Waiting for another run that is using %s", home.parent)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _configure(home: Path, credentials: str) -> None:
    for name in [name for name in os.environ if name.upper().startswith("PREFECT_") and name not in TELEMETRY_OFF]:
        del os.environ[name]
    os.environ.update(
        PREFECT_HOME=str(home),
        PREFECT_API_AUTH_STRING=credentials,
        PREFECT_SERVER_API_AUTH_STRING=credentials,
        PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS="http://127.0.0.1",
        PREFECT_SERVER_EPHEMERAL_ENABLED="false",
        PREFECT_SERVER_UI_ENABLED="false",
        PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="false",
        # An office proxy must not carry the traffic between two processes of this machine.
        NO_PROXY="*",
        no_proxy="*",
    )
