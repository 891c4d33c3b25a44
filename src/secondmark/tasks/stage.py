"""What makes a function a stage: a Prefect task that shows reuse, retries passing faults and leaks no records."""

import logging
import time
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed

from secondmark.errors import StageError
from secondmark.lineage.store import Store
from secondmark.schemas.manifest import StageRecord
from secondmark.tasks.failures import record_failure
from secondmark.tasks.memory import release_memory

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_RETRY_DELAYS = [1.0, 5.0]


def stage(work: Callable[Concatenate[Store, Arguments], Result]) -> Callable[Concatenate[Store, Arguments], Result]:
    name = work.__name__

    @wraps(work)
    def guarded(store: Store, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Any:
        _tell(name, "started")
        started = time.perf_counter()
        try:
            result = work(store, *arguments, **keywords)
        except Exception as error:
            failure = record_failure(store.out, name, error)
        else:
            release_memory()
            reused = isinstance(result, StageRecord) and result.reused
            _tell(name, "reused" if reused else f"done in {time.perf_counter() - started:.1f} s")
            return Completed(name="Reused", data=result) if reused else result
        raise failure

    # Prefect's own cache would miss a changed file or library, so the store decides what is reused.
    as_task = task(
        cache_policy=NO_CACHE,
        persist_result=False,
        task_run_name=name,
        retries=len(_RETRY_DELAYS),
        retry_delay_seconds=_RETRY_DELAYS,
        retry_condition_fn=_is_passing,
    )
    return cast(Callable[Concatenate[Store, Arguments], Result], as_task(guarded))


def _tell(name: str, news: str) -> None:
    """On the terminal, if the flow runs in the command's own process, and in Prefect's log."""
    for logger in (logging.getLogger("secondmark"), get_run_logger()):
        logger.info("%-9s %s", name, news)


def _is_passing(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, StageError) and state.data.cause == "passing"
