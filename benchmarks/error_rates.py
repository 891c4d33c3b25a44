"""How often the screen and its rivals fire on honest units, and what they find. Items are calibrated as in a run.

python -m benchmarks.error_rates [RUNS]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

import secondmark
from secondmark.stats.indices import state_z
from secondmark.stats.screen.sheets import LEVELS
from secondmark.stats.screen.verdicts import judge
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import PAPER, Design, Erasing, Population, Tampering
from secondmark.stats.simulation.erasing import ODDITIES
from secondmark.stats.simulation.population import outlying_schools
from secondmark.stats.study.examination import examine

ALPHA, FIRST_SEED = 0.001, 1000
STATE = Population(students=50_000)
OUTLYING = replace(STATE, outlying_schools=0.04)


def world(population: Population = STATE, *tampering: Tampering, **erasing: object) -> Design:
    return Design(population, Erasing(**erasing), tampering)


def in_classes(units: int, students: int, changes: int, **how: object) -> Tampering:
    return Tampering("class", units, students=students, changes=changes, **how)


PAPER_STATE = replace(PAPER, population=replace(PAPER.population, students=STATE.students))
HONEST = {
    "realistic": world(),
    "the paper's": PAPER_STATE,
    "changes lean wrong": world(lean=-1, rate=0.06),
    "as many smudges as changes": world(smudges=0.04),
    "second thoughts, 5 a sheet": world(second_thoughts=True, lean=1.5, rate=0.12),
    "8 erasures a sheet": world(rate=0.2),
    "1 erasure in 6 sheets": world(rate=0.004),
    "units differ widely": world(lean_sds=(0.7, 0.35, 0.3, 0.2), rate_sds=(1.2, 0.5, 0.4, 0.3)),
    "15 items": world(replace(STATE, items=15)),
    "8 items": world(replace(STATE, items=8), rate=0.1),
    "3 items": world(replace(STATE, items=3), rate=0.1),
    "outlying schools": world(OUTLYING),
    "outlying schools, 8 items": world(replace(OUTLYING, items=8), rate=0.1),
    "outlying schools, 8 items, 3,000 students": world(replace(OUTLYING, items=8, students=3_000), rate=0.1),
    "outlying schools, 15 items, 3 erasures a sheet": world(replace(OUTLYING, items=15), rate=0.2),
    "200 items, 20 erasures a sheet": world(replace(STATE, students=20_000, items=200), rate=0.1),
    "classes of 3": world(replace(STATE, class_size=3)),
    "3,000 students": world(replace(STATE, students=3_000)),
    "250,000 students": world(replace(STATE, students=250_000)),
}
CELLS = tuple(in_classes(22, *cell) for cell in ((2, 5), (3, 5), (5, 5), (10, 3), (3, 10)))
TAMPERED = {
    "realistic, 5% of classes": world(STATE, *CELLS),
    "the paper's, 5% of classes": replace(PAPER_STATE, tampering=CELLS),
    "10% of classes": world(STATE, in_classes(217, 5, 5)),
    "half of one district": world(STATE, Tampering("district", 1, class_share=0.5, students=5, changes=5)),
    "the last 10 items": world(STATE, in_classes(50, 5, 5, last_items=10)),
    "among smudges": world(STATE, in_classes(50, 5, 5), smudges=0.04),
    "any students, not the weaker": world(STATE, in_classes(50, 5, 5, victims="any")),
    "every wrong answer": world(STATE, in_classes(50, 3, 40)),
    "3,000 students": world(replace(STATE, students=3_000), in_classes(6, 5, 5)),
}


def run_once(design: Design, seed: int) -> pd.DataFrame:
    """A row for each unit that was screened."""
    truth = simulate(design, seed)
    items = secondmark.calibrate(np.where(truth.erased >= 0, -1, truth.final), "nrm", truth.key, map_shards=map).items
    found, parts = examine(items, truth.roster, truth.final, truth.erased), []
    school = truth.roster.school
    sheets = pd.DataFrame(
        {
            "plan": np.where(truth.changes > 0, truth.plan, -1),
            "oddity": truth.oddity,
            "outlying": outlying_schools(school[-1] + 1, design.population.outlying_schools)[school],
            "sheets": 1,
        }
    )
    for level, unit, p_value, edi in zip(LEVELS, truth.roster.levels.values(), found.p_values, found.edi, strict=True):
        parts.append(
            sheets.groupby(unit)
            .agg({"plan": "max", "oddity": "max", "outlying": "max", "sheets": "sum"})
            .assign(level=level, seed=seed, p_value=p_value, flagged=judge(p_value, 0.05).flagged, edi=edi)
            .assign(state_z=state_z(found.students.ended_right, np.zeros_like(unit), unit, len(edi)))
        )
    return pd.concat(parts).dropna(subset="p_value").astype({"level": pd.CategoricalDtype(LEVELS)})


def run_many(design: Design, runs: int) -> pd.DataFrame:
    with ProcessPoolExecutor() as pool:
        return pd.concat(pool.map(partial(run_once, design), range(FIRST_SEED, FIRST_SEED + runs)))


def row(*cells: object) -> None:
    print("|", " | ".join(str(cell).replace("nan%", "") for cell in cells), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def report_honest(runs: int) -> None:
    header("world", "sheets", "classes", "schools", "districts", "flags a run", "schools, EDI", "schools, 3 SD")
    odd = []
    outlying = []
    for name, design in HONEST.items():
        units = run_many(design, runs)
        rates = (units["p_value"] <= ALPHA).groupby(units["level"], observed=False).mean()
        schools = units[units["level"] == "schools"]
        rivals = (schools["edi"] >= -ndtri(ALPHA)).mean(), (schools["state_z"] >= 3).mean()
        flags = f"{units['flagged'].sum() / runs:.2f}"
        row(name, *(f"{rate:.2%}" for rate in rates), flags, *(f"{rate:.1%}" for rate in rivals))
        odd.append(units[(units["oddity"] > 0) & units["level"].isin(LEVELS[:2])])
        outlying.append(units[(units["outlying"] != 0) & units["level"].isin(LEVELS[:3])])
        if name == "realistic":
            groups = units[units["level"] != "students"].reset_index(drop=True)
    header("innocent oddness", "level", "units", "p <= 0.001", "flagged")
    for (oddity, level), units in pd.concat(odd).groupby(["oddity", "level"]):
        row(ODDITIES[oddity], level, len(units), f"{(units['p_value'] <= ALPHA).mean():.2%}", units["flagged"].sum())
    report_by_kind(pd.concat(outlying).assign(kind=lambda units: units["outlying"].map({1: "able", -1: "weak"})))
    report_by_kind(groups.assign(kind=third_by_size))


def third_by_size(units: pd.DataFrame) -> pd.Series:
    rank = units.groupby("level")["sheets"].rank(pct=True)
    return pd.cut(rank, [0, 1 / 3, 2 / 3, 1], labels=["smallest third", "middle third", "largest third"])


def report_by_kind(units: pd.DataFrame) -> None:
    """A p-value must mean the same for every kind of honest unit."""
    alphas = (0.001, 0.01, 0.05, 0.3)
    header("level", "kind", "units", *(f"p <= {alpha}" for alpha in alphas), "flagged")
    for (level, kind), alike in units.groupby(["level", "kind"]):
        shares = (f"{(alike['p_value'] <= alpha).mean():.2%}" for alpha in alphas)
        row(level, kind, f"{len(alike):,}", *shares, alike["flagged"].sum())


def report_tampered(runs: int) -> None:
    header("world", "sheets x answers", "screen", "better rival", "flagged", "false share of flags")
    for name, design in TAMPERED.items():
        classes = run_many(design, runs).query("level == 'classes'")
        honest, flagged = classes[classes["plan"] < 0], classes[classes["flagged"]]
        false_share = (flagged["plan"] < 0).groupby(flagged["seed"]).mean().sum() / runs
        for number, plan in enumerate(design.tampering):
            own = classes[classes["plan"] == number]
            # With hindsight, each rival's cut-off is the one that passes exactly ALPHA of the honest classes.
            rival = max((own[rule] > honest[rule].quantile(1 - ALPHA)).mean() for rule in ("edi", "state_z"))
            shares = ((own["p_value"] <= ALPHA).mean(), rival, own["flagged"].mean())
            row(name, f"{plan.students} x {plan.changes}", *(f"{share:.0%}" for share in shares), f"{false_share:.1%}")


if __name__ == "__main__":
    for report in (report_honest, report_tampered):
        report(int(sys.argv[1]) if sys.argv[1:] else 40)
