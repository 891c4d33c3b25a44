"""Answer sheets as a layout's reader delivers them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from secondmark.errors import InputError
from secondmark.extracts.text import Column, TextTable
from secondmark.schemas.layouts import BLANK, MOST_CELLS, NOT_GIVEN, PLACE, SHEET_IDS, plain_mark
from secondmark.schemas.stages import Codes

# Real extracts use a handful of marks. Any beyond this many are lumped together, and refused like the rest.
_MOST_LABELS = 120


@dataclass(frozen=True)
class Sheets:
    """A part of Marks; see there. `records.sheet` counts within this part."""

    sheets: pd.DataFrame
    final: Codes
    erased: Codes
    records: pd.DataFrame


class Labels:
    """Numbers the distinct marks of all extracts."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def encode(self, column: Column) -> Codes:
        return column.recode(self._number, np.int8)

    def _number(self, text: str) -> int:
        if not (label := plain_mark(text)):
            return BLANK
        if label not in self.numbers and len(self.numbers) >= _MOST_LABELS:
            label = "(other text)"
        return self.numbers.setdefault(label, len(self.numbers))


def not_given(sheets: int, items: int) -> Codes:
    """A matrix of marks to fill in."""
    if sheets * items > MOST_CELLS:
        raise InputError(f"The extracts hold more than {MOST_CELLS:,} answers (sheets x items). Run each test apart.")
    return np.full((sheets, max(items, 1)), NOT_GIVEN, np.int8)


def whole_sheet_records(sheets: pd.DataFrame) -> pd.DataFrame:
    return sheets[list(PLACE)].assign(sheet=np.arange(len(sheets)), position=-1)


def malformed_sheets(table: TextTable) -> Sheets:
    """A placeholder for each row that could not be split into the header's columns, so that it is accounted for."""
    sheets = pd.DataFrame(index=pd.RangeIndex(len(table.malformed_lines)), columns=list(SHEET_IDS), dtype="str")
    sheets = sheets.assign(
        source_file=table.name, source_line=table.malformed_lines, form=-1, malformed=1, stray_marks=0
    )
    return Sheets(sheets, not_given(len(sheets), 0), not_given(len(sheets), 0), whole_sheet_records(sheets))


def stack(parts: list[Sheets]) -> Sheets:
    starts = np.cumsum([0, *(len(part.sheets) for part in parts)])
    width = max(part.final.shape[1] for part in parts)
    final, erased = not_given(starts[-1], width), not_given(starts[-1], width)
    records = []
    for start, part in zip(starts, parts, strict=False):
        block = np.s_[start : start + len(part.sheets), : part.final.shape[1]]
        final[block], erased[block] = part.final, part.erased
        records.append(part.records.assign(sheet=part.records["sheet"] + start))
    sheets = pd.concat([part.sheets for part in parts], ignore_index=True)
    return Sheets(sheets, final, erased, pd.concat(records, ignore_index=True))
