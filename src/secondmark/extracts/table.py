"""A file of any format as columns of text, each row with its line."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from secondmark.errors import InputError
from secondmark.phrases import counted, listed
from secondmark.schemas.layouts import FORMULA_START
from secondmark.schemas.limits import MOST_COLUMNS
from secondmark.schemas.spelling import plain_name, tally
from secondmark.schemas.stages import Codes

_INVISIBLE = r"[\x{ad}\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}]"


@dataclass(frozen=True)
class Column:
    """Texts as they are written, and each row's index into them. Most columns hold few distinct ones."""

    header: str
    number: int
    """From 1, in the file."""
    raw: pa.Array
    codes: Codes
    padding: int = 0
    """The spaces before the header, if the file is padded so throughout. They are no part of a cell."""

    @classmethod
    def of(cls, header: str, number: int, cells: pa.Array) -> "Column":
        padding = len(header) - len(header.lstrip(" "))
        if pa.types.is_dictionary(cells.type):
            return cls(header.strip(), number, cells.dictionary, cells.indices.to_numpy(), padding)
        return cls(header.strip(), number, cells, np.arange(len(cells), dtype=np.int32), padding)

    @cached_property
    def values(self) -> pa.Array:
        """Texts that look alike become equal, so that padding or a no-break space does not split a class in two."""
        texts = self.raw
        if pc.any(pc.match_substring_regex(texts, r"[^ -~]|  ")).as_py():
            visible = pc.replace_substring_regex(texts, _INVISIBLE, "")
            texts = pc.utf8_normalize(pc.replace_substring_regex(visible, r"[\s\p{Z}\x00]+", " "), "NFC")
        return pc.utf8_trim(texts, " ")

    @property
    def title(self) -> str:
        return self.header or f"column {self.number}"

    @property
    def is_empty(self) -> bool:
        return not pc.any(pc.not_equal(self.values, "")).as_py()

    @cached_property
    def _is_ascii(self) -> bool:
        return bool(pc.all(pc.string_is_ascii(self.raw)).as_py())

    def text(self) -> pd.Series:
        """Null where the cell is empty."""
        return pd.Series(pc.if_else(pc.equal(self.values, ""), None, self.values).take(self.codes), dtype="str")

    def recode(self, convert: Callable[[str], Any], dtype: DTypeLike) -> NDArray[Any]:
        return np.array([convert(value) for value in self.values.to_pylist()], dtype)[self.codes]

    def count_marks(self) -> Counter[str]:
        return tally(self.values.to_pylist(), np.bincount(self.codes, minlength=len(self.raw)))

    def take(self, rows: NDArray[Any]) -> "Column":
        """Texts that none of the rows has are dropped."""
        codes = self.codes[rows]
        used = np.zeros(len(self.raw), bool)
        used[codes] = True
        return replace(self, raw=self.raw.filter(used), codes=(used.cumsum(dtype=np.int32) - 1)[codes])

    def cut(self, start: int, length: int, step: int = 1) -> pa.Array:
        """The characters of each raw text from `start`, which counts from 1."""
        first = self.padding + start - 1
        if self._is_ascii:
            return pc.binary_slice(self.raw.cast(pa.large_binary()), first, first + length, step).cast(
                pa.large_string()
            )
        return pc.utf8_slice_codeunits(self.raw, first, first + length, step)

    def part(self, start: int, length: int) -> "Column":
        texts = self.cut(start, length).dictionary_encode()
        return Column(self.header, self.number, texts.dictionary, texts.indices.to_numpy()[self.codes])


