"""Error rates and power of a school's verdict over several tests: python -m benchmarks.across_tests [RUNS]

Schools and districts keep their habits over all tests, and students and classes over the tests of their grade. With one
grade, no dependence between tests could be stronger. Tampering is light, and in the same schools on every test.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from secondmark.stats.indices import weigh_erasures
from secondmark.stats.screen.combining import ByTest, combine, sheet_evidence
from secondmark.stats.screen.screening import screen
from secondmark.stats.screen.verdicts import judge
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import Design, Erasing, Population, Tampering
from secondmark.stats.study.examination import sheets_of

TESTS, STUDENTS = 12, 45_000
LIGHT = (Tampering("school", units=10, students=3, changes=2),)
ODD = Erasing(heavy_erasers=0.005, checking_classes=0.05, lean_sds=tuple(2 * sd for sd in Erasing().lean_sds))
WORLDS = {
    "realistic, 6 grades": (Erasing(), 6),
    "realistic, 1 grade": (Erasing(), 1),
    "odd, 6 grades": (ODD, 6),
    "odd, 1 grade": (ODD, 1),
}


def one_run(erasing: Erasing, grades: int, seed: int) -> np.ndarray:
    """For Simes's rule alone and for the verdict: honest schools, those at 0.01 and 0.001, false flags, and power."""
    parts = []
    for test in range(TESTS):
        world = simulate(Design(Population(STUDENTS), erasing, LIGHT), seed, test=test + 1, cohort=test % grades)
        theta = weigh_erasures(world.items, world.final, world.erased >= 0, "map").theta
        found, school = (
            screen(*sheets_of(world.items, world.roster, world.final, world.erased, theta)),
            world.roster.school,
        )
        tally, of_sheets, units = found.evidence.tally, found.p_values[0], np.arange(school[-1] + 1)
        by_sheet = sheet_evidence(of_sheets), ~np.isnan(of_sheets), tally.ended_right - tally.right_exposure
        parts.append(
            (units, np.full_like(units, test), found.p_values[2], *(np.bincount(school, own) for own in by_sheet))
        )
    tampered = np.bincount(school, world.changes) > 0
    combined, rows = combine(ByTest(*map(np.concatenate, zip(*parts, strict=True))), len(units)), []
    for p in (combined.strongest_p, combined.p_value):
        flagged, honest = judge(p, 0.05).flagged, p[~tampered]
        counts = len(honest), (honest <= 0.01).sum(), (honest <= 0.001).sum()
        rows.append([*counts, flagged[~tampered].sum(), flagged[tampered].mean()])
    return np.array(rows)


def main(runs: int) -> None:
    print("| world | rule | honest at p ≤ 0.01 | at p ≤ 0.001 | false flags a run | tampered schools flagged |")
    print("| --- " * 6 + "|")
    with ProcessPoolExecutor() as pool:
        for name, (erasing, grades) in WORLDS.items():
            means = np.mean(list(pool.map(one_run, [erasing] * runs, [grades] * runs, range(100, 100 + runs))), axis=0)
            for rule, (honest, loose, strict, false, power) in zip(("Simes alone", "both"), means, strict=True):
                rates = f"{loose / honest:.2%} | {strict / honest:.2%} | {false:.2f} | {power:.0%}"
                print(f"| {name} | {rule} | {rates} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
