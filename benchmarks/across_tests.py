"""Error rates and power of a school's verdict over several tests: python -m benchmarks.across_tests [RUNS]

The same students take every test, with the same habits, and so do their classes, schools and districts. No dependence
between tests could be stronger. Tampering is light, and in the same schools on every test.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from secondmark.stats.screen.combining import combine
from secondmark.stats.screen.verdicts import judge
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import Design, Erasing, Population, Tampering
from secondmark.stats.study.examination import examine

TESTS, STUDENTS = 8, 30_000
LIGHT = (Tampering("school", units=8, students=3, changes=3),)
WORLDS = {
    "realistic": Erasing(),
    "with heavy erasers and checking classes": Erasing(heavy_erasers=0.005, checking_classes=0.05),
    "leans vary twice as much": Erasing(lean_sds=tuple(2 * sd for sd in Erasing().lean_sds)),
}


def one_run(erasing: Erasing, seed: int) -> np.ndarray:
    """For Simes's rule alone and for the verdict: honest schools, those at 0.01 and 0.001, false flags, and power."""
    p_values, size = [], 0
    for test in range(1, TESTS + 1):
        world = simulate(Design(Population(STUDENTS), erasing, LIGHT), seed, test=test)
        p_values.append(examine(world.items, world.roster, world.final, world.erased).p_values[2])
        size = size + np.bincount(world.roster.school, (world.erased >= 0).sum(axis=1))
    tampered = np.bincount(world.roster.school, world.changes) > 0
    test, school = np.indices((TESTS, len(size))).reshape(2, -1)
    combined, rows = combine(np.concatenate(p_values), school, test, size), []
    for p in (combined.strongest_p, combined.p_value):
        flagged, honest = judge(p, 0.05).flagged, p[~tampered]
        counts = len(honest), (honest <= 0.01).sum(), (honest <= 0.001).sum()
        rows.append([*counts, flagged[~tampered].sum(), flagged[tampered].mean()])
    return np.array(rows)


def main(runs: int) -> None:
    print("| world | rule | honest at p ≤ 0.01 | at p ≤ 0.001 | false flags a run | tampered schools flagged |")
    print("| --- " * 6 + "|")
    with ProcessPoolExecutor() as pool:
        for name, erasing in WORLDS.items():
            means = np.mean(list(pool.map(one_run, [erasing] * runs, range(100, 100 + runs))), axis=0)
            for rule, (honest, loose, strict, false, power) in zip(("Simes alone", "both"), means, strict=True):
                rates = f"{loose / honest:.2%} | {strict / honest:.2%} | {false:.2f} | {power:.0%}"
                print(f"| {name} | {rule} | {rates} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 12)
