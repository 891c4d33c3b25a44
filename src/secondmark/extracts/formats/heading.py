"""Which of a file's first rows is its header."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

from secondmark.errors import InputError
from secondmark.phrases import quoted
from secondmark.schemas.spelling import plain_name

SEARCHED_ROWS = 50


class NoHeader(InputError):
    """The file does not have the columns that were sought."""


@dataclass(frozen=True)
class Heading:
    """The first row that has a column `marker`; or else the last of `lines`; or else the first that looks full."""

    marker: str | None = None
    lines: int | None = None
    worksheet: str | None = None
    varied: str | None = None
    """A column whose cells are nearly all different, and so are not worth pooling."""
    remedy: str = "Name the columns in the first row."

    def find(self, rows: Sequence[Sequence[str]]) -> tuple[int, list[str]] | None:
        """The number of rows above the data, and the columns' names. `rows` are the first SEARCHED_ROWS."""
        numbered = [(number, list(row)) for number, row in enumerate(rows, start=1) if len(row) > 1]
        if self.marker is not None:
            return next((row for row in numbered if plain_name(self.marker) in map(plain_name, row[1])), None)
        filled = [(number, row) for number, row in numbered if any(map(str.strip, row)) and number > (self.lines or 0)]
        if 2 * len(filled) < sum(any(row) for row in rows[self.lines :]) or not filled:
            return None
        width = mode(len(row) for _, row in reversed(filled))
        if self.lines is not None:
            header = list(rows[self.lines - 1]) if self.lines else []
            return self.lines, (header + [""] * width)[:width]
        full = (row for row in filled if len(row[1]) == width and sum(map(bool, row[1])) >= max(2, width / 3))
        return next(full, None)

    def not_found(self, name: str) -> NoHeader:
        sought = f"header with a column {quoted(self.marker)}" if self.marker else "table"
        return NoHeader(
            f"{name}: no {sought} in the first {SEARCHED_ROWS} lines. {self.remedy} Save the file as CSV, "
            "unless its name ends in .xlsx, .xls, .parquet or .gz and it is that."
        )
