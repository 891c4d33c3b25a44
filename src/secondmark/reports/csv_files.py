"""A table as CSV."""

from io import BytesIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from secondmark.schemas.layouts import FORMULA_START
from secondmark.schemas.stages import Files, StoredTables

_FORMULA_STARTS = pa.array([start.encode() for start in FORMULA_START], pa.large_binary())


def as_csv(table: pd.DataFrame | pa.Table, header: bool = True) -> bytes:
    """UTF-8, with an apostrophe before any text that a spreadsheet would run as a formula."""
    plain = table if isinstance(table, pa.Table) else pa.Table.from_pandas(table, preserve_index=False)
    guarded, buffer = pa.table([_guarded(column) for column in plain.columns], plain.column_names), BytesIO()
    pyarrow.csv.write_csv(guarded, buffer, pyarrow.csv.WriteOptions(include_header=header, quoting_header="none"))
    return buffer.getvalue()


def csv_files(tables: StoredTables, without: str = "") -> Files:
    for name in (name for name in tables if name != without):
        yield f"tables/{name}.csv", (as_csv(part, not number) for number, part in enumerate(tables.slices(name)))


def _guarded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_large_string(column.type) and not pa.types.is_string(column.type):
        return column
    is_formula = pc.is_in(pc.binary_slice(column.cast(pa.large_binary()), 0, 1), _FORMULA_STARTS)
    if not pc.any(is_formula).as_py():
        return column
    return pc.if_else(is_formula, pc.utf8_replace_slice(column, 0, 0, "'"), column)
