"""Delimited text as a table of strings that knows each row's line."""

import csv
import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4.dammit import UnicodeDammit
from numpy.typing import DTypeLike, NDArray

from secondmark.errors import InputError, counted, listed
from secondmark.schemas.layouts import FORMULA_START, MOST_COLUMNS, plain_name
from secondmark.schemas.manifest import InputFile

_DELIMITERS = ",;\t|"
_HEADER_LINES, _HEADER_CHARACTERS = 50, 2**20
_LINE_BREAK = r"\r\n|\r|\n"


@dataclass(frozen=True)
class Column:
    """Each distinct text once, without padding, and each row's index into them."""

    header: str
    values: pa.Array
    codes: NDArray[np.int32]

    def text(self) -> pd.Series:
        """Null where the cell is empty."""
        return _series(pc.if_else(pc.equal(self.values, ""), None, self.values).take(self.codes))

    def recode(self, convert: Callable[[str], Any], dtype: DTypeLike) -> NDArray[Any]:
        return np.array([convert(value) for value in self.values.to_pylist()], dtype)[self.codes]


@dataclass(frozen=True)
class TextTable:
    """`columns` is keyed by `plain_name`. Rows with the wrong number of fields appear only in `malformed_lines`."""

    name: str
    header_line: int
    columns: dict[str, Column]
    repeated: set[str]
    lines: NDArray[np.int64]
    malformed_lines: NDArray[np.int64]

    @property
    def header_place(self) -> str:
        return f"{self.name} line {self.header_line}"

    def take(self, rows: NDArray[Any]) -> "TextTable":
        columns = {name: replace(column, codes=column.codes[rows]) for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def texts(self, names: Iterable[str]) -> pd.DataFrame:
        """These columns as text, null if the file lacks them, with each row's place."""
        absent = _series(pa.nulls(len(self.lines), pa.large_string()))
        columns = {name: self.columns[name].text() if name in self.columns else absent for name in names}
        file = _series(pa.repeat(pa.scalar(self.name, pa.large_string()), len(self.lines)))
        return pd.DataFrame({**columns, "source_file": file, "source_line": self.lines})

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


def as_numbers(text: pd.Series) -> pd.Series:
    """NaN for anything but a finite number. Python's float is exact, so what a run wrote comes back to the last bit."""
    plain = text.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
    return plain.where(np.isfinite(pd.to_numeric(plain, errors="coerce"))).map(float).astype(float)


def unguarded(text: pd.Series) -> pd.Series:
    """Without the apostrophe that a run's CSV tables put before what looks like a formula."""
    return text.str.replace(f"^'({FORMULA_START})", r"\1", regex=True)


def read_table(file: InputFile, marker: str) -> TextTable:
    """Read a file whose header is the first line that has a column named `marker`."""
    text = decode(file)
    header_line, delimiter, header, start = _find_header(file.name, text, marker)
    body = text[start:].rstrip("\x1a").encode()
    del text
    try:
        table, invalid = _parse(body, delimiter, len(header))
    except pa.ArrowInvalid:
        raise InputError(
            f"{file.name}: a row is longer than a megabyte, or a quotation mark is never closed. Correct the file."
        ) from None

    raw = [column.combine_chunks() for column in table.unify_dictionaries().columns]
    lines, invalid_lines = _count_lines(file.name, raw, invalid, delimiter, header_line + 1, b'"' in body)
    columns = [
        Column(name.strip(), _tidied(column.dictionary), column.indices.to_numpy())
        for name, column in zip(header, raw, strict=True)
    ]
    filled = _filled_rows(columns)
    malformed = invalid_lines[[bool(row.text.strip(f'{delimiter}" \t')) for row in invalid]]
    if not filled.any() and not len(malformed):
        raise InputError(f"{file.name}: there are no rows below the header. Export the file again.")
    names = pd.Index([plain_name(name) for name in header])
    by_name = {name: column for name, column in zip(names, columns, strict=True) if name}
    result = TextTable(file.name, header_line, by_name, set(names[names.duplicated()]), lines, malformed)
    return result if filled.all() else result.take(filled)


def decode(file: InputFile) -> str:
    content = Path(file.path).read_bytes()
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise InputError(f"{file.name}: the file changed while it was being read. Run again once it is complete.")
    return UnicodeDammit(content or b"\n", user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""


def _find_header(name: str, text: str, marker: str) -> tuple[int, str, list[str], int]:
    lines = re.finditer(rf"([^\r\n]*)(?:{_LINE_BREAK}|$)", text[:_HEADER_CHARACTERS])
    for number, line in enumerate(islice(lines, _HEADER_LINES), start=1):
        for delimiter in _DELIMITERS:
            try:
                header = next(csv.reader([line[1]], delimiter=delimiter, skipinitialspace=True), [])
            except csv.Error:
                continue
            if len(header) > 1 and marker in map(plain_name, header):
                if len(header) > MOST_COLUMNS:
                    raise InputError(
                        f"{name} line {number}: more than {MOST_COLUMNS:,} columns. Split the file by test."
                    )
                return number, delimiter, header, line.end()
    raise InputError(
        f"{name}: no header with a column {marker} in the first {_HEADER_LINES} lines. "
        "Save the file as CSV, with commas, semicolons or tabs, and name its columns in the first row."
    )


def _parse(body: bytes, delimiter: str, width: int) -> tuple[pa.Table, list[Any]]:
    """The rows that have `width` fields, empty lines among them, and the rows that do not."""
    invalid: list[Any] = []

    def set_aside(row: Any) -> str:
        invalid.append(row)
        return "skip"

    names = [str(number) for number in range(width)]
    table = pyarrow.csv.read_csv(
        pa.py_buffer(body or b"\n"),
        # Arrow numbers the invalid rows only when it reads on one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**21),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))),
    )
    return table, invalid


def _count_lines(
    name: str, columns: list[pa.DictionaryArray], invalid: list[Any], delimiter: str, first: int, has_quotes: bool
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The line on which each valid and each invalid row starts. Quoted text may span lines, but not whole rows."""
    valid = np.ones(len(columns[0]) + len(invalid), bool)
    valid[[row.number - 1 for row in invalid]] = False
    breaks, swallows_rows = np.zeros(len(valid), np.int64), np.zeros(len(valid), bool)
    breaks[~valid] = [len(re.findall(_LINE_BREAK, row.text)) for row in invalid]
    swallows_rows[~valid] = breaks[~valid] > 0
    for column in columns if has_quotes else []:
        if (spans := pc.count_substring_regex(column.dictionary, _LINE_BREAK).to_numpy()).any():
            fields, codes = pc.count_substring(column.dictionary, delimiter).to_numpy() + 1, column.indices.to_numpy()
            breaks[valid] += spans[codes]
            swallows_rows[valid] |= ((spans > 0) & (fields >= len(columns)))[codes]
    lines = first + np.arange(len(valid)) + breaks.cumsum() - breaks
    if swallows_rows.any():
        raise InputError(
            f"{name} line {lines[swallows_rows][0]}: a quotation mark opens here and runs over the next rows. "
            "Close it or remove it."
        )
    return lines[valid], lines[~valid]


def _tidied(texts: pa.Array) -> pa.Array:
    """Texts that look alike become equal, so that padding or a no-break space does not split a class in two."""
    spaced = pc.replace_substring_regex(texts, r"[\s\p{Z}\x00]+", " ")
    return pc.utf8_normalize(pc.utf8_trim(spaced, " "), "NFC")


def _filled_rows(columns: list[Column]) -> NDArray[np.bool_]:
    filled = np.zeros(len(columns[0].codes), bool)
    for column in columns:
        if not filled.all():
            filled |= pc.not_equal(column.values, "").to_numpy(zero_copy_only=False)[column.codes]
    return filled


def _series(texts: pa.Array) -> pd.Series:
    return pd.Series(texts, dtype="str")
