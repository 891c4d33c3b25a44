"""Extracts with a row for each student and item."""

import numpy as np
import pandas as pd

from secondmark.errors import InputError
from secondmark.extracts.cells import Cells, Labels
from secondmark.extracts.extract import Extract
from secondmark.extracts.forms import Forms
from secondmark.extracts.item_rows import number_in_order, place_rows
from secondmark.extracts.sheets import Sheets, not_given


def read_long(extracts: list[Extract], forms: Forms, labels: Labels) -> Sheets:
    """A student's repeated item starts another sheet: a second scan."""
    if problems := [problem for extract in extracts for problem in _missing_fields(extract)]:
        raise InputError(*problems)
    rows = place_rows(extracts, forms)
    cell = pd.Series(rows.student * (rows.width + 1) + rows.position + 1)
    scan = np.zeros(len(cell), np.int64)
    if (repeated := (np.bincount(cell)[cell] > 1) & (rows.position >= 0)).any():
        scan[repeated] = cell[repeated].groupby(cell[repeated]).cumcount()
    sheet, first = number_in_order(scan * len(rows.students) + rows.student)

    read = [Cells(extract, labels).read(extract.fields.columns, own) for extract, own in rows.by_extract(rows.counts)]
    final, erased = not_given(len(first), rows.width), not_given(len(first), rows.width)
    # A row without a form lands in the last column of a sheet that validation will exclude.
    final[sheet, rows.position], erased[sheet, rows.position] = map(np.concatenate, zip(*read, strict=True))
    return rows.as_sheets(sheet, first, (final, erased))


def _missing_fields(extract: Extract) -> list[str]:
    required = ["final", "erased" if "erased" in extract.fields.columns else "initial"]
    return extract.table.header_problems(name for name in required if name not in extract.fields.columns)
