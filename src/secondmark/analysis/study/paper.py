"""The paper's Tables 1 to 9, regenerated and set beside the published figures."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from secondmark.schemas.published import ALPHAS, CELL, alpha_name, published_figures
from secondmark.schemas.settings import StudySettings
from secondmark.schemas.stages import Results
from secondmark.schemas.studies import STUDY_TABLES
from secondmark.schemas.tables import conform_tables
from secondmark.stats.indices import CONTINUITY_CORRECTION
from secondmark.stats.shards import ShardMap
from secondmark.stats.simulation.design import PAPER
from secondmark.stats.simulation.erasing import ODDITIES
from secondmark.stats.study.paper import critical_chance, run_paper_study

_ROW = ["condition", "quintile"]
_ERASURE_BANDS = {"0-1": 1, "2-4": 4, "5-7": 7, "8-10": 10, "11-13": 13, "14+": np.inf}
_ERASURE_COUNTS = {str(count): count for count in range(15)} | {"15+": np.inf}


def study_paper(settings: StudySettings, map_shards: ShardMap = map) -> Results:
    outcomes = run_paper_study(settings.students or PAPER.population.students, settings.seed, map_shards)
    students = pd.concat(
        [pd.DataFrame(vars(part)).assign(condition=name) for name, part in outcomes.items()], ignore_index=True
    )
    ours = pd.concat(part.reset_index().astype({"condition": "str"}) for part in _tables(students))
    cells = published_figures().merge(ours, how="left", on=list(CELL))
    cells["quintile"] = cells["quintile"].mask(cells["quintile"] == 0)
    return Results(conform_tables({"paper_tables": cells}, STUDY_TABLES))


def _tables(students: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Quintile 0 stands for all of them."""

    def by_erasures(bands: dict[str, float]) -> pd.DataFrame:
        return students.assign(condition=pd.cut(students["erasures"], [-1, *bands.values()], labels=list(bands)))

    yield from _ability_errors(1, by_erasures(_ERASURE_COUNTS).assign(quintile=0))
    yield from _ability_errors(2, by_erasures(_ERASURE_BANDS))
    honest, tampered = students[students["changes"] == 0], students[students["changes"] > 0]
    by_kind = honest.assign(condition=pd.Categorical.from_codes(honest["oddity"], ["random", *ODDITIES[1:]]))
    together = pd.concat([honest, honest.assign(quintile=0)]).assign(condition="all")
    for (uncorrected, corrected), rows in {(3, 5): by_kind, (4, 6): together, (7, 8): tampered}.items():
        yield from _rates(rows, uncorrected, corrected)
    yield pd.DataFrame(
        [
            (9, f"{erasures} {name}", 0, alpha_name(alpha), critical_chance(erasures, alpha, correction))
            for name, correction in (("uncorrected", 0.0), ("corrected", CONTINUITY_CORRECTION))
            for erasures in (5, 10, 15)
            for alpha in ALPHAS
        ],
        columns=[*CELL, "ours"],
    ).set_index(_ROW)


def _ability_errors(table: int, students: pd.DataFrame) -> Iterator[pd.DataFrame]:
    honest, tampered = (students[chosen] for chosen in (students["changes"] == 0, students["changes"] > 0))
    for name, rows in (("honest", honest), ("tampered", tampered)):
        sheets = rows.groupby(_ROW, observed=False).size()
        yield _cells(table, f"{name}_sheets", sheets, np.sqrt(sheets))
    for name, rows, error in (
        ("honest", honest, "purified_error"),
        ("purified", tampered, "purified_error"),
        ("all_items", tampered, "all_items_error"),
    ):
        errors = rows.assign(square=rows[error] ** 2).groupby(_ROW)
        yield _cells(table, f"{name}_bias", errors[error].mean(), errors[error].sem())
        rmse = np.sqrt(errors["square"].mean())
        yield _cells(table, f"{name}_rmse", rmse, errors["square"].sem() / (2 * rmse))


def _rates(students: pd.DataFrame, uncorrected: int, corrected: int) -> Iterator[pd.DataFrame]:
    """As in the paper, a sheet without erasures counts, and is never significant."""
    groups = students.groupby(_ROW)
    sheets, group = groups.size(), groups.ngroup().to_numpy()

    def share(column: str, alpha: float) -> pd.Series:
        return np.bincount(group, students[column] <= alpha) / sheets

    for alpha in ALPHAS:
        for table, column in ((uncorrected, "uncorrected_p"), (corrected, "corrected_p")):
            rate = share(column, alpha)
            cells = _cells(table, alpha_name(alpha), rate, np.sqrt(rate * (1 - rate) / sheets))
            yield cells.assign(screen=share("screen_p", alpha)) if table == corrected else cells


def _cells(table: int, measure: str, ours: pd.Series, standard_error: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"paper_table": table, "measure": measure, "ours": ours, "standard_error": standard_error})
