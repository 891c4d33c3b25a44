"""Write a simulated administration: an extract in the wide layout, its key and the truth."""

from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from secondmark.errors import InputError
from secondmark.schemas.layouts import ERASED_SUFFIX
from secondmark.schemas.tables import TRAIT_COLUMNS
from secondmark.stats.arrays import Integers
from secondmark.stats.simulation.administration import Simulation
from secondmark.stats.simulation.erasing import ODDITIES
from secondmark.stats.simulation.population import Roster

_FILES = ("extract.csv", "key.csv", "truth.csv", "item_parameters.csv", "tree_items.csv")
_PLAIN_CSV = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")


def require_room(folder: Path) -> None:
    """A file of the same name may hold real records."""
    if folder.is_file():
        raise InputError(f"{folder}: this is a file. Give --out a folder.")
    if taken := [name for name in _FILES if (folder / name).exists()]:
        raise InputError(f"{folder}: it already holds {', '.join(taken)}. Give --out another folder, or remove them.")


def sheet_ids(roster: Roster) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "student_id": _ids("", np.arange(len(roster.theta)), 7),
            "district_id": _ids("D", roster.district, 2),
            "school_id": _ids("S", roster.school, 3),
            "class_id": _ids("C", roster.classroom, 4),
        }
    )


def write_simulation(simulation: Simulation, folder: Path) -> tuple[Path, Path]:
    """Returns the paths of the extract and the key."""
    model, ids = simulation.items, dict(sheet_ids(simulation.roster).items())
    letters, items = list(ascii_uppercase[: model.right.shape[1]]), _ids("q", np.arange(len(model.right)), 2)
    marks = {
        item + suffix: pd.Categorical.from_codes(codes, letters)
        for suffix, part in (("", simulation.final), (ERASED_SUFFIX, simulation.erased))
        for item, codes in zip(items, part.T, strict=True)
    }
    truth = {
        "theta": simulation.roster.theta,
        "tampered_answers": simulation.changes,
        "oddity": pd.Categorical.from_codes(simulation.oddity, ODDITIES),
    }
    parameters = {
        "item_id": items.repeat(len(letters)),
        "option": letters * len(items),
        "slope": model.slope.ravel(),
        "intercept": model.intercept.ravel(),
    }
    tables: list[dict[str, Any]] = [
        ids | marks,
        {"item_id": items, "key": np.array(letters)[simulation.key]},
        ids | truth,
        parameters,
    ]
    if (tree := simulation.tree) and simulation.traits is not None:
        tables[2] |= dict(zip(TRAIT_COLUMNS, simulation.traits.T, strict=True))
        nodes = {"item_id": list(items) * 3, "node": np.repeat([1, 2, 3], len(items))}
        tables.append(nodes | {"slope": tree.slope.ravel(), "intercept": tree.intercept.ravel()})
    folder.mkdir(parents=True, exist_ok=True)
    for name, columns in zip(_FILES, tables, strict=False):
        pyarrow.csv.write_csv(pa.table(columns), folder / name, _PLAIN_CSV)
    return folder / _FILES[0], folder / _FILES[1]


def _ids(prefix: str, numbers: Integers, digits: int) -> pd.Series:
    return prefix + pd.Series(numbers + 1).astype("str").str.zfill(digits)
