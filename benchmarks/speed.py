"""Time secondmark beside its fastest peers on the same simulated data. Needs `pip install mirt theta-irt`.

python benchmarks/speed.py [STUDENTS...]
"""

import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mirt
import numpy as np
import theta

import secondmark
from secondmark.extracts.writing import write_simulation
from secondmark.stats.models import score_marks
from secondmark.stats.simulation.administration import Simulation, simulate
from secondmark.stats.simulation.design import Design, Population


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The best of three calls after a first one, so that nobody pays for compilation."""
    result = work()
    return min(timeit.repeat(work, number=1, repeat=3)), result


def show(step: str, ours: tuple[float, Any], peer_name: str, peer: tuple[float, Any]) -> None:
    fits = [getattr(result, "log_likelihood", getattr(result, "loglik", None)) for _, result in (ours, peer)]
    gain = "" if None in fits else f"{fits[0] - fits[1]:+.1f}"
    print(f"| {step} | {ours[0]:.3f} | {peer_name} | {peer[0]:.3f} | {peer[0] / ours[0]:.1f} | {gain} |", flush=True)


def compare_steps(world: Simulation) -> None:
    marks = np.where(world.erased >= 0, -1, world.final).astype(int)
    scores = score_marks(marks, world.items.right).astype(int)
    print("| step | secondmark, s | peer | peer, s | ratio | our log-likelihood less theirs |\n" + "| --- " * 6 + "|")
    with_nan = np.where(scores < 0, np.nan, scores)
    for model in ("2pl", "3pl"):
        ours = timed(lambda model=model: secondmark.calibrate(scores, model))
        show(model, ours, "theta-irt", timed(lambda model=model: theta.fit(with_nan, model.upper())))
    quick = {"accelerate": "squarem", "compute_standard_errors": False}
    ours = timed(lambda: secondmark.calibrate(marks, "nrm", world.key))
    show("nrm", ours, "mirt", timed(lambda: mirt.fit_mirt(marks, "NRM", n_categories=5, **quick)))
    fit, peer = secondmark.calibrate(scores, "2pl"), timed(lambda: mirt.fit_mirt(scores, "2PL", **quick))
    show("2pl", timed(lambda: secondmark.calibrate(scores, "2pl")), "mirt", peer)
    ours = timed(lambda: secondmark.abilities(fit, scores))
    show("MAP abilities", ours, "mirt", timed(lambda: mirt.fscores(peer[1], scores, method="MAP")))


def time_command(world: Simulation) -> None:
    with tempfile.TemporaryDirectory() as folder:
        extract, key = write_simulation(world, Path(folder))
        command = [Path(sys.executable).with_name("secondmark"), "run", extract, "--key", key, "--out", f"{folder}/out"]
        for label in ("into a new folder", "again, every stage reused"):
            started = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            print(f"secondmark run, {label}: {time.perf_counter() - started:.1f} s", flush=True)


if __name__ == "__main__":
    for students in map(int, sys.argv[1:] or [1_000, 250_000]):
        simulation = simulate(Design(Population(students, items=50, options=5)), 7)
        print(f"\n{students:,} students, 50 items, 5 options")
        time_command(simulation)
        compare_steps(simulation)
