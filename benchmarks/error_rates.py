"""How often the screen and the raw EDI fire on honest schools, and what the screen finds, through the whole analysis.

python benchmarks/error_rates.py
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from secondmark.analysis.calibration import calibrate_forms
from secondmark.analysis.results import assemble_results
from secondmark.analysis.scoring import score_sheets
from secondmark.extracts.reading import read_marks
from secondmark.extracts.writing import school_ids, write_simulation
from secondmark.lineage.inputs import identify_inputs
from secondmark.schemas.settings import Settings
from secondmark.stats.simulation import Design, simulate
from secondmark.validation.review import review

SEEDS = range(1000, 1100)
WORLDS = {
    "changes lean right": Design(schools=200, tampered_schools=0),
    "changes lean wrong, 3 erasures a sheet": Design(schools=200, tampered_schools=0, lean=-1, erasures_per_student=3),
    "8 erasures a sheet": Design(schools=200, tampered_schools=0, erasures_per_student=8),
    "units differ widely": Design(schools=200, tampered_schools=0, lean_sd=0.35),
    "15 items": Design(schools=200, tampered_schools=0, items=15),
    "30 schools": Design(schools=30, tampered_schools=0),
    "10 schools tampered: 6 answers on 30% of sheets": Design(schools=200, tampered_schools=10),
    "10 schools tampered: 3 answers on 10% of sheets": Design(
        schools=200, tampered_schools=10, tampered_share=0.1, changed_answers=3
    ),
}


def analyse(design: Design, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The classes and the schools, each with `tampered`: whether its school was tampered with."""
    world, settings = simulate(design, seed), Settings()
    with tempfile.TemporaryDirectory() as folder:
        extract, key = write_simulation(world, Path(folder))
        marks = read_marks(identify_inputs([str(extract)], str(key)))
    sheets = review(marks, settings.marks, settings.validation, None)
    fits = calibrate_forms(sheets, settings.calibration.max_iterations)
    scores = score_sheets(sheets, fits, settings.scoring.ability)
    tables = assemble_results(sheets, fits, scores, settings.screen.false_discovery_rate).tables
    classes, schools = (
        tables[level].assign(seed=seed, tampered=tables[level]["school_id"].isin(school_ids(world.tampered_schools)))
        for level in ("classes", "schools")
    )
    return classes, schools


def summarise(design: Design) -> list[float]:
    classes, schools = (pd.concat(level) for level in zip(*(analyse(design, seed) for seed in SEEDS), strict=True))
    honest, by_run = schools[~schools["tampered"]], schools[schools["flagged"]].groupby("seed")["tampered"]
    return [
        (honest["edi_p"] <= 0.001).mean(),
        (honest["p_value"] <= 0.001).mean(),
        (classes.loc[~classes["tampered"], "p_value"] <= 0.001).mean(),
        (1 - by_run.mean()).sum() / len(SEEDS),
        schools.loc[schools["tampered"], "flagged"].astype(float).mean(),
    ]


if __name__ == "__main__":
    print("| world | honest schools, EDI | honest schools, screen | honest classes, screen | false share | found |")
    print("| --- " * 6 + "|")
    for name, world_design in WORLDS.items():
        shares = ["" if np.isnan(share) else f"{share:.2%}" for share in summarise(world_design)]
        print("|", " | ".join([name, *shares]), "|", flush=True)
