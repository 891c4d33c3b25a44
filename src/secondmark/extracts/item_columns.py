"""Where a row that holds a whole sheet has one field of each item: in columns, or in a string."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from secondmark.errors import InputError
from secondmark.extracts.extract import find_column, missing_column
from secondmark.extracts.forms import Item
from secondmark.extracts.table import Column, Table
from secondmark.schemas.input_settings import Source
from secondmark.schemas.spelling import fill_pattern, is_pattern, plain_name

# How far past the key's last item a string is searched for marks that should not be there.
_SURPLUS = 200


class ItemColumns(Protocol):
    def slot(self, item: Item) -> str | int:
        """The same for items, of any forms, that lie in the same place."""

    def has(self, item: Item) -> bool: ...

    def get(self, item: Item) -> Column:
        """For an item that it has."""

    def numbers(self, items: list[Item]) -> list[int]:
        """The file's columns that hold these items."""


def item_columns(table: Table, field: str, source: Source, last_position: int) -> ItemColumns:
    if source.header and is_pattern(source.header):
        return ByHeader(table, source)
    if source.column and source.step and not source.start:
        return ByNumber({column.number: column for column in table.columns.values()}, source.column, source.step)
    if source.value is None and (column := find_column(table, source)):
        return InString(column, source, last_position + _SURPLUS)
    raise InputError(missing_column(table, field, source))


@dataclass(frozen=True)
class ByHeader:
    table: Table
    source: Source

    def slot(self, item: Item) -> str:
        return plain_name(fill_pattern(self.source.header or "", item.name, item.position))

    def has(self, item: Item) -> bool:
        return self.slot(item) in self.table.columns

    def get(self, item: Item) -> Column:
        column, start, length = self.table.columns[self.slot(item)], self.source.start, self.source.length
        return column.part(start, length) if start and length else column

    def numbers(self, items: list[Item]) -> list[int]:
        return [self.table.columns[self.slot(item)].number for item in items if self.has(item)]


@dataclass(frozen=True)
class ByNumber:
    columns: dict[int, Column]
    first: int
    step: int

    def slot(self, item: Item) -> int:
        return self.first + (item.position - 1) * self.step

    def has(self, item: Item) -> bool:
        return self.slot(item) in self.columns

    def get(self, item: Item) -> Column:
        return self.columns[self.slot(item)]

    def numbers(self, items: list[Item]) -> list[int]:
        return [self.slot(item) for item in items if item.position]


class InString:
    """A character an item. A string that stops early has lost its trailing blanks."""

    def __init__(self, column: Column, source: Source, most_items: int) -> None:
        step, self._column = source.step or 1, column
        strings = column.cut(source.start or 1, min(source.length or most_items * step, most_items * step), step)
        width = max(pc.max(pc.utf8_length(strings)).as_py() or 0, 1)
        joined = "".join(pc.utf8_rpad(strings, width, " ").to_pylist())
        characters = np.frombuffer(joined.encode("cp1252", "replace"), np.uint8).reshape(-1, width)
        self._characters = np.ascontiguousarray(characters.T)
        self._declared = -(-source.length // step) if source.length else None
        self.length = len(self._characters)

    def slot(self, item: Item) -> int:
        return item.position

    def has(self, item: Item) -> bool:
        return item.position <= (self._declared or item.position)

    def numbers(self, items: list[Item]) -> list[int]:
        return [self._column.number]

    def get(self, item: Item) -> Column:
        if item.position > self.length:
            return replace(self._column, raw=pa.array([""]), codes=np.zeros_like(self._column.codes))
        codes, distinct = pd.factorize(self._characters[item.position - 1])
        texts = pa.array(list(distinct.tobytes().decode("cp1252", "replace")), pa.string())
        return replace(self._column, raw=texts, codes=codes.astype(np.uint8)[self._column.codes])
