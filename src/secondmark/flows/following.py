"""Start a flow run, follow it to its end, and turn its final state into a folder or an error."""

import logging
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, LogFilter
from prefect.client.schemas.objects import State
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.states import Cancelling

from secondmark.errors import InputError, ServiceError, StageError
from secondmark.flows.attempts import SEALED, close_all_runs, close_dead_attempts
from secondmark.flows.names import ANALYSIS, run_name
from secondmark.flows.server import Server
from secondmark.schemas.manifest import STAGES, STUDY_STAGES
from secondmark.tasks.origin import STARTED_BY, this_user

_POLL_SECONDS, _RECORD_SECONDS = 0.2, 30
_progress = logging.getLogger("secondmark")


def run_here(flow: Flow[..., Any], parameters: dict[str, Any], server: Server) -> Path:
    out = Path(parameters["out"])
    with get_client(sync_client=True) as client:
        if server.process:
            close_all_runs(client)
        else:
            client.read_flows(limit=1)
        list(close_dead_attempts(client, out))
        try:
            state = flow(**parameters, return_state=True)
        finally:
            APILogWorker.drain_all(timeout=10)
            EventsWorker.drain_all(timeout=10)
        if server.process:
            _wait_until_recorded(client, state, STUDY_STAGES if "study" in flow.name else STAGES)
    return _outcome(state, out)


def submit(parameters: dict[str, Any], server: Server) -> Path:
    """Ctrl-C cancels the flow run."""
    with get_client(sync_client=True) as client:
        deployment, shown = client.read_deployment_by_name(ANALYSIS).id, 0
        run = client.create_flow_run_from_deployment(
            deployment, parameters=parameters, name=run_name(parameters), labels={STARTED_BY: this_user()}
        )
        _progress.info("Submitted to the service: %s/runs/flow-run/%s", server.api_url.removesuffix("/api"), run.id)
        own_logs = LogFilter.model_validate({"flow_run_id": {"any_": [run.id]}})
        try:
            while not (run.state and run.state.is_final()):
                time.sleep(_POLL_SECONDS)
                run = client.read_flow_run(run.id)
                for log in client.read_logs(own_logs, offset=shown):
                    shown += 1
                    if re.match(r"\w+ +(started|reused|done in)", log.message):
                        _progress.info("%s", log.message)
        except KeyboardInterrupt:
            client.set_flow_run_state(run.id, Cancelling())
            raise
    return _outcome(run.state, Path(parameters["out"]))


def _wait_until_recorded(client: SyncPrefectClient, state: State[Any], stages: tuple[str, ...]) -> None:
    """Task runs reach the database after the flow has ended, and stopping the server sooner would lose them."""
    error = StageError.parse(state.message)
    last = error.stage if error else stages[-1] if state.is_completed() else ""
    own = FlowRunFilter.model_validate({"id": {"any_": [state.state_details.flow_run_id]}})
    deadline = time.monotonic() + _RECORD_SECONDS
    while last in stages and time.monotonic() < deadline:
        tasks = client.read_task_runs(flow_run_filter=own)
        if sum(bool(task.state and task.state.is_final()) for task in tasks) > stages.index(last):
            return
        time.sleep(0.03)


def _outcome(state: State[Any], out: Path) -> Path:
    message = state.message or ""
    if state.is_completed():
        return Path(message.removeprefix(SEALED))
    if not (error := StageError.parse(message)) or error.cause != "input":
        raise ServiceError(message if state.is_failed() else f"The run ended as {state.name}. {message}")
    with suppress(OSError):
        message = (out / "failures" / f"{state.state_details.flow_run_id}.txt").read_text("utf-8") or message
    raise InputError(*message.splitlines())
