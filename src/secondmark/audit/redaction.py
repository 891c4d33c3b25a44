"""The parts of an extract's rows that may give keys away. Vendors often put the key, or each answer's score, there."""

import re
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from secondmark.extracts.extract import Extract
from secondmark.extracts.forms import Forms
from secondmark.extracts.item_columns import item_columns
from secondmark.extracts.table import Table
from secondmark.extracts.wide import mark_sources
from secondmark.phrases import quoted

_SCORING_HEADER = re.compile("key|correct|right|solution|scor|point", re.IGNORECASE)


def redact(extract: Extract, rows: Table, key: pd.DataFrame) -> tuple[Table, list[str]]:
    """Some `rows` of the extract, and a name for each part of them that was emptied.

    Whatever the run read stays. Of the rest, a column stays if it has a header that does not speak of scoring.
    """
    if extract.layout.is_fixed_width:
        return _only_declared_spans(extract, rows)
    read = _columns_read(extract, rows, key)
    columns = dict(rows.columns)
    emptied = []
    for name, column in rows.columns.items():
        is_suspect = not column.header or _SCORING_HEADER.search(column.header)
        if is_suspect and column.number not in read and any(column.values.to_pylist()):
            columns[name] = replace(column, raw=pa.array([""] * len(column.raw)))
            emptied.append(f"column {quoted(column.header) if column.header else column.number}")
    return replace(rows, columns=columns), emptied


def _columns_read(extract: Extract, rows: Table, key: pd.DataFrame) -> set[int]:
    numbers = {column.number for column in extract.fields.columns.values()}
    if extract.rows == "sheets":
        forms = Forms(key)
        # An item has its position only within a form that some sheet asks for.
        forms.of(extract.sheets())
        items = [*forms.keyed_items(), *(item for form_items in forms.items for item in form_items)]
        for field, source in mark_sources(extract.layout).items():
            numbers.update(item_columns(rows, field, source, len(items)).numbers(items))
    return numbers


def _only_declared_spans(extract: Extract, rows: Table) -> tuple[Table, list[str]]:
    """A fixed-width line is one column, and its other positions become blanks."""
    declared = {position for source in extract.layout.columns.values() for position in source.line_positions}
    ((name, column),) = rows.columns.items()
    lines = column.raw.to_pylist()
    kept = ["".join(sign if place in declared else " " for place, sign in enumerate(line, start=1)) for line in lines]
    emptied = [] if kept == lines else ["the positions that the layout does not declare"]
    return replace(rows, columns={name: replace(column, raw=pa.array(kept))}), emptied
