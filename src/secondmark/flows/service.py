"""`secondmark serve`: a Prefect server with its UI, our deployments, and the runner that carries them out."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from secondmark.flows.notice import as_only_service, turn_at_server
from secondmark.flows.server import Server, explained_faults, private_server, use_server
from secondmark.lineage.folders import private_folder, replace_file
from secondmark.schemas.form import ClusterOptions

_progress = logging.getLogger("secondmark")


@dataclass(frozen=True)
class Service:
    out: Path
    inbox: Path | None
    cron: str
    settings_file: Path | None
    """For runs that name none."""
    cluster: ClusterOptions

    @property
    def login_file(self) -> Path:
        return private_folder(self.out, "prefect") / "login"


def serve(service: Service, port: int, api_url: str = "") -> None:
    """Returns when it is told to stop. With `api_url`, a team's server takes the private one's place."""
    with as_only_service(service.out), _server(service, port, api_url) as server, explained_faults(server):
        from secondmark.flows.runner import run_deployments

        run_deployments(service, server, lambda: _welcome(service, server))
    _progress.info("Stopped.")


@contextmanager
def _server(service: Service, port: int, api_url: str) -> Iterator[Server]:
    if api_url:
        yield use_server(service.out, api_url)
        return
    if not service.login_file.exists():
        replace_file(service.out, service.login_file, f"secondmark:{secrets.token_urlsafe(24)}\n")
    _progress.info("Starting the Prefect server")
    with (
        turn_at_server(service.out, or_service=False),
        private_server(service.out, service.login_file.read_text("utf-8").strip(), port) as server,
    ):
        yield server


def _welcome(service: Service, server: Server) -> None:
    lines = [f"The Prefect UI is at {server.api_url.removesuffix('/api')}"]
    if server.login:
        # Others can read the system's journal.
        shown = "" if "JOURNAL_STREAM" in os.environ else f"{server.login}, "
        lines.append(f"Log in with {shown}the line in {service.login_file}")
    if service.inbox:
        lines.append(f"Looking in {service.inbox} on the schedule {service.cron}")
    print(*lines, "Ready. Ctrl-C stops it.", sep="\n", flush=True)
