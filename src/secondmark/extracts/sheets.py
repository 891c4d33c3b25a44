"""Answer sheets as each kind of extract delivers them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from secondmark.errors import InputError
from secondmark.extracts.extract import Extract
from secondmark.schemas.layouts import NOT_GIVEN, OMITTED, PLACE, SHEET_FIELDS
from secondmark.schemas.limits import MOST_CELLS
from secondmark.schemas.stages import Codes


@dataclass(frozen=True)
class Sheets:
    """A part of Marks; see there. `records.sheet` counts within this part."""

    sheets: pd.DataFrame
    final: Codes
    erased: Codes
    records: pd.DataFrame
    headers: pd.DataFrame
    warnings: list[str]


def not_given(sheets: int, items: int) -> Codes:
    """A matrix of marks to fill in."""
    if sheets * items > MOST_CELLS:
        raise InputError(f"The extracts hold more than {MOST_CELLS:,} answers (sheets x items). Run each test apart.")
    return np.full((sheets, items), NOT_GIVEN, np.int8)


def whole_sheet_records(sheets: pd.DataFrame) -> pd.DataFrame:
    places = sheets[list(PLACE)].astype({"source_file": "str"}).astype({"source_file": "category"})
    return places.assign(sheet=np.arange(len(sheets)), position=-1, mark=OMITTED)


def header_rows(extract: Extract, headers: Mapping[str, str | None]) -> pd.DataFrame:
    """Where each file of the extract has its marks, from the `headers` of its fields."""
    answer = headers.get("answer")
    erased = headers.get("erased") or headers.get("initial") or answer
    files = list(extract.table.joined) or [extract.table.name]
    return pd.DataFrame({"source_file": files, "final": headers.get("final") or answer, "erased": erased}, dtype="str")


def malformed_sheets(file: str, lines: Codes) -> Sheets:
    """A placeholder for each row that could not be split into the columns, so that it is accounted for."""
    sheets = pd.DataFrame(index=pd.RangeIndex(len(lines)), columns=list(SHEET_FIELDS), dtype="str")
    sheets = sheets.assign(source_file=file, source_line=lines, key_row=0, later_sitting=0, form=-1)
    sheets, marks = sheets.assign(malformed=1, stray_marks=0, overlong=0), not_given(len(sheets), 0)
    return Sheets(sheets, marks, marks, whole_sheet_records(sheets), pd.DataFrame(), [])


def stack(parts: list[Sheets]) -> Sheets:
    starts = np.cumsum([0, *(len(part.sheets) for part in parts)])
    width = max(1, *(part.final.shape[1] for part in parts))
    final, erased = not_given(starts[-1], width), not_given(starts[-1], width)
    for start, part in zip(starts, parts, strict=False):
        block = np.s_[start : start + len(part.sheets), : part.final.shape[1]]
        final[block], erased[block] = part.final, part.erased

    def joined(name: str, kind: type) -> Codes:
        return np.concatenate([part.records[name] for part in parts], dtype=kind, casting="unsafe")

    files = [part.records["source_file"] for part in parts]
    records = {
        "source_file": union_categoricals(files, sort_categories=True),
        "source_line": joined("source_line", np.int64),
        "sheet": joined("sheet", np.int32) + starts[:-1].astype(np.int32).repeat([len(part.records) for part in parts]),
        "position": joined("position", np.int16),
        "mark": joined("mark", np.int8),
    }
    return Sheets(
        pd.concat([part.sheets for part in parts], ignore_index=True),
        final,
        erased,
        pd.DataFrame(records, copy=False),
        pd.concat([part.headers for part in parts], ignore_index=True),
        [warning for part in parts for warning in part.warnings],
    )
