"""Extracts with a row for each student and item."""

import numpy as np
import pandas as pd

from secondmark.errors import InputError
from secondmark.extracts.cells import Cells, Counted, Labels
from secondmark.extracts.extract import Extract
from secondmark.extracts.forms import Forms
from secondmark.extracts.item_rows import number_in_order, place_rows
from secondmark.extracts.sheets import Sheets, not_given
from secondmark.extracts.sittings import attempt_ranks, later_attempts, of_several_attempts
from secondmark.schemas.layouts import is_marked
from secondmark.schemas.stages import Codes


def read_long(extracts: list[Extract], forms: Forms, labels: Labels) -> Sheets:
    """A student's repeated item starts another sheet: a second scan, unless it is of a later attempt."""
    if problems := [problem for extract in extracts for problem in _missing_fields(extract)]:
        raise InputError(*problems)
    rows = place_rows(extracts, forms)
    read = [_read_marks(extract, counts, forms, labels) for extract, counts in rows.by_extract(rows.counts)]
    row_final, row_erased = map(np.concatenate, zip(*read, strict=True))

    warnings: list[str] = []
    is_gap = np.zeros(len(rows.student), bool)
    if (attempt := attempt_ranks(rows)) is not None:
        is_answer = is_marked(row_final) | is_marked(row_erased)
        has_several = of_several_attempts(rows, attempt) & (rows.position >= 0)
        later, warnings = later_attempts(rows, attempt, np.flatnonzero(has_several), is_answer)
        rows = rows.with_later_sittings(later)
        # An item that one attempt left blank may be answered in another, without being scanned twice.
        is_gap = has_several & ~is_answer

    cell = pd.Series(rows.student * (rows.width + 1) + (rows.position + 1) * ~is_gap)
    scan = np.zeros(len(cell), np.int64)
    if (repeated := (np.bincount(cell)[cell] > 1) & (rows.position >= 0) & ~is_gap).any():
        scan[repeated] = cell[repeated].groupby(cell[repeated]).cumcount()
    sheet, first = number_in_order(scan * len(rows.students) + rows.student)

    final, erased = not_given(len(first), rows.width), not_given(len(first), rows.width)
    # A row without a form lands in the last column of a sheet that validation will exclude.
    for chosen in (is_gap, ~is_gap):
        cells = sheet[chosen], rows.position[chosen]
        final[cells] = row_final[chosen]
        erased[cells] = row_erased[chosen]
    sheets = rows.as_sheets(sheet, first, (final, erased))
    sheets.warnings.extend(warnings)
    return sheets


def _read_marks(extract: Extract, counts: Counted, forms: Forms, labels: Labels) -> tuple[Codes, Codes]:
    cells = Cells(extract, labels)
    marks = cells.read(extract.fields.columns, counts)
    cells.refuse_flags(forms.key["key"])
    return marks


def _missing_fields(extract: Extract) -> list[str]:
    required = ["final", "erased" if "erased" in extract.fields.columns else "initial"]
    return extract.table.header_problems(name for name in required if name not in extract.fields.columns)
