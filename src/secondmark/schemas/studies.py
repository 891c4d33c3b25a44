"""The tables of a study, and the published figures that it is set beside."""

import csv
from importlib.resources import files

import pandas as pd

from secondmark.schemas.tables import COUNT, NUMBER, TABLES, TEXT, Table

ALPHAS = (0.00001, 0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05)
ABILITY_MEASURES = (
    *(f"honest_{name}" for name in ("sheets", "bias", "rmse")),
    "tampered_sheets",
    *(f"{estimate}_{name}" for estimate in ("purified", "all_items") for name in ("bias", "rmse")),
)
CELL = ("paper_table", "condition", "quintile", "measure")

_PAPER = {
    "paper_table": (COUNT, "The table's number in Wollack, Cohen & Eckerly (2015)."),
    "condition": (TEXT, "The row: erasures on a sheet, a kind of honest erasure, or an amount of tampering."),
    "quintile": (COUNT, "The fifth of true ability, from 1 for the weakest. Null for all of them."),
    "measure": (TEXT, "The column: an alpha, or a count, bias or root mean square error of abilities."),
    "published": (NUMBER, "The paper's figure. Null where it prints none."),
    "ours": (NUMBER, "This study's figure."),
    "standard_error": (NUMBER, "The sampling error of ours."),
    "screen": (NUMBER, "In Tables 5, 6 and 8, the same rate for secondmark's own p_value."),
}
_DETECTION = {
    "test_id": (TEXT, "The test."),
    "level": (
        TEXT,
        "students, classes or schools. A school counts if any of its classes is tampered with in that way.",
    ),
    "tampered_sheets": (COUNT, "Sheets tampered with in each class, from its weaker half. 0 for the honest units."),
    "changes": (COUNT, "Wrong answers changed to right on each of them."),
    "units": (COUNT, "Such units in all the simulated administrations."),
    "flagged": (NUMBER, "The share of them that is flagged."),
    "significant": (NUMBER, "The share with p_value <= 0.001."),
    "edi_significant": (NUMBER, "The share with edi_p <= 0.001."),
    "state_flagged": (NUMBER, "The share that the states' rule flags."),
}
STUDY_TABLES = {
    "paper_tables": Table(tuple(_PAPER), declared=_PAPER),
    "detection": Table(tuple(_DETECTION), declared=_DETECTION),
    "warnings": TABLES["warnings"],
}


def published_figures() -> pd.DataFrame:
    """A row for each cell of the paper's tables."""
    lines = files(__package__).joinpath("published_tables.csv").read_text("utf-8").splitlines()
    cells = [
        (int(table), condition, int(quintile or 0), measure, float(figure or "nan"))
        for table, condition, quintile, *figures in csv.reader(line for line in lines if not line.startswith("#"))
        for measure, figure in zip(
            ABILITY_MEASURES if int(table) <= 2 else map(alpha_name, ALPHAS), figures, strict=True
        )
    ]
    return pd.DataFrame(cells, columns=[*CELL, "published"])


def alpha_name(alpha: float) -> str:
    return f"{alpha:.5f}".rstrip("0")
