"""The papers' figures, which a study is set beside."""

import csv
from importlib.resources import files

import pandas as pd

ALPHAS = (0.00001, 0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05)
ABILITY_MEASURES = (
    *(f"honest_{name}" for name in ("sheets", "bias", "rmse")),
    "tampered_sheets",
    *(f"{estimate}_{name}" for estimate in ("purified", "all_items") for name in ("bias", "rmse")),
)
CELL = ("paper_table", "condition", "quintile", "measure")

# From section 3.3 and Table 2 of "Modeling answer change behavior: An application of a generalized item response tree
# model": the range of the biases, and each feature in the original and the simulated data.
PUBLISHED_BIASES = {
    ("slope", "1"): (-0.010, 0.010),
    ("slope", "2"): (-0.044, 0.026),
    ("slope", "3"): (-0.072, 0.056),
    ("intercept", "1"): (-0.008, 0.009),
    ("intercept", "2"): (-0.012, 0.084),
    ("intercept", "3"): (-0.189, 0.005),
    ("correlation", "1-2"): (0.009, 0.009),
    ("correlation", "1-3"): (0.004, 0.004),
    ("correlation", "2-3"): (-0.036, -0.036),
}
PUBLISHED_FEATURES = {
    "changers_first_mean": (17.92, 17.98),
    "changers_first_sd": (7.33, 7.23),
    "changers_final_mean": (18.63, 18.63),
    "changers_final_sd": (7.66, 7.57),
    "keepers_mean": (15.74, 15.83),
    "keepers_sd": (7.13, 6.86),
    "changers_gain_mean": (0.70, 0.66),
    "changers_gain_sd": (1.63, 1.45),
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
