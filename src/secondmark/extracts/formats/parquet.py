"""Parquet. A row's line is its number, from 1."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from secondmark.errors import InputError
from secondmark.extracts.formats.packing import require_room
from secondmark.extracts.table import Table, require_width
from secondmark.schemas.layouts import KEY_SEPARATOR, NESTED

# A cell is held as an index into its column's texts.
_CELL_BYTES = 4


def read_parquet(name: str, content: bytes) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        about, header = file.metadata, file.schema_arrow.names
        require_width(name, len(header))
        stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        require_room(name, len(content), max(stored, about.num_rows * len(header) * _CELL_BYTES))
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=range(about.num_columns)).read()
        cells = [_as_text(column) for column in table.unify_dictionaries().columns]
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        raise InputError(f"{name}: the file is cut short, damaged or not Parquet. Get it again.") from None
    return Table.of(name, 0, header, cells, np.arange(1, len(table) + 1))


def _as_text(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """Null and NaN become empty, and a whole number loses its decimals."""
    if pa.types.is_null(column.type):
        return pa.repeat("", len(column)).dictionary_encode()
    if pa.types.is_nested(column.type):
        column = _flattened(column)
    pooled = column.dictionary_encode().combine_chunks()
    values = pooled.dictionary
    texts = values.cast(pa.large_string())
    if pa.types.is_floating(values.type):
        is_whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
        whole = values.cast(pa.int64(), safe=False).cast(pa.large_string())
        texts = pc.if_else(pc.is_nan(values), None, pc.if_else(is_whole, whole, texts))
    with_empty = pa.concat_arrays([texts.fill_null(""), pa.array([""], pa.large_string())])
    return pa.DictionaryArray.from_arrays(pooled.indices.cast(pa.int32()).fill_null(len(texts)), with_empty)


def _flattened(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A list of marks is written as in A|C. Anything deeper becomes NESTED, so that it cannot pass for empty."""
    try:
        return pc.binary_join(column.cast(pa.list_(pa.string())), KEY_SEPARATOR)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid, pa.ArrowTypeError):
        return pc.if_else(column.is_valid(), NESTED, "")
