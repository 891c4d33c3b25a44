"""Run a flow for a command: through the service if one is up, or else in this process."""

import gc
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from secondmark.flows.notice import find_service, turn_at_server
from secondmark.flows.paths import as_parameter, full_path
from secondmark.flows.server import Server, explained_faults, private_server, use_server

ANALYSE, STUDY = "secondmark.flows.pipeline:analyse", "secondmark.flows.study:study"
_progress = logging.getLogger("secondmark")


def launch(flow: str, out: Path, api_url: str = "", **parameters: Any) -> Path:
    """Returns the sealed folder. `flow` is a name, because Prefect may be imported only once the server is chosen."""
    out = full_path(out)
    with _server(out, api_url) as (server, is_service), explained_faults(server):
        submits = is_service and flow == ANALYSE
        # The libraries load here, while a private server loads in its own process.
        from secondmark.flows import following

        start = None if submits else resolve_name(flow)
        gc.freeze()
        server.wait_until_ready()
        parameters["out"] = as_parameter(out)
        return following.run_here(start, parameters, server) if start else following.submit(parameters, server)


@contextmanager
def _server(out: Path, api_url: str) -> Iterator[tuple[Server, bool]]:
    """The server, and whether a service takes runs from it."""
    if api_url:
        service = find_service(out)
        yield use_server(out, api_url), bool(service and service.api_url == api_url)
        return
    with turn_at_server(out, or_service=True) as service:
        if service:
            yield use_server(out, service.api_url, service.login), True
        else:
            _progress.info("Starting a private Prefect server")
            with private_server(out, f"secondmark:{secrets.token_urlsafe(24)}") as server:
                yield server, False
