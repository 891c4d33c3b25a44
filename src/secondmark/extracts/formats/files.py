"""Open an input file by the ending of its name."""

import hashlib
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from secondmark.errors import InputError, changed_while_read
from secondmark.extracts.formats.delimited import read_delimited
from secondmark.extracts.formats.fixed_width import read_fixed_width
from secondmark.extracts.formats.heading import Heading
from secondmark.extracts.formats.packing import gunzip
from secondmark.extracts.formats.parquet import read_parquet
from secondmark.extracts.formats.text import as_utf8
from secondmark.extracts.formats.workbooks import read_workbook
from secondmark.extracts.table import Table
from secondmark.phrases import listed
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.spelling import plain_name

_PARQUET, _WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xls")


def is_text(file: InputFile) -> bool:
    return _suffix(file) not in _PARQUET + _WORKBOOKS


def read_tables(file: InputFile, heading: Heading, fixed_width: int = 0) -> list[Table]:
    """One, unless a workbook has several. With `fixed_width`, the last position to read, text is not split."""
    if not is_text(file):
        content = read_bytes(file)
        is_parquet = _suffix(file) in _PARQUET
        tables = [read_parquet(file.name, content)] if is_parquet else read_workbook(file.name, content, heading)
    elif fixed_width:
        tables = [read_fixed_width(file.name, as_utf8(file.name, read_bytes(file)), heading.lines or 0, fixed_width)]
    else:
        tables = [read_delimited(file.name, as_utf8(file.name, read_bytes(file)), heading)]
    tables = [_without_repeated_headers(table, plain_name(heading.marker or "")) for table in tables]
    if not any(len(table.lines) + len(table.malformed_lines) for table in tables):
        raise InputError(f"{file.name}: there are no rows below the header. Export the file again.")
    return tables


def read_table(file: InputFile, marker: str, remedy: str = Heading.remedy) -> Table:
    """Read a file that holds one table, whose header has a column named `marker`."""
    first, *others = tables = read_tables(file, Heading(marker, remedy=remedy))
    if others:
        names = listed(table.name for table in tables)
        raise InputError(f"{file.name}: several worksheets could be meant: {names}. Join them, or keep only one.")
    if problems := first.header_problems([plain_name(marker)]):
        raise InputError(*problems)
    return first


def _suffix(file: InputFile) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def read_bytes(file: InputFile) -> bytes:
    content = file.content()
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise changed_while_read(file.name)
    return gunzip(file.name, content) if file.name.lower().endswith(".gz") else content


def _without_repeated_headers(table: Table, marker: str) -> Table:
    """Files that were joined end to end have them. One in another order stays, and is refused as a row."""
    if marker not in table.columns or pc.index(table.columns[marker].values, table.columns[marker].header).as_py() < 0:
        return table
    same = [
        pc.equal(column.values, column.header).to_numpy(zero_copy_only=False)[column.codes]
        for column in table.columns.values()
    ]
    return table.without(np.flatnonzero(np.all(same, axis=0)))
