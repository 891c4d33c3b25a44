"""An exception as one that Prefect may store. The original may quote a student's record."""

import os
import traceback
from contextlib import suppress
from pathlib import Path

import httpx
from prefect.runtime import flow_run

from secondmark.errors import Cause, InputError, ServiceError, StageError
from secondmark.lineage.folders import private_folder
from secondmark.phrases import without_records
from secondmark.schemas.layouts import OWN_NAMES

_MOST_PROBLEMS = 10


def record_failure(out: Path, stage: str, error: Exception, reads_records: bool = True) -> StageError:
    """Raise the result outside the `except` block, because Prefect stores an exception's whole chain."""
    cause: Cause
    if isinstance(error, InputError):
        cause, details = "input", "\n".join([*error.problems, *(f"Warning: {text}" for text in error.warnings)])
        summary = "\n".join(error.problems[:_MOST_PROBLEMS])
        summary = without_records(summary, OWN_NAMES) if reads_records else summary
    elif isinstance(error, ServiceError):
        cause, summary, details = "passing", str(error), str(error)
    else:
        cause = "passing" if isinstance(error, OSError | MemoryError | httpx.HTTPError) else "program"
        number = error.errno if isinstance(error, OSError) else None
        summary = f"{os.strerror(number) if number else type(error).__name__}."
        details = "".join(traceback.format_exception(error))
    # The disk may be full.
    with suppress(OSError, InputError):
        file = private_folder(out, "failures") / f"{flow_run.get_id()}.txt"
        file.write_text(f"{details}\n", "utf-8")
        summary += f"\nThe details are in {file}"
    return StageError(stage, cause, summary)
