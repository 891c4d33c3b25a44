"""One attempt at a flow run: how it reports its outcome, and how others learn that its process has died."""

import inspect
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Crashed, Failed

from secondmark.errors import StageError
from secondmark.flows.paths import as_parameter
from secondmark.lineage.folders import clear_scratch
from secondmark.lineage.markers import mark_attempt, markers, markers_turn
from secondmark.tasks.failures import record_failure

Arguments = ParamSpec("Arguments")

SERVICE_VARIABLE = "SECONDMARK_SERVICE_PID"
SEALED = "Sealed "
_KILLED = "The process was killed."
_ACTIVE = ["PENDING", "RUNNING", "CANCELLING"]
_PATHS = ("key", "settings_file", "item_parameters", "norms", "inbox", "run")


def attempt(work: Callable[Arguments, Path | str]) -> Callable[Arguments, State[Any]]:
    """For a flow with a parameter `out`. The final state's message has the sealed folder, the news or the fault.

    The flow receives full paths, since it does not run in the user's working folder.
    """

    @wraps(work)
    def guarded(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> State[Any]:
        given = inspect.signature(work).bind(*arguments, **keywords)
        given.apply_defaults()
        given.arguments.update(_full_paths(given.arguments))
        out = Path(given.arguments["out"])
        try:
            _begin(out)
            result = work(*given.args, **given.kwargs)
        except StageError as error:
            return Failed(message=str(error))
        except Exception as error:
            return Failed(message=str(record_failure(out, "opening", error, reads_records=False)))
        return Completed(message=f"{SEALED}{result}" if isinstance(result, Path) else result)

    return guarded


def close_dead_attempts(client: SyncPrefectClient, out: Path) -> Iterator[FlowRun]:
    """Yields each flow run whose process has ended since the last look, after marking it crashed if it seems active."""
    with markers_turn(out):
        ended = [file for file, lives in markers(out).items() if not lives]
    for file in ended:
        with suppress(ObjectNotFound, ValueError):
            run = client.read_flow_run(UUID(file.stem))
            if file.suffix == f".{run.run_count}":
                _close(client, run)
                yield client.read_flow_run(run.id)
        file.unlink(missing_ok=True)


def close_all_runs(client: SyncPrefectClient) -> None:
    """For a private server that has just started, on which nothing can be running yet."""
    active = FlowRunFilter.model_validate({"state": {"type": {"any_": _ACTIVE}}})
    for run in client.read_flow_runs(flow_run_filter=active):
        _close(client, run, pending_too=True)


def _close(client: SyncPrefectClient, run: FlowRun, pending_too: bool = False) -> None:
    """A run that is pending may have been retried since its process died."""
    if run.state_type == "CANCELLING":
        client.set_flow_run_state(run.id, Cancelled(message="The run was cancelled."), force=True)
    elif run.state_type == "RUNNING" or pending_too:
        client.set_flow_run_state(run.id, Crashed(message=_KILLED), force=True)
    elif run.state_type not in ("CRASHED", "CANCELLED"):
        return
    for task in client.read_task_runs(flow_run_filter=FlowRunFilter.model_validate({"id": {"any_": [run.id]}})):
        if task.state_type in _ACTIVE:
            client.set_task_run_state(task.id, Crashed(message=_KILLED), force=True)


def _full_paths(parameters: Mapping[str, Any]) -> dict[str, Any]:
    paths: dict[str, Any] = {name: as_parameter(parameters[name]) for name in _PATHS if name in parameters}
    paths["out"] = as_parameter(Path(parameters["out"]))
    if "extracts" in parameters:
        paths["extracts"] = list(map(as_parameter, parameters["extracts"]))
    return paths


def _begin(out: Path) -> None:
    os.umask(0o077)
    if service := os.environ.get(SERVICE_VARIABLE):
        threading.Thread(target=_end_with_parent, args=[int(service)], daemon=True).start()
    clear_scratch(out)
    mark_attempt(out, f"{flow_run.get_id()}.{flow_run.get_run_count()}")


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
