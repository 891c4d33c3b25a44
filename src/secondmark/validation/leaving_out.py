"""The sheets of units that the settings leave out."""

import numpy as np
import pandas as pd

from secondmark.phrases import listed, quoted
from secondmark.schemas.layouts import LIST_SEPARATOR, UNIT_IDS
from secondmark.schemas.settings import LeaveOutSettings
from secondmark.schemas.stages import Codes

_PATHS = {"districts": UNIT_IDS[:1], "schools": UNIT_IDS[:2], "classes": UNIT_IDS, "batches": ("batch",)}


def unwanted_sheets(sheets: pd.DataFrame, settings: LeaveOutSettings) -> tuple[Codes, list[str]]:
    """One for each such sheet, and a problem for each name that fits no unit or several."""
    unwanted, problems = np.zeros(len(sheets), np.int64), []
    for level, path in _PATHS.items():
        if not (names := getattr(settings, level)):
            continue
        unit = sheets.groupby(list(path), dropna=False).ngroup().to_numpy()
        ids = sheets[list(path)].iloc[np.unique(unit, return_index=True)[1]].fillna("").to_numpy()
        spellings = [["/".join(filter(None, own[start:])) for start in range(len(own)) if own[-1]] for own in ids]
        if level == "batches":
            spellings = [[batch, *batch.split(LIST_SEPARATOR)] for (batch,) in ids]
        for name in (" ".join(typed.split()) for typed in names):
            found = [number for number, own in enumerate(spellings) if name in own]
            unwanted[np.isin(unit, found)] = 1
            if len(found) > 1 and level != "batches":
                problems.append(
                    f"The {level} to leave out: {quoted(name)} could be any of "
                    f"{listed(spellings[number][0] for number in found)}. Name it in that way."
                )
            elif not found:
                problems.append(f"The {level} to leave out: the extracts have no {quoted(name)}. Spell it as they do.")
    return unwanted, problems
