"""One worker against two, and an estimate for more: python -m benchmarks.workers [CASE]

Every task that would go to a worker is timed here, alone, and pickled to count its bytes. The serial part is the rest
of a run on one worker. The estimate adds to it, for each round of tasks, the time that so many workers need for them,
and the time that all bytes need through one link.
"""

import pickle
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.administrations import CASES
from benchmarks.timing import command, heading, row
from secondmark.audit.recompute import compute_tables
from secondmark.extracts.settings import read_settings
from secondmark.flows.on_worker import use_one_thread
from secondmark.lineage.inputs import identify_inputs

_BYTES_A_SECOND = 125e6


@dataclass
class Recorder:
    """A ShardMap."""

    rounds: list[list[float]] = field(default_factory=list)
    moved: int = 0
    kept: object = None

    def __call__(self, function: Callable[[Any], Any], shards: Iterable[Any]) -> Iterator[Any]:
        is_new, self.kept = shards is not self.kept, shards
        self.rounds.append(seconds := [])
        for shard in shards:
            started = time.perf_counter()
            result = function(shard)
            seconds.append(time.perf_counter() - started)
            self.moved += len(pickle.dumps((function, shard if is_new else None, result)))
            yield result

    def seconds_on(self, workers: int) -> float:
        """Each task goes to the worker that is free first."""
        total = 0.0
        for tasks in self.rounds:
            busy = [0.0] * workers
            for seconds in tasks:
                busy[busy.index(min(busy))] += seconds
            total += max(busy)
        return total


def main(name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        *extracts, _, key, _, settings = files = CASES[name].write(Path(folder))
        measured = {
            workers: command("run", *files, "--workers", workers, "--out", f"{folder}/{workers}").seconds
            for workers in (1, 2)
        }
        use_one_thread()
        compute_tables(identify_inputs(extracts, key), read_settings(Path(settings)), tasks := Recorder())
    serial, link = measured[1] - tasks.seconds_on(1), tasks.moved / _BYTES_A_SECOND
    print(f"Serial: {serial:.0f} s, {serial / measured[1]:.0%} of a run on one worker.")
    print(f"Moved: {tasks.moved / 1e9:.2f} GB, which takes {link:.0f} s at 1 Gbit/s.")
    heading("workers", "measured", "estimate, on one machine", "estimate, over 1 Gbit/s")
    for workers in (1, 2, 16, 64):
        estimate = serial + tasks.seconds_on(workers)
        row(workers, measured.get(workers, ""), estimate, estimate + link)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "state")
