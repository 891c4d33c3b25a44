"""Time the answer-change tree beside its fastest peer. Needs `pip install mirt`.

python benchmarks/tree_speed.py
"""

import time
import timeit
from dataclasses import replace

import mirt
import numpy as np

import secondmark
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import PRESETS, Design, Population
from secondmark.stats.tree.fitting import fit_forms
from secondmark.stats.tree.model import TRAITS, outcomes_of


def scores(design: Design) -> tuple[np.ndarray, np.ndarray]:
    truth = simulate(design, 7)
    return np.where(truth.erased >= 0, truth.erased, truth.final) == truth.key, truth.final == truth.key


def time_peer(initial: np.ndarray, final: np.ndarray) -> tuple[float, float]:
    """One call, with its quickest settings: 15 nodes a trait, and no standard errors."""
    nodes, n = np.hstack([initial, np.where(initial, -1, final), np.where(initial, final, -1)]), initial.shape[1]
    spec = f"F1 = 1-{n}\nF2 = {n + 1}-{2 * n}\nF3 = {2 * n + 1}-{3 * n}\nCOV = F1*F2*F3"
    started = time.perf_counter()
    fit = mirt.fit_mirt(nodes, "2PL", spec=spec, n_quadpts=15, compute_standard_errors=False)
    return time.perf_counter() - started, fit.log_likelihood


if __name__ == "__main__":
    small = scores(PRESETS["tree"])
    fit = secondmark.fit_tree(*small)
    ours = min(timeit.repeat(lambda: secondmark.fit_tree(*small), number=1, repeat=3))
    print(f"3,900 x 43, three traits, with standard errors: {ours:.2f} s, {fit.log_likelihood:.2f}", flush=True)
    large = outcomes_of(*scores(replace(PRESETS["tree"], population=Population(250_000, 50))))
    print(f"250,000 x 50, all four forms: {timeit.timeit(lambda: fit_forms(large, list(TRAITS)), number=1):.1f} s")
    seconds, log_likelihood = time_peer(*small)
    print(f"3,900 x 43, mirt {mirt.__version__}: {seconds:.1f} s, {log_likelihood:.2f}; ratio {seconds / ours:.0f}")
