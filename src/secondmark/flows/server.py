"""The Prefect server that a process talks to: a private one under --out, or the one that the settings name.

Prefect reads its settings when it is imported, so a process can choose only once, and imports Prefect afterwards.
Choosing also moves the process into Prefect's home, so it is done within `paths.outside_working_folder`.
"""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from secondmark.errors import InputError, ServiceError
from secondmark.lineage.folders import private_folder
from secondmark.tasks import TELEMETRY_OFF

_START_SECONDS = 180
# What a team's server may need. Any other of the user's Prefect settings is set aside.
_TEAM_VARIABLES = ("PREFECT_API_AUTH_STRING", "PREFECT_API_KEY", "PREFECT_API_SSL_CERT_FILE")
_progress = logging.getLogger("secondmark")


@dataclass(frozen=True)
class Server:
    api_url: str
    login: str = ""
    """Only of a private server."""
    process: subprocess.Popen[bytes] | None = None
    """Only if this process started it."""
    log: Path | None = None

    def wait_until_ready(self) -> None:
        if self.process:
            try:
                httpx.get(f"{self.api_url}/health", timeout=_START_SECONDS, trust_env=False).raise_for_status()
            except httpx.HTTPError as error:
                raise _not_started(self.log) from error


def use_server(out: Path, api_url: str, login: str = "") -> Server:
    """Point this process at a running server, whatever its Prefect profile says."""
    _configure(out, login)
    os.environ["PREFECT_API_URL"] = api_url
    return Server(api_url, login)


@contextmanager
def private_server(out: Path, login: str, port: int | None = None) -> Iterator[Server]:
    """Start one on loopback, and point this process at it. The caller holds the lock "server".

    With a `port`, which may be 0 for any, it has the UI and runs schedules.
    """
    home = _configure(out, login)
    os.environ["PREFECT_SERVER_UI_ENABLED"] = str(port is not None)
    log, command = home / "server.log", [sys.executable, "-m", "secondmark.flows.server_process"]
    pipe, arguments = subprocess.PIPE, [] if port is None else [str(port)]
    # In a session of its own, so that Ctrl-C leaves it up to record the interrupted run.
    with (
        log.open("w") as log_file,
        subprocess.Popen(
            command + arguments, stdin=pipe, stdout=pipe, stderr=log_file, cwd=home, start_new_session=True
        ) as process,
    ):
        answer = process.stdout.readline().decode().strip() if process.stdout else ""
        if not answer.isdigit():
            raise InputError(f"Port {port}: {answer}. Give --port another.") if answer else _not_started(log)
        url = os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{answer}/api"
        yield Server(url, login, process, log)


@contextmanager
def explained_faults(server: Server) -> Iterator[None]:
    try:
        yield
    except httpx.HTTPError as error:
        status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
        if status in (401, 403):
            raise ServiceError(
                f"The Prefect server at {server.api_url} refused the login. Set PREFECT_API_AUTH_STRING."
            ) from error
        log = f" Its log is {server.log}." if server.log else ""
        raise ServiceError(
            f"The Prefect server at {server.api_url} {'failed' if status else 'does not answer'}.{log} Check that it "
            "runs and that its disk has room, and run again. Finished stages are kept."
        ) from error


def _not_started(log: Path | None) -> ServiceError:
    return ServiceError(
        f"The Prefect server did not start. Its log is {log}. Check that the disk has room. If the database is "
        "damaged, delete the folder of that log, which loses Prefect's history and no run."
    )


def _configure(out: Path, login: str) -> Path:
    """`login` is a private server's. Returns Prefect's home."""
    home, kept = private_folder(out, "prefect").absolute(), {*TELEMETRY_OFF, *(() if login else _TEAM_VARIABLES)}
    for name in [name for name in os.environ if name.upper().startswith("PREFECT_") and name not in kept]:
        del os.environ[name]
    os.chdir(home)
    os.environ.update(
        PREFECT_HOME=str(home),
        PREFECT_SERVER_EPHEMERAL_ENABLED="false",
        PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="false",
        PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL",
        PREFECT_LOGGING_TO_API_BATCH_INTERVAL="0.5",
    )
    if login:
        os.environ.update(
            PREFECT_API_AUTH_STRING=login,
            PREFECT_SERVER_API_AUTH_STRING=login,
            PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS="http://127.0.0.1",
            PREFECT_SERVER_UI_API_URL="/api",
            PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
            # An office proxy must not carry the traffic between two processes of this machine.
            NO_PROXY="*",
            no_proxy="*",
        )
    return home
