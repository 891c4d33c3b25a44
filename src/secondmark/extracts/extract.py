"""An extract, with the fields that its layout declares found among its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from secondmark.errors import InputError
from secondmark.extracts.formats.files import is_text, read_tables
from secondmark.extracts.formats.fixed_width import unread_spans
from secondmark.extracts.formats.heading import Heading
from secondmark.extracts.table import Column, Table
from secondmark.phrases import listed, quoted
from secondmark.schemas.input_settings import Layout, Source
from secondmark.schemas.layouts import EVENT_FIELDS, MARK_FIELDS, SHEET_FIELDS
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.spelling import plain_name

_REMEDY = "Declare the file's layout in the settings: secondmark init drafts it."


@dataclass(frozen=True)
class Extract:
    table: Table
    """Under the file's own headers."""
    fields: Table
    """Under our names. Where a row is a whole sheet, the marks are not among them."""
    layout: Layout

    @property
    def rows(self) -> Literal["sheets", "items", "events"]:
        """What a row of it holds."""
        if "item_id" not in self.fields.columns:
            return "sheets"
        return "events" if "answer" in self.fields.columns else "items"

    def sheets(self, rows: np.ndarray | None = None) -> pd.DataFrame:
        """The ids, details and place of each of these rows, and whether it is a `key_row`."""
        own = {name: column for name, column in self.fields.columns.items() if name in SHEET_FIELDS}
        table = replace(self.fields, columns=own)
        sheets = (table if rows is None else table.take(rows)).texts(SHEET_FIELDS)
        spellings = {
            plain_name(name).replace("_", joint) for name in self.layout.key_rows for joint in (" ", "_", "-", "")
        }
        return sheets.assign(key_row=sheets["student_id"].str.lower().isin(spellings) * 1, later_sitting=0)

    def unused(self, numbers: Sequence[int] = ()) -> dict[str, Column]:
        """The columns that hold no field, and are not among `numbers`."""
        return self.table.unused([*numbers, *(column.number for column in self.fields.columns.values())])

    def ignored(self, numbers: Sequence[int] = ()) -> list[str]:
        """Warnings of the columns, or in fixed width of the characters, that are not read."""
        if not self.layout.is_fixed_width:
            return self.table.column_warnings(self.unused(numbers).values(), "Give [layout.columns] the place")
        (lines,) = self.table.columns.values()
        if not (spans := unread_spans(lines, self.layout.columns.values())):
            return []
        return [
            f"{self.table.header_place}: the characters at {listed(spans)} were ignored. "
            "Give [layout.columns] the place of any that should be read."
        ]


def open_extracts(file: InputFile, layouts: Sequence[Layout]) -> list[Extract]:
    """One for each table in the file. It has the first layout whose `files` fits its name, or else the default."""
    bare = PurePosixPath(file.name).name
    name = bare.lower()
    fitting = (
        layout
        for layout in layouts
        if any(fnmatchcase(own, layout.files.lower()) for own in (name, name.removesuffix(".gz")))
    )
    layout = next(fitting, Layout())
    if layout.is_fixed_width and not is_text(file):
        raise InputError(f"{file.name}: its layout is fixed width, but it is not text. Narrow files under [layout].")
    marker = layout.columns.get("student_id", Source(header="student_id")).header
    time = layout.columns.get("time", Source(header="time")).header
    lines = int(not layout.is_fixed_width) if layout.header_lines is None else layout.header_lines
    heading = Heading(marker, lines, layout.worksheet, time and plain_name(time), _REMEDY)
    ends = [source.start + source.length - 1 for source in layout.columns.values() if source.start and source.length]
    tables = read_tables(file, heading, max(ends) if layout.is_fixed_width else 0)
    return [
        Extract(table, _find_fields(table, layout, PurePosixPath(bare.removesuffix(".gz")).stem), layout)
        for table in tables
    ]


def find_column(table: Table, source: Source) -> Column | None:
    """The whole column in which `source` lies."""
    if source.header is not None:
        return table.columns.get(plain_name(source.header))
    return next((column for column in table.columns.values() if column.number == (source.column or 1)), None)


def missing_column(table: Table, field: str, source: Source) -> str:
    place = f"column {quoted(source.header) if source.header is not None else source.column}"
    return f"{table.header_place}: there is no {place}, which the layout gives for {field}. Correct [layout.columns]."


def _find_fields(table: Table, layout: Layout, file_stem: str) -> Table:
    declared: dict[str, Source] = {str(name): source for name, source in layout.columns.items()}
    taken = {plain_name(source.header) for source in declared.values() if source.header}
    present = {*declared, *(name for name in table.columns if name not in taken)}
    names = [*SHEET_FIELDS, "item_id"]
    if "item_id" in present and "answer" in present and ("final" not in present or "answer" in declared):
        names += EVENT_FIELDS
    elif "item_id" in present:
        earlier = "erased" if "erased" in declared or "initial" not in present else "initial"
        names += ["final", earlier, *(name for name in MARK_FIELDS if name in declared)]
    if "item_id" in present:
        names.append("attempt")
    sources = {name: declared.get(name, Source(header=name)) for name in names if name in present}
    if "answer" in sources and sources.keys() & {"time", "event"}:
        sources.setdefault("mode", Source(value="online"))

    columns = {}
    problems = table.header_problems(
        ["student_id"] * ("student_id" not in declared),
        [plain_name(source.header or "") for source in sources.values()],
    )
    for name, source in sources.items():
        if source.value is not None:
            text = pa.array([source.value.replace("{file}", file_stem)])
            columns[name] = Column(name, 0, text, np.zeros(len(table.lines), np.int32))
        elif column := find_column(table, source):
            columns[name] = column.part(source.start, source.length) if source.start and source.length else column
        else:
            problems.append(missing_column(table, name, source))
    if problems:
        raise InputError(*problems)
    return replace(table, columns=columns, repeated=set())
