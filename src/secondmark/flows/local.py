"""Run a flow once, on a private server that lives only as long as the run."""

import gc
import logging
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from secondmark.errors import InputError, ServiceError, StageError
from secondmark.flows.server import private_server
from secondmark.lineage.folders import clear_scratch

_progress = logging.getLogger("secondmark")


def run_locally(flow: str, stages: Sequence[str], out: Path, **parameters: Any) -> Path:
    """Returns the sealed folder. Prefect reads its settings on import, so a process can do this only once.

    For the same reason `flow` is a name, "module:function", that is imported here.
    """
    with private_server(out) as server:
        _progress.info("Starting a private Prefect server")
        # The libraries load here, while the server loads in its own process.
        gc.disable()
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        start = resolve_name(flow)
        gc.freeze()
        gc.enable()
        server.wait_until_ready()
        server.close_dead_runs()
        clear_scratch(out)
        try:
            state = start(out=str(out), **parameters, return_state=True)
        finally:
            APILogWorker.drain_all(timeout=10)
            EventsWorker.drain_all(timeout=10)
        outcome = state.result(raise_on_failure=False)
        last_stage = (
            outcome.stage if isinstance(outcome, StageError) else stages[-1] if isinstance(outcome, Path) else None
        )
        if last_stage:
            server.wait_until_recorded(str(state.state_details.flow_run_id), stages.index(last_stage) + 1)
    if isinstance(outcome, StageError) and outcome.cause in ("input", "service"):
        explained = InputError if outcome.cause == "input" else ServiceError
        raise explained(*Path(outcome.details_file).read_text("utf-8").splitlines())
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome
