"""Where the marks that are neither options nor declared codes stand in the files."""

import numpy as np
import pandas as pd

from secondmark.phrases import counted, listed, other_lines, place_of, quoted
from secondmark.schemas.layouts import OMITTED, UNKNOWN
from secondmark.schemas.rules import UNKNOWN_MARK_RULE
from secondmark.schemas.spelling import fill_pattern
from secondmark.schemas.stages import Codes, Marks
from secondmark.validation.options import Decoded

_MOST_UNKNOWN_MARKS = 20


def unknown_mark_problems(marks: Marks, decoded: Decoded, rows: Codes) -> list[str]:
    """One problem for each unknown mark on these sheets."""
    problems, records = [], marks.records[marks.records["sheet"].isin(rows)]
    records = records[records["position"] < decoded.final.shape[1]]
    row, position = np.searchsorted(rows, records["sheet"]), records["position"].to_numpy()
    for field, raw, read in (("final", marks.final, decoded.final), ("erased", marks.erased, decoded.erased)):
        unknown = np.where(read[rows] == UNKNOWN, raw[rows, : read.shape[1]], OMITTED)
        for code in pd.unique(unknown[unknown != OMITTED])[:_MOST_UNKNOWN_MARKS]:
            cells = unknown == code
            own = np.where(position < 0, cells.argmax(axis=1)[row], position)
            # An event's row says which mark it holds. Any other row holds all marks of its item or sheet.
            is_event = records["sheet"].isin(records.loc[records["mark"] == code, "sheet"])
            found = records.assign(position=own)[cells[row, own] & ((records["mark"] == code) | ~is_event)]
            problems.append(_describe(marks, decoded, field, marks.labels[code], found))
    return list(dict.fromkeys(problems))


def _describe(marks: Marks, decoded: Decoded, field: str, mark: str, records: pd.DataFrame) -> str:
    first = records.iloc[0]
    form = marks.sheets["form"].iloc[first["sheet"]]
    item = marks.items[marks.items["form"] == form].iloc[first["position"]]
    header = marks.headers.set_index("source_file").loc[first["source_file"], field]
    if pd.isna(header) or not header:
        within = f"{'the erased mark of ' * (field == 'erased')}item {quoted(item['item_id'])}"
    else:
        within = f"column {quoted(fill_pattern(header, item['item_id'], item['sheet_position']))}"
    fault = UNKNOWN_MARK_RULE.fault.format(mark=quoted(mark), options=listed(decoded.options[form]))
    return (
        f"{place_of(first)}, {within}: {fault} ({counted(len(records), 'such row')}). "
        f"{UNKNOWN_MARK_RULE.remedy}{other_lines(records['source_file'], records['source_line'], len(records))}"
    )
