"""Write a simulated administration as an extract and a key in the wide layout."""

from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pandas as pd

from secondmark.schemas.layouts import ERASED_SUFFIX
from secondmark.stats.arrays import Integers
from secondmark.stats.simulation import Simulation


def school_ids(schools: Integers) -> list[str]:
    return _ids("S", schools, 3)


def write_simulation(simulation: Simulation, folder: Path) -> tuple[Path, Path]:
    """Returns the paths of the extract and the key."""
    letters, items = np.array([*ascii_uppercase, ""], object), _ids("q", np.arange(len(simulation.key)), 2)
    columns = {
        "student_id": _ids("", np.arange(len(simulation.theta)), 7),
        "district_id": _ids("D", simulation.district, 2),
        "school_id": school_ids(simulation.school),
        "class_id": _ids("C", simulation.classroom, 4),
    }
    marks = np.hstack([letters[simulation.final], letters[simulation.erased]])
    marks_table = pd.DataFrame(marks, columns=[*items, *(item + ERASED_SUFFIX for item in items)], dtype=object)
    folder.mkdir(parents=True, exist_ok=True)
    extract, key = folder / "extract.csv", folder / "key.csv"
    pd.concat([pd.DataFrame(columns), marks_table], axis=1).to_csv(extract, index=False)
    pd.DataFrame({"item_id": items, "key": letters[simulation.key]}).to_csv(key, index=False)
    return extract, key


def _ids(prefix: str, numbers: Integers, digits: int) -> list[str]:
    return [f"{prefix}{number + 1:0{digits}d}" for number in numbers]
