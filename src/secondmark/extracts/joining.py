"""Join small extracts that have the same columns, so that a file for each school costs little more than one file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from secondmark.extracts.extract import Extract
from secondmark.extracts.table import Column, Table
from secondmark.schemas.layouts import FORM_IDS

_ENOUGH_CELLS = 5 * 10**6


def join_small(extracts: Iterable[Extract]) -> Iterator[Extract]:
    waiting: list[Extract] = []
    cells, last_shape = 0, None
    for extract in extracts:
        own, shape = len(extract.table.lines) * len(extract.table.columns), _shape(extract)
        if waiting and (cells + own > _ENOUGH_CELLS or shape != last_shape):
            yield _joined(waiting)
            waiting, cells = [], 0
        waiting.append(extract)
        cells, last_shape = cells + own, shape
    if waiting:
        yield _joined(waiting)


def _shape(extract: Extract) -> tuple[object, ...]:
    """All that decides how a file is read. Whether it names any test or form does too."""
    headers = [(column.header, column.padding) for column in extract.table.columns.values()]
    named = [any(column.values.to_pylist()) for name, column in extract.fields.columns.items() if name in FORM_IDS]
    return extract.layout, headers, named


def _joined(extracts: list[Extract]) -> Extract:
    if len(extracts) == 1:
        return extracts[0]
    return Extract(
        _table([own.table for own in extracts]), _table([own.fields for own in extracts]), extracts[0].layout
    )


def _table(tables: list[Table]) -> Table:
    return replace(
        tables[0],
        columns={name: _column([table.columns[name] for table in tables]) for name in tables[0].columns},
        lines=np.concatenate([table.lines for table in tables]),
        joined={table.name: len(table.lines) for table in tables},
    )


def _column(columns: list[Column]) -> Column:
    texts = pa.concat_arrays([column.raw.cast(pa.large_string()) for column in columns]).dictionary_encode()
    starts = np.cumsum([0, *(len(column.raw) for column in columns)])
    codes = np.concatenate([column.codes + start for column, start in zip(columns, starts, strict=False)])
    return replace(columns[0], raw=texts.dictionary, codes=texts.indices.to_numpy()[codes])
