"""Time the answer-change tree beside R's mirt, its fastest peer. Needs Rscript with mirt (r-mirt on conda-forge).

python benchmarks/tree_speed.py
"""

import subprocess
import tempfile
import timeit
from dataclasses import replace
from pathlib import Path

import numpy as np

import secondmark
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import PRESETS, Design, Population
from secondmark.stats.tree.fitting import fit_forms
from secondmark.stats.tree.model import TRAITS, outcomes_of

PEER = """
suppressMessages(library(mirt))
nodes <- read.csv(commandArgs(TRUE)[1], header = FALSE, na.strings = "-1")
n <- ncol(nodes) / 3
model <- mirt.model(sprintf("F1 = 1-%d\nF2 = %d-%d\nF3 = %d-%d\nCOV = F1*F2*F3", n, n + 1, 2 * n, 2 * n + 1, 3 * n))
seconds <- system.time(fit <- mirt(nodes, model, itemtype = "2PL", verbose = FALSE))[["elapsed"]]
cat(seconds, sprintf("%.2f", logLik(fit)), as.character(packageVersion("mirt")))
"""


def scores(design: Design) -> tuple[np.ndarray, np.ndarray]:
    truth = simulate(design, 7)
    return np.where(truth.erased >= 0, truth.erased, truth.final) == truth.key, truth.final == truth.key


def time_peer(initial: np.ndarray, final: np.ndarray) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(folder, "tree.R"), Path(folder, "nodes.csv")
        script.write_text(PEER)
        np.savetxt(data, np.hstack([initial, np.where(initial, -1, final), np.where(initial, final, -1)]), "%d", ",")
        return subprocess.run(["Rscript", script, data], check=True, capture_output=True, text=True).stdout.split()


if __name__ == "__main__":
    small = scores(PRESETS["tree"])
    fit = secondmark.fit_tree(*small)
    ours = min(timeit.repeat(lambda: secondmark.fit_tree(*small), number=1, repeat=3))
    print(f"3,900 x 43, three traits, with standard errors: {ours:.2f} s, {fit.log_likelihood:.2f}", flush=True)
    large = outcomes_of(*scores(replace(PRESETS["tree"], population=Population(250_000, 50))))
    print(f"250,000 x 50, all four forms: {timeit.timeit(lambda: fit_forms(large, list(TRAITS)), number=1):.1f} s")
    seconds, log_likelihood, version = time_peer(*small)
    print(
        f"3,900 x 43, R mirt {version}, without them: {seconds} s, {log_likelihood}; ratio {float(seconds) / ours:.0f}"
    )
