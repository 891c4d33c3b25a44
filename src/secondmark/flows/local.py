"""Run the flow once, on a private server that lives only as long as the run."""

import gc
import logging
from collections.abc import Sequence
from pathlib import Path

from secondmark.errors import InputError, ServiceError, StageError
from secondmark.flows.server import private_server
from secondmark.lineage.folders import clear_scratch
from secondmark.lineage.inputs import locate_inputs
from secondmark.schemas.manifest import STAGES
from secondmark.schemas.settings import Settings

_progress = logging.getLogger("secondmark")


def run_locally(
    extracts: Sequence[str],
    key: str,
    out: Path,
    settings: Settings,
    item_parameters: str = "",
    workers: int = 0,
    scheduler: str = "",
) -> Path:
    """Returns the run folder. Prefect reads its settings on import, so a process can do this only once."""
    locate_inputs(extracts, key, item_parameters)
    with private_server(out) as server:
        _progress.info("Starting a private Prefect server")
        # The libraries load here, while the server loads in its own process.
        gc.disable()
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        from secondmark.flows.pipeline import analyse

        gc.freeze()
        gc.enable()
        server.wait_until_ready()
        server.close_dead_runs()
        clear_scratch(out)
        try:
            state = analyse(
                list(extracts), key, str(out), settings, item_parameters, workers, scheduler, return_state=True
            )
        finally:
            APILogWorker.drain_all(timeout=10)
            EventsWorker.drain_all(timeout=10)
        outcome = state.result(raise_on_failure=False)
        last_stage = (
            outcome.stage if isinstance(outcome, StageError) else STAGES[-1] if isinstance(outcome, Path) else None
        )
        if last_stage:
            server.wait_until_recorded(str(state.state_details.flow_run_id), STAGES.index(last_stage) + 1)
    if isinstance(outcome, StageError) and outcome.cause in ("input", "service"):
        explained = InputError if outcome.cause == "input" else ServiceError
        raise explained(*Path(outcome.details_file).read_text("utf-8").splitlines())
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome
