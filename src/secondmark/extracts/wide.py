"""The wide layout: a row a sheet, with a column for each item's final mark and one for its erased mark."""

import numpy as np

from secondmark.errors import InputError, listed
from secondmark.extracts.key import Forms
from secondmark.extracts.sheets import Labels, Sheets, not_given, whole_sheet_records
from secondmark.extracts.text import TextTable
from secondmark.schemas.layouts import BLANK, ERASED_SUFFIX, SHEET_IDS


def read_wide(table: TextTable, forms: Forms, labels: Labels) -> tuple[Sheets, list[str]]:
    """The sheets, and warnings about the columns."""
    sheets = table.texts(SHEET_IDS)
    form = forms.of(sheets)
    used = [number for number in np.unique(form) if number >= 0]
    needed = list(dict.fromkeys(name for number in used for name in forms.names[number]))
    keyed = set(forms.key["name"]) & table.columns.keys()
    warnings = _check_columns(table, needed, keyed)

    width = max((len(forms.names[number]) for number in used), default=0)
    final, erased = not_given(len(sheets), width), not_given(len(sheets), width)
    stray_marks, blank = np.zeros(len(sheets), np.int64), np.full(len(sheets), BLANK, np.int8)
    marks = {
        name: labels.encode(column)
        for name, column in table.columns.items()
        if name.removesuffix(ERASED_SUFFIX) in keyed
    }
    for number in used:
        rows, names = np.flatnonzero(form == number), forms.names[number]
        final[rows, : len(names)] = np.array([marks[name][rows] for name in names]).T
        erased[rows, : len(names)] = np.array([marks.get(name + ERASED_SUFFIX, blank)[rows] for name in names]).T
        for name in keyed.difference(names):
            stray_marks[rows] += marks[name][rows] != BLANK
    sheets = sheets.assign(form=form, malformed=0, stray_marks=stray_marks)
    return Sheets(sheets, final, erased, whole_sheet_records(sheets)), warnings


def _check_columns(table: TextTable, needed: list[str], keyed: set[str]) -> list[str]:
    def headers(names: list[str]) -> str:
        return listed(table.columns[name].header for name in names)

    known = {*SHEET_IDS, *keyed, *(name + ERASED_SUFFIX for name in keyed)}
    unused = [name for name in table.columns if name not in known]
    unkeyed = [name for name in unused if name.endswith(ERASED_SUFFIX)]
    missing = [name for name in needed if name not in table.columns]
    problems = table.header_problems([], known)
    if missing or unkeyed:
        problems.append(
            f"{table.header_place}: the key and the extract name items differently. "
            f"Only in the key: {listed(missing)}. Only in the extract: {headers(unused)}. "
            "Give each item the same name in both files."
        )
    lacking = [
        name + ERASED_SUFFIX for name in needed if name + ERASED_SUFFIX not in table.columns and name not in missing
    ]
    if 0 < len(lacking) < len(needed) - len(missing):
        problems.append(
            f"{table.header_place}: other items have a column of erased marks, but there is no {listed(lacking)}. "
            "Add it, empty if nothing was erased."
        )
    misnamed = [name for name in unused if "eras" in name and name not in unkeyed]
    if lacking and len(misnamed) >= len(lacking) > 1:
        problems.append(
            f"{table.header_place}: {headers(misnamed)} look like erased marks, but are not named after an item. "
            f"Rename them as in {listed(lacking[:1])}."
        )
    if problems:
        raise InputError(*problems)
    if not unused or not needed:
        return []
    return [f"{table.header_place}: columns that are neither ids nor items of the key were ignored: {headers(unused)}."]
