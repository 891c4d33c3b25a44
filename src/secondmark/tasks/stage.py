"""What makes a function a stage: a Prefect task that shows reuse, retries passing faults and leaks no records."""

import logging
import time
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Completed

from secondmark.errors import Cause, InputError, ServiceError, StageError
from secondmark.lineage.folders import private_folder
from secondmark.lineage.store import Store
from secondmark.schemas.manifest import StageRecord

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_RETRY_DELAYS = [1.0, 5.0]
_progress = logging.getLogger("secondmark")


def stage(work: Callable[Concatenate[Store, Arguments], Result]) -> Callable[Concatenate[Store, Arguments], Result]:
    name = work.__name__

    @wraps(work)
    def guarded(store: Store, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Any:
        _progress.info("%-9s started", name)
        started = time.perf_counter()
        try:
            result = work(store, *arguments, **keywords)
        except Exception as error:
            failure = _record_failure(store, name, error)
        else:
            reused = isinstance(result, StageRecord) and result.reused
            _progress.info("%-9s %s", name, "reused" if reused else f"done in {time.perf_counter() - started:.1f} s")
            return Completed(name="Reused", data=result) if reused else result
        # Raised out here, because Prefect stores an exception's whole chain, and the original may quote a record.
        raise failure

    # Prefect's own cache would miss a changed file or library, so the store decides what is reused.
    as_task = task(
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(_RETRY_DELAYS),
        retry_delay_seconds=_RETRY_DELAYS,
        retry_condition_fn=_is_transient,
    )
    return cast(Callable[Concatenate[Store, Arguments], Result], as_task(guarded))


def _record_failure(store: Store, name: str, error: Exception) -> StageError:
    explained = isinstance(error, InputError | ServiceError)
    file = private_folder(store.out, "failures") / f"{flow_run.get_id()}.txt"
    file.write_text(f"{error}\n" if explained else "".join(traceback.format_exception(error)), "utf-8")
    return StageError(name, str(file), _cause(error))


def _cause(error: Exception) -> Cause:
    if isinstance(error, InputError):
        return "input"
    if isinstance(error, ServiceError):
        return "service"
    return "system" if isinstance(error, OSError) else "program"


def _is_transient(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, StageError) and state.data.cause == "system"
