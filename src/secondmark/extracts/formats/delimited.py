"""Delimited text."""

import csv
import re
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from secondmark.errors import InputError
from secondmark.extracts.formats.heading import SEARCHED_ROWS, Heading
from secondmark.extracts.formats.text import LINE_BREAK, cut_short, line_at
from secondmark.extracts.table import Table, require_width
from secondmark.schemas.limits import MOST_LINE_BYTES
from secondmark.schemas.spelling import plain_name

_DELIMITERS = ",;\t|"
_POOLED = pa.dictionary(pa.int32(), pa.string())


def read_delimited(name: str, text: bytes, heading: Heading) -> Table:
    header_line, delimiter, header, start = _find_header(name, text, heading)
    require_width(f"{name} line {header_line}", len(header))
    pooled = [plain_name(title) != heading.varied for title in header]
    try:
        cells, invalid = _parse(pa.py_buffer(text).slice(start), delimiter, pooled)
    except pa.ArrowInvalid:
        raise _open_quote(name, _line_of_open_quote(text, start, delimiter)) from None

    quotable = cells if text.find(b'"', start) >= 0 else []
    starts, valid = _count_lines(name, len(cells[0]), quotable, invalid, delimiter, header_line + 1)
    has_text = [bool(row.text.strip(f'{delimiter}" \t')) for row in invalid]
    ends_short = invalid and not valid[-1] and has_text[-1] and invalid[-1].actual_columns < len(header)
    if ends_short and not text.endswith((b"\n", b"\r")):
        raise cut_short(name, starts[-1])
    return replace(Table.of(name, header_line, header, cells, starts[valid]), malformed_lines=starts[~valid][has_text])


def _find_header(name: str, text: bytes, heading: Heading) -> tuple[int, str, list[str], int]:
    """Its line, the delimiter, its names, and the offset of the next line."""
    pattern = rf"([^\r\n]*)(?:{LINE_BREAK}|$)".encode()
    lines = list(islice(re.finditer(pattern, text[: 4 * MOST_LINE_BYTES]), SEARCHED_ROWS))
    found = [
        (*candidate, delimiter)
        for delimiter in _DELIMITERS
        if (candidate := heading.find([_split(line[1].decode(errors="replace"), delimiter) for line in lines]))
    ]
    if not found:
        raise heading.not_found(name)
    number, header, delimiter = max(found, key=lambda candidate: len(candidate[1]))
    # Splitting drops the spaces after a delimiter, but a string of answers needs to know of them.
    padded = number and f"{delimiter} ".encode() in lines[number - 1][1]
    if padded and len(as_written := _split(lines[number - 1][1].decode(), delimiter, False)) == len(header):
        header = [
            " " * (len(full) - len(full.lstrip(" "))) + bare for full, bare in zip(as_written, header, strict=True)
        ]
    return number, delimiter, header, lines[number - 1].end() if number else 0


def _split(line: str, delimiter: str, skip_spaces: bool = True) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=skip_spaces), [])
    except csv.Error:
        return []


def _parse(body: pa.Buffer, delimiter: str, pooled: list[bool]) -> tuple[list[pa.Array], list[Any]]:
    """The columns of the rows that have a field for each of `pooled`, empty lines among them; and the other rows."""
    invalid: list[Any] = []

    def set_aside(row: Any) -> str:
        invalid.append(row)
        return "skip"

    types = {str(number): _POOLED if is_pooled else pa.large_string() for number, is_pooled in enumerate(pooled)}
    reader = pyarrow.csv.open_csv(
        body if body.size else pa.py_buffer(b"\n"),
        # Arrow numbers the invalid rows only when it reads on one thread.
        pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=2 * MOST_LINE_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=types),
    )
    pieces: list[list[pa.Array]] = [[] for _ in pooled]
    for batch in chain([pa.RecordBatch.from_pylist([], reader.schema)], reader):
        for own, cells in zip(pieces, batch.columns, strict=True):
            own.append(_narrow(cells))
    return [_joined(pieces.pop(0)) for _ in pooled], invalid


def _narrow(cells: pa.Array) -> pa.Array:
    """A column of marks takes a byte a cell, not four."""
    is_narrow = pa.types.is_dictionary(cells.type) and len(cells.dictionary) < 2**7
    return cells.cast(pa.dictionary(pa.int8(), pa.string()), safe=False) if is_narrow else cells


def _joined(pieces: list[pa.Array]) -> pa.Array:
    kind = _POOLED if pa.types.is_dictionary(pieces[0].type) else pieces[0].type
    return _narrow(pa.chunked_array([cells.cast(kind) for cells in pieces]).unify_dictionaries().combine_chunks())


def _count_lines(
    name: str, rows: int, quotable: list[pa.Array], invalid: list[Any], delimiter: str, first: int
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The line on which each row starts, and whether it is valid. Quoted text may span lines, but not whole rows."""
    valid = np.ones(rows + len(invalid), bool)
    valid[[row.number - 1 for row in invalid]] = False
    breaks, swallows_rows = np.zeros(len(valid), np.int64), np.zeros(len(valid), bool)
    breaks[~valid] = [len(re.findall(LINE_BREAK, row.text)) for row in invalid]
    swallows_rows[~valid] = breaks[~valid] > 0
    for cells in quotable:
        is_pooled = pa.types.is_dictionary(cells.type)
        texts, codes = (cells.dictionary, cells.indices.to_numpy()) if is_pooled else (cells, np.s_[:])
        if (spans := pc.count_substring_regex(texts, LINE_BREAK).to_numpy()).any():
            fields = pc.count_substring(texts, delimiter).to_numpy() + 1
            breaks[valid] += spans[codes]
            swallows_rows[valid] |= ((spans > 0) & (fields >= len(quotable)))[codes]
    lines = first + np.arange(len(valid)) + breaks.cumsum() - breaks
    if swallows_rows.any():
        raise _open_quote(name, lines[swallows_rows][0])
    return lines, valid


def _line_of_open_quote(text: bytes, start: int, delimiter: str) -> int:
    """Where the first quoted cell starts that is longer than a line may be. Arrow stops at one, and names no place."""
    cells = re.compile(rf'"(?<![^{delimiter}\r\n]")[^"]*(?:""[^"]*)*"?'.encode()).finditer(text, start)
    return line_at(text, next((cell.start() for cell in cells if cell.end() - cell.start() > MOST_LINE_BYTES), start))


def _open_quote(name: str, line: int) -> InputError:
    return InputError(
        f"{name} line {line}: a quotation mark opens here and runs over the next rows. Close it or remove it."
    )
