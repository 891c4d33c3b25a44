"""The tables of units as an Excel workbook, with their dictionary. It names no student."""

from collections.abc import Mapping
from datetime import datetime
from io import BytesIO

import pandas as pd
import xlsxwriter

from secondmark.reports.school.words import CAUTION
from secondmark.reports.small_groups import WITHHELD, by_evidence

_IDS = ["district_id", "district_name", "school_id", "school_name", "class_id", "class_name", "test_id", "earlier_run"]
_VALUES = [
    *("flagged", "p_value", "q_value", "students", "screened_tests", "flagged_tests", "erasures", "wrong_to_right"),
    *("screened_right", "usual_right", "edi", "state_z", "state_flagged", "state_tier", "finding", "reasons", "note"),
]
_TITLES = {
    "schools": "Schools",
    "school_tests": "Schools by test",
    "classes": "Classes",
    "districts": "Districts",
    "earlier_schools": "Earlier runs",
    "warnings": "Warnings",
}
# Writing is by the cell, so a long table keeps its most unusual rows. Schools are always whole.
_MOST_ROWS = 3_000
_WIDE = {"finding", "reasons", "note", "message", "meaning"}


def write_workbook(tables: Mapping[str, pd.DataFrame], headline: str, digests: str) -> bytes:
    """`tables` is without small groups."""
    wanted = [name for name in _TITLES if len(tables[name]) and (name != "school_tests" or len(tables["tests"]) > 1)]
    sheets = {name: _shown(name, tables[name]) for name in wanted}
    dictionary = tables["dictionary"]
    used = [
        column in sheets.get(name, ()) for name, column in zip(dictionary["table"], dictionary["column"], strict=True)
    ]
    about = [headline, CAUTION, "An empty cell could not be computed. Dictionary explains each column.", digests]
    if any(tables[name]["withheld"].any() for name in wanted if name != "warnings"):
        about.append(WITHHELD)
    about += [
        f"{_TITLES[name]} has the {len(own):,} most unusual of {len(tables[name]):,} rows. All are in {name}.csv."
        for name, own in sheets.items()
        if len(own) < len(tables[name])
    ]
    buffer = BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        # A fixed date, so that the same tables give the same bytes.
        book.set_properties({"title": "Erasure analysis", "created": datetime(2000, 1, 1)})
        first, wrapped = book.add_worksheet("About"), book.add_format({"text_wrap": True, "valign": "top"})
        first.set_column(0, 0, 110, wrapped)
        for row, words in enumerate(about):
            first.write_string(row, 0, words)
        for name, table in sheets.items():
            _write(book, _TITLES[name], table)
        _write(book, "Dictionary", dictionary[used].drop(columns="table").drop_duplicates("column"))
    return buffer.getvalue()


def _shown(name: str, table: pd.DataFrame) -> pd.DataFrame:
    if "p_value" not in table:
        return table
    ranked = by_evidence(table).filter(_IDS + _VALUES)
    most = len(table) if name in ("schools", "earlier_schools") else max(_MOST_ROWS, table["flagged"].sum())
    return ranked.head(most).drop(columns=[own for own in _IDS if own in table and table[own].isna().all()])


def _write(book: xlsxwriter.Workbook, title: str, table: pd.DataFrame) -> None:
    """Each cell is written by its column's type, so a text never becomes a formula, a link or a number."""
    sheet, bold = book.add_worksheet(title), book.add_format({"bold": True, "bottom": 1})
    for place, (name, column) in enumerate(table.items()):
        shape = "General" if column.dtype != float else "[<0.0001]0.0E+00;0.0000" if name.endswith("_value") else "0.0"
        width = 70 if name in _WIDE else 28 if name.endswith("_name") else max(len(name) + 4, 11)
        sheet.set_column(place, place, width, book.add_format({"num_format": shape}))
        sheet.write_string(0, place, name, bold)
        write = {"str": sheet.write_string, "boolean": sheet.write_boolean}.get(str(column.dtype), sheet.write_number)
        present = column.reset_index(drop=True).dropna()
        for row, value in zip(present.index.tolist(), present.tolist(), strict=True):
            write(row + 1, place, value)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
