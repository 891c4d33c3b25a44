"""How the benchmarks time a call or a command, and print a table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_LONG_SECONDS, _MOST_CALLS = 30, 4


@dataclass(frozen=True)
class Done:
    seconds: float
    gibibytes: float
    """The peak of its largest process."""
    printed: str


def best_call(work: Callable[[], Any]) -> tuple[float, Any]:
    """The best of four, so that nobody pays for compilation. Slow work is called fewer times."""
    times: list[float] = []
    while len(times) < _MOST_CALLS and sum(times) < _LONG_SECONDS:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def command(*arguments: Any, **environment: str) -> Done:
    program = Path(sys.executable).with_name("secondmark")
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as told:
        started = time.perf_counter()
        process = subprocess.Popen(
            [program, *map(str, arguments)], stdout=printed, stderr=told, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        printed.seek(0)
        told.seek(0)
        if status:
            raise RuntimeError(told.read())
        return Done(seconds, usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20), printed.read().strip())


def heading(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: Any) -> None:
    print("| " + " | ".join(map(_cell, cells)) + " |", flush=True)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 1 else 2}f}"
    return str(value)