@dataclass(frozen=True)
class Table:
    """`columns` is keyed by `plain_name`, or by number where the header is empty or repeats an earlier one."""

    name: str
    header_line: int
    columns: dict[str, Column]
    repeated: set[str]
    lines: NDArray[np.int64]
    malformed_lines: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    """Rows that could not be split into the columns. They appear nowhere else."""
    joined: dict[str, int] = field(default_factory=dict)
    """If it was joined from several files, the number of rows from each. `name` is then the first."""
    unread_worksheets: tuple[str, ...] = ()
    """Those of its workbook that are hidden, or hold something but not the header. Only the first table has them."""

    @classmethod
    def of(
        cls, name: str, header_line: int, header: Sequence[str], cells: Sequence[pa.Array], lines: NDArray[np.int64]
    ) -> "Table":
        """Without empty rows."""
        columns: dict[str, Column] = {}
        repeated = set()
        for number, (title, texts) in enumerate(zip(header, cells, strict=True), start=1):
            if (plain := plain_name(title)) in columns:
                repeated.add(plain)
            columns[f"#{number}" if not plain or plain in columns else plain] = Column.of(title, number, texts)
        if not all(map(_is_padded_like_its_header, columns.values())):
            columns = {name: replace(column, padding=0) for name, column in columns.items()}
        empty = np.arange(len(lines))
        for column in columns.values():
            if len(empty):
                remaining = column if len(empty) == len(lines) else column.take(empty)
                empty = empty[pc.equal(remaining.values, "").to_numpy(zero_copy_only=False)[remaining.codes]]
        return cls(name, header_line, columns, repeated, lines).without(empty)

    @property
    def header_place(self) -> str:
        place = f"{self.name} line {self.header_line}" if self.header_line else self.name
        return f"{place}, and {counted(len(self.joined) - 1, 'file')} like it" if self.joined else place

    @property
    def files(self) -> pd.Categorical:
        """Each row's."""
        rows = self.joined or {self.name: len(self.lines)}
        return pd.Categorical.from_codes(np.arange(len(rows), dtype=np.int32).repeat(list(rows.values())), list(rows))

    def place(self, row: int) -> str:
        return f"{self.files[row]} line {self.lines[row]}"

    def take(self, rows: NDArray[Any]) -> "Table":
        """`rows` are in order."""
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        joined = dict(self.files[rows].value_counts()) if self.joined else {}
        return replace(self, columns=columns, lines=self.lines[rows], joined=joined)

    def without(self, rows: Codes) -> "Table":
        return self.take(np.delete(np.arange(len(self.lines)), rows)) if len(rows) else self

    def texts(self, names: Iterable[str]) -> pd.DataFrame:
        """These columns as text, null if the file lacks them, with each row's place."""
        absent = pd.Series(pa.nulls(len(self.lines), pa.large_string()), dtype="str")
        columns = {name: self.columns[name].text() if name in self.columns else absent for name in names}
        return pd.DataFrame({**columns, "source_file": pd.Series(self.files).astype("str"), "source_line": self.lines})

    def unused(self, numbers: Iterable[int]) -> dict[str, Column]:
        """The columns without one of these numbers, unless they have neither a header nor any text."""
        used = set(numbers)
        others = {name: column for name, column in self.columns.items() if column.number not in used}
        return {name: column for name, column in others.items() if column.header or not column.is_empty}

    def ignored(self, used: Iterable[Column]) -> list[str]:
        """Warnings of all that the file holds beside the `used` columns."""
        unused = self.unused(column.number for column in used)
        return self.worksheet_warnings() + self.column_warnings(unused.values(), "Correct the header")

    def column_warnings(self, unused: Collection[Column], remedy: str) -> list[str]:
        if not unused:
            return []
        return [
            f"{self.header_place}: {counted(len(unused), 'column was', 'columns were')} ignored: "
            f"{listed(column.title for column in unused)}. {remedy} of any that should be read."
        ]

    def worksheet_warnings(self) -> list[str]:
        if not self.unread_worksheets:
            return []
        return [
            f"{self.name}: worksheets that are hidden or lack the header were ignored: "
            f"{listed(self.unread_worksheets)}. If one should be read, show it and give it the header."
        ]

    def header_problems(self, required: Iterable[str], optional: Iterable[str] = ()) -> list[str]:
        required = list(required)
        problems = []
        if missing := [name for name in required if name not in self.columns]:
            found = listed(column.header for column in self.columns.values())
            problems.append(f"{self.header_place}: no column {listed(missing)} among {found}. Add or rename it.")
        if repeated := sorted(self.repeated.intersection([*required, *optional])):
            problems.append(f"{self.header_place}: more than one column is named {listed(repeated)}. Keep one.")
        return problems

    def require_whole(self, required: Iterable[str], optional: Iterable[str]) -> None:
        """Refuse a file, such as a key, from which no row can be spared."""
        problems = self.header_problems(required, optional)
        if len(self.malformed_lines):
            problems.append(
                f"{self.name} line {self.malformed_lines[0]}: the row has more or fewer fields than the header "
                f"({counted(len(self.malformed_lines), 'such row')}). Give every row the same columns."
            )
        if problems:
            raise InputError(*problems)


def _is_padded_like_its_header(column: Column) -> bool:
    if not column.padding:
        return True
    return bool(pc.all(pc.or_(pc.starts_with(column.raw, " " * column.padding), pc.equal(column.raw, ""))).as_py())


def require_width(place: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{place}: more than {MOST_COLUMNS:,} columns. Split the file by test.")


def as_numbers(text: pd.Series) -> pd.Series:
    """NaN for anything but a finite number. Python's float is exact, so what a run wrote comes back to the last bit."""
    plain = text.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
    return plain.where(np.isfinite(pd.to_numeric(plain, errors="coerce"))).map(float).astype(float)


def unguarded(text: pd.Series) -> pd.Series:
    """Without the apostrophe that a run's CSV tables put before what looks like a formula."""
    return text.str.replace(f"^'([{re.escape(FORMULA_START)}])", r"\1", regex=True)
