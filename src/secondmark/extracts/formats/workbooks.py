"""Excel workbooks. A row's line is its number on the worksheet."""

import re
import zipfile
import zlib
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from secondmark.errors import InputError
from secondmark.extracts.formats.heading import SEARCHED_ROWS, Heading
from secondmark.extracts.formats.packing import require_room
from secondmark.extracts.table import Table
from secondmark.phrases import listed, printable, quoted
from secondmark.schemas.limits import MOST_WORKSHEET_CELLS
from secondmark.schemas.spelling import plain_name


def read_workbook(name: str, content: bytes, heading: Heading) -> list[Table]:
    """A table for each worksheet that has the header. If there are several, each is named as in book.xlsx[Sheet2]."""
    try:
        if zipfile.is_zipfile(BytesIO(content)):
            _measure(name, content)
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        titles = _titles(name, book, heading.worksheet)
        hidden = [sheet.name for sheet in _worksheets(book) if sheet.name not in titles]
        tables, headerless = {}, []
        for title in titles:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            if table := _as_table(name, sheet, heading):
                tables[title] = table
            elif sheet.height:
                headerless.append(title)
    except (CalamineError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{name}: the file is cut short, damaged, protected by a password or not a workbook. Save it again."
        ) from None
    if not tables:
        raise heading.not_found(name)
    tables = {title: table for title, table in tables.items() if len(table.lines)}
    named = list(tables.values())
    if len(tables) > 1:
        # A title is blanked out of logs up to the first closing bracket.
        named = [replace(tables[title], name=f"{name}[{printable(title).replace(']', ')')}]") for title in tables]
    if named and heading.worksheet is None:
        named[0] = replace(named[0], unread_worksheets=(*headerless, *hidden))
    return named


def _measure(name: str, content: bytes) -> None:
    """One stray cell far from the rest would make the reader fill in every cell between."""
    with zipfile.ZipFile(BytesIO(content)) as archive:
        require_room(name, len(content), sum(part.file_size for part in archive.infolist()))
        for part in archive.infolist():
            with archive.open(part) as file:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', file.read(4096))
            columns = sum(26**place * (letter - 64) for place, letter in enumerate(corner[1][::-1])) if corner else 0
            if corner and columns * int(corner[2]) > MOST_WORKSHEET_CELLS:
                raise InputError(
                    f"{name}: a worksheet reaches to cell {(corner[1] + corner[2]).decode()}, which makes more than "
                    f"{MOST_WORKSHEET_CELLS:,} cells. Delete the unused rows and columns, or save it as CSV."
                )


def _worksheets(book: CalamineWorkbook) -> list[Any]:
    return [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]


def _titles(name: str, book: CalamineWorkbook, chosen: str | None) -> list[str]:
    sheets = _worksheets(book)
    if chosen is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if titles := [sheet.name for sheet in sheets if plain_name(sheet.name) == plain_name(chosen)]:
        return titles
    raise InputError(
        f"{name}: no worksheet {quoted(chosen)} among {listed(book.sheet_names)}. Correct worksheet under [layout]."
    )


def _as_table(name: str, sheet: CalamineSheet, heading: Heading) -> Table | None:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    if not (found := heading.find([list(map(_as_text, row)) for row in rows[:SEARCHED_ROWS]])):
        return None
    header_line, header = found
    cells = []
    for values in np.array(rows, object)[header_line:].T:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        texts = pa.array(list(map(_as_text, distinct)), pa.large_string())
        cells.append(pa.DictionaryArray.from_arrays(codes.astype(np.int32), texts))
    return Table.of(name, header_line, header, cells, np.arange(header_line, len(rows)) + 1)


def _as_text(value: Any) -> str:
    if isinstance(value, CellError):
        return value.value
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
