"""Each numerical step, and a whole run, beside the fastest other programs: python -m benchmarks.peers [STUDENTS]

It needs `pip install mirt theta-irt`. R's mirt takes part if Rscript is on the path.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mirt
import numpy as np
import theta

import secondmark
from benchmarks.administrations import Administration
from benchmarks.timing import best_call, command, heading, row
from secondmark.stats.models import Items, score_marks
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import PRESETS
from secondmark.stats.simulation.population import draw_answers

_QUICK = {"accelerate": "squarem", "compute_standard_errors": False}
_R_SECONDS = 300
Timed = tuple[float, float]
"""Seconds, and the log-likelihood as the program reports it."""


def fitted(work: Callable[[], Any]) -> Timed:
    seconds, fit = best_call(work)
    return seconds, getattr(fit, "log_likelihood", getattr(fit, "loglik", np.nan))


def in_r(step: str, responses: np.ndarray) -> dict[str, Timed]:
    """One call, without the reading of its data."""
    if not shutil.which("Rscript"):
        return {}
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        np.savetxt(file.name, responses, "%d", ",")
        script = ["Rscript", Path(__file__).with_suffix(".R"), step, file.name]
        try:
            done = subprocess.run(script, stdout=subprocess.PIPE, text=True, check=True, timeout=_R_SECONDS)
        except subprocess.TimeoutExpired:
            return {"R mirt, stopped": (float(_R_SECONDS), np.nan)}
    seconds, log_likelihood = map(float, done.stdout.split()[-2:])
    return {"R mirt": (seconds, log_likelihood)}


def show(step: str, ours: Timed, peers: dict[str, Timed]) -> None:
    """The fastest peer comes first."""
    for name, (seconds, log_likelihood) in sorted(peers.items(), key=lambda peer: peer[1][0]):
        fits = ("", "") if np.isnan(log_likelihood) else (f"{ours[1]:,.1f}", f"{ours[1] - log_likelihood:+,.1f}")
        row(step, ours[0], name, seconds, seconds / ours[0], *fits)


def compare_logistic(step: str, model: str, scores: np.ndarray) -> None:
    with_nan = np.where(scores < 0, np.nan, scores)
    ours = fitted(lambda: secondmark.calibrate(scores, model.lower()))
    peers = {
        "theta-irt": fitted(lambda: theta.fit(with_nan, model)),
        "mirt": fitted(lambda: mirt.fit_mirt(scores, model, **_QUICK)),
    }
    show(step, ours, peers | in_r(model, scores))


def compare_abilities(scores: np.ndarray) -> float:
    """Returns the fastest peer's seconds."""
    with_nan = np.where(scores < 0, np.nan, scores)
    fit, by_mirt, by_theta = secondmark.calibrate(scores), mirt.fit_mirt(scores, "2PL", **_QUICK), theta.fit(with_nan)
    peers = {
        "mirt": fitted(lambda: mirt.fscores(by_mirt, scores, method="MAP")),
        "theta-irt": fitted(lambda: by_theta.score(with_nan, method="MAP")),
    }
    show("MAP abilities, 2PL", fitted(lambda: secondmark.abilities(fit, scores)), peers)
    return min(seconds for seconds, _ in peers.values())


def compare_nominal(marks: np.ndarray, key: np.ndarray) -> float:
    """Returns the fastest peer's seconds."""
    peers = {"mirt": fitted(lambda: mirt.fit_mirt(marks, "NRM", n_categories=5, **_QUICK))}
    # R's mirt takes the last option to be the best one, and otherwise hardly converges.
    peers |= in_r("nominal", np.where(marks < 0, -1, (marks - key - 1) % 5))
    show("nominal", fitted(lambda: secondmark.calibrate(marks, "nrm", key)), peers)
    return min(seconds for seconds, _ in peers.values())


def compare_trees() -> None:
    """The peers have 15 nodes a trait."""
    world = simulate(PRESETS["tree"], 7)
    initial, final = np.where(world.erased >= 0, world.erased, world.final) == world.key, world.final == world.key
    nodes, n = np.hstack([initial, np.where(initial, -1, final), np.where(initial, final, -1)]), initial.shape[1]
    spec = f"F1 = 1-{n}\nF2 = {n + 1}-{2 * n}\nF3 = {2 * n + 1}-{3 * n}\nCOV = F1*F2*F3"
    peer = fitted(lambda: mirt.fit_mirt(nodes, "2PL", spec=spec, n_quadpts=15, compute_standard_errors=False))
    show("tree, 3,900 x 43", fitted(lambda: secondmark.fit_tree(initial, final)), {"mirt": peer} | in_r("tree", nodes))


def compare_run(administration: Administration, peer_seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = administration.write(Path(folder))
        seconds = np.median([command("run", *files, "--out", f"{folder}/{number}").seconds for number in range(3)])
    show("whole run", (seconds, np.nan), {"nominal fit and MAP alone": (peer_seconds, np.nan)})


def main(students: int) -> None:
    administration, random = Administration(students), np.random.default_rng(7)
    world = administration.simulate()
    marks = np.where(world.erased >= 0, -1, world.final).astype(int)
    scores = score_marks(marks, world.items.right).astype(int)
    guessable = Items.logistic(random.uniform(0.8, 2, 50), random.normal(size=50), random.uniform(0.1, 0.3, 50))

    heading("step", "secondmark", "peer", "its time", "ratio", "our log-likelihood", "less the peer's")
    compare_logistic("2PL", "2PL", scores)
    compare_logistic("3PL", "3PL", draw_answers(random, guessable, world.roster.theta).astype(int))
    compare_logistic("3PL, where nobody guesses", "3PL", scores)
    peer_seconds = compare_nominal(marks, world.key) + compare_abilities(scores)
    compare_run(administration, peer_seconds)
    compare_trees()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 250_000)
