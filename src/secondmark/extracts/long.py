"""The long layout: a row for each student and item. One sheet's rows may lie in several files."""

import numpy as np
import pandas as pd

from secondmark.errors import InputError, counted, listed
from secondmark.extracts.key import Forms
from secondmark.extracts.sheets import Labels, Sheets, not_given
from secondmark.extracts.text import TextTable
from secondmark.schemas.layouts import BLANK, LONG_COLUMNS, PLACE, SHEET_IDS, plain_name
from secondmark.schemas.stages import Codes


def read_long(tables: list[TextTable], forms: Forms, labels: Labels) -> tuple[Sheets, list[str]]:
    """The sheets, and warnings about the columns. A student's repeated item starts another sheet: a second scan."""
    if problems := [problem for table in tables for problem in table.header_problems(LONG_COLUMNS, SHEET_IDS)]:
        raise InputError(*problems)
    students, student = _students(tables)
    form = forms.of(students)
    records = pd.concat([table.texts([]) for table in tables], ignore_index=True)
    position = _positions(tables, forms, form[student], records)

    width = max(map(len, forms.names), default=1)
    cell = pd.Series(student * (width + 1) + position + 1)
    scan = np.zeros(len(cell), np.int64)
    if (repeated := (np.bincount(cell)[cell] > 1) & (position >= 0)).any():
        scan[repeated] = cell[repeated].groupby(cell[repeated]).cumcount()
    sheet, first = _number_in_order(scan * len(students) + student)

    last, initial = (
        np.concatenate([labels.encode(table.columns[name]) for table in tables]) for name in ("final", "initial")
    )
    final, erased = not_given(len(first), width), not_given(len(first), width)
    # A row without a form lands in the last column of a sheet that validation will exclude.
    final[sheet, position], erased[sheet, position] = last, np.where(initial == last, BLANK, initial)

    sheets = pd.concat(
        [students.iloc[student[first]].reset_index(drop=True), records.iloc[first].reset_index(drop=True)], axis=1
    )
    sheets = sheets.assign(form=form[student[first]], malformed=0, stray_marks=0)
    warnings = [
        f"{table.header_place}: columns that the long layout does not have were ignored: {listed(unused)}."
        for table in tables
        if (unused := [column.header for name, column in table.columns.items() if name not in SHEET_IDS + LONG_COLUMNS])
    ]
    return Sheets(sheets, final, erased, records.assign(sheet=sheet, position=position)), warnings


def _students(tables: list[TextTable]) -> tuple[pd.DataFrame, Codes]:
    """The distinct combinations of ids, and which one each row has. Rows are matched by code before any text is."""
    distinct, rows, offset = [], [], 0
    for table in tables:
        combination: Codes = np.zeros(len(table.lines), np.int64)
        for column in (table.columns[name] for name in SHEET_IDS if name in table.columns):
            combination = pd.factorize(combination * len(column.values) + column.codes)[0]
        combination, first = _number_in_order(combination)
        distinct.append(table.take(first).texts(SHEET_IDS).drop(columns=list(PLACE)))
        rows.append(combination + offset)
        offset += len(first)
    ids = pd.concat(distinct, ignore_index=True)
    same, first = _number_in_order(ids.groupby(list(SHEET_IDS), dropna=False).ngroup().to_numpy())
    return ids.iloc[first].reset_index(drop=True), same[np.concatenate(rows)]


def _positions(tables: list[TextTable], forms: Forms, form: Codes, records: pd.DataFrame) -> Codes:
    """The place of each row's item in its form; -1 if the row has no form."""
    names = pd.Index(forms.key["name"].unique())
    numbers = {name: number for number, name in enumerate(names)}
    item = np.concatenate(
        [table.columns["item_id"].recode(lambda text: numbers.get(plain_name(text), -1), np.int32) for table in tables]
    )
    # The spare last row and column answer for form -1 and item -1.
    places = np.full((len(forms.names) + 1, len(names) + 1), -1, np.int16)
    for number, items in enumerate(forms.names):
        places[number, names.get_indexer(items)] = np.arange(len(items))
    position = places[form, item]
    if (unmatched := (form >= 0) & (position < 0)).any():
        texts = pd.concat([table.columns["item_id"].text() for table in tables], ignore_index=True)
        first = records[unmatched].iloc[0]
        raise InputError(
            f"{first.source_file} line {first.source_line}: the key and the extract name items differently "
            f"({counted(unmatched.sum(), 'such row')}). "
            f"Only in the key: {listed(names.delete(np.unique(item[item >= 0])))}. "
            f"Only in the extract, for the row's test and form: {listed(texts[unmatched].fillna('').unique())}. "
            "Give each item the same name in both files."
        )
    return position


def _number_in_order(values: Codes) -> tuple[Codes, Codes]:
    """Number distinct values as they first appear. Also returns the row of each first appearance."""
    numbers = pd.factorize(values)[0]
    return numbers, np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
