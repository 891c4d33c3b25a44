"""What extracts with a row for each item or event share: whose sheet, and which item, each row is about."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from secondmark.errors import InputError
from secondmark.extracts.extract import Extract
from secondmark.extracts.forms import Forms
from secondmark.extracts.row_details import sheet_details
from secondmark.extracts.sheets import Sheets, header_rows
from secondmark.phrases import counted, listed, place_of
from secondmark.schemas.layouts import OMITTED, SHEET_IDS
from secondmark.schemas.spelling import plain_name
from secondmark.schemas.stages import Codes


@dataclass(frozen=True)
class ItemRows:
    """The rows of all the extracts, end to end. One sheet's rows may lie in several files."""

    extracts: list[Extract]
    students: pd.DataFrame
    """Each distinct combination of ids, with its `form`."""
    student: Codes
    position: Codes
    """The item's column in its form; -1 if the row has no form or no item."""
    counts: NDArray[np.bool_]
    width: int

    def by_extract(self, values: NDArray[np.generic]) -> list[tuple[Extract, np.ndarray]]:
        ends = np.cumsum([len(extract.table.lines) for extract in self.extracts])
        return list(zip(self.extracts, np.split(values, ends[:-1]), strict=True))

    def cells(self, rows: Codes) -> Codes:
        """For rows that have an item: its place in a flat matrix of students x items."""
        return self.student[rows] * self.width + self.position[rows]

    def place(self, row: int) -> str:
        return place_of(_records(self.extracts).iloc[row])

    def with_later_sittings(self, later: Codes) -> "ItemRows":
        """The `later` rows pass to a copy of their student, which validation leaves out."""
        if not len(later):
            return self
        student = self.student.copy()
        student[later] += len(self.students)
        students = pd.concat([self.students, self.students.assign(later_sitting=1)])
        numbers, first = number_in_order(student)
        return replace(self, students=students.iloc[student[first]].reset_index(drop=True), student=numbers)

    def as_sheets(self, sheet: Codes, first: Codes, marks: tuple[Codes, Codes], mark: Codes | int = OMITTED) -> Sheets:
        """`sheet` is each row's, and `first` each sheet's first row."""
        records = _records(self.extracts).assign(sheet=sheet, position=self.position, mark=mark)
        places = {name: records[name].iloc[first].to_numpy() for name in ("source_file", "source_line")}
        sheets = self.students.iloc[self.student[first]].reset_index(drop=True)
        details, warnings = sheet_details(self.extracts, records, first)
        sheets = sheets.assign(**details, **places, malformed=0, stray_marks=0, overlong=0).astype(
            {"source_file": "str"}
        )
        headers = [
            header_rows(extract, {name: column.header for name, column in extract.fields.columns.items()})
            for extract in self.extracts
        ]
        warnings += [warning for extract in self.extracts for warning in extract.ignored()]
        return Sheets(sheets, *marks, records, pd.concat(headers), warnings)


def place_rows(extracts: list[Extract], forms: Forms, need_items: NDArray[np.bool_] | bool = True) -> ItemRows:
    """Refuses the extracts if a row that needs an item names none of its form's."""
    students, student = _students(extracts)
    students["form"] = forms.of(students)
    form = students["form"].to_numpy(np.int16)[student]
    names = pd.Index(forms.key["name"].unique())
    numbers = {name: number for number, name in enumerate(names)}
    columns = [extract.fields.columns["item_id"] for extract in extracts]
    item = np.concatenate([own.recode(lambda text: numbers.get(plain_name(text), -1), np.int32) for own in columns])
    # The spare last row and column answer for form -1 and item -1.
    places = np.full((len(forms.items) + 1, len(names) + 1), -1, np.int16)
    counts = np.ones(places.shape, bool)
    for number, items in enumerate(forms.items):
        own = [numbers[item.name] for item in items]
        places[number, own], counts[number, own] = np.arange(len(items)), [item.counted for item in items]
    position = places[form, item]
    if (unmatched := (form >= 0) & (position < 0) & need_items).any():
        texts = pd.concat([column.text() for column in columns], ignore_index=True)
        first = _records(extracts)[unmatched].iloc[0]
        raise InputError(
            f"{place_of(first)}: the key and the extract name items differently "
            f"({counted(unmatched.sum(), 'such row')}). "
            f"Only in the key: {listed(names.delete(np.unique(item[item >= 0])))}. "
            f"Only in the extract, for the row's test and form: {listed(texts[unmatched].fillna('').unique())}. "
            "Give each item the same name in both files."
        )
    by_row = np.ones(len(form), bool) if counts.all() else counts[form, item]
    return ItemRows(extracts, students, student, position, by_row, max(map(len, forms.items), default=1))


def number_in_order(values: Codes) -> tuple[Codes, Codes]:
    """Number distinct values as they first appear. Also returns the row of each first appearance."""
    numbers = pd.factorize(values)[0]
    return numbers, np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def _records(extracts: list[Extract]) -> pd.DataFrame:
    files = union_categoricals([extract.table.files for extract in extracts])
    lines = np.concatenate([extract.table.lines for extract in extracts])
    return pd.DataFrame({"source_file": files, "source_line": lines}, copy=False)


def _students(extracts: list[Extract]) -> tuple[pd.DataFrame, Codes]:
    """The distinct combinations of ids, and which one each row has. Rows are matched by code before any text is."""
    distinct, runs, lengths, offset = [], [], [], 0
    for extract in extracts:
        columns = [extract.fields.columns[name] for name in SHEET_IDS if name in extract.fields.columns]
        # A student's rows mostly follow each other, so only the first of each run is looked at.
        starts = np.flatnonzero(np.any([np.diff(column.codes, prepend=-1) != 0 for column in columns], axis=0))
        combination: Codes = np.zeros(len(starts), np.int64)
        for column in columns:
            combination, first = number_in_order(combination * len(column.raw) + column.codes[starts])
        distinct.append(extract.sheets(starts[first]))
        runs.append(combination + offset)
        lengths.append(np.diff(starts, append=len(extract.table.lines)))
        offset += len(first)
    ids = pd.concat(distinct, ignore_index=True)
    same, first = number_in_order(ids.groupby(list(SHEET_IDS), dropna=False).ngroup().to_numpy())
    return ids.iloc[first].reset_index(drop=True), same[np.concatenate(runs)].repeat(np.concatenate(lengths))
