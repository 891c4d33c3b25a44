"""From the columns that describe an answer to its final and its erased mark."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from secondmark.errors import InputError
from secondmark.extracts.erased_checks import refuse_flags
from secondmark.extracts.extract import Extract
from secondmark.extracts.table import Column
from secondmark.phrases import counted, quoted
from secondmark.schemas.input_settings import Darkness
from secondmark.schemas.layouts import MULTIPLE, OMITTED, is_marked, keyed_answers
from secondmark.schemas.spelling import is_set, plain_mark
from secondmark.schemas.stages import Codes

# Real extracts use a handful of marks. Any beyond this many are lumped together, and refused like the rest.
_MOST_LABELS = 120
_NO_MARK, _UNREADABLE = -1, -2

Counted = bool | NDArray[np.bool_]
"""Whether the item counts, for all rows or for each. One that is left out may hold any text."""


class Labels:
    """Numbers the distinct marks of all extracts. The declared codes for no answer become negative."""

    def __init__(self, no_answers: Mapping[str, int]) -> None:
        self.numbers: dict[str, int] = {}
        self._no_answers = {"": OMITTED, **no_answers}

    def encode(self, column: Column, counts: Counted = True) -> Codes:
        if np.all(counts):
            return column.recode(self._number, np.int8)
        codes = column.recode(self._number_if_option, np.int8)
        if np.any(counts):
            codes[counts] = self.encode(column.take(np.asarray(counts)))
        return codes

    def _number(self, text: str) -> int:
        if (label := plain_mark(text)) in self._no_answers:
            return self._no_answers[label]
        if label not in self.numbers and len(self.numbers) >= _MOST_LABELS:
            label = "(other text)"
        return self.numbers.setdefault(label, len(self.numbers))

    def _number_if_option(self, text: str) -> int:
        return self._number(text) if re.fullmatch("[A-Z0-9]", plain_mark(text)) else OMITTED


class Cells:
    """Reads the marks of one extract."""

    def __init__(self, extract: Extract, labels: Labels) -> None:
        self._table, self._labels = extract.table, labels
        self._answers: set[str] = set()
        self._erased: Counter[str] = Counter()
        layout, batch = extract.layout, extract.fields.columns.get("batch")
        self._limits: dict[str, int | Codes] = layout.darkness.model_dump()
        if layout.darkness_by_batch and batch is None:
            raise InputError(f"{self._table.name}: darkness_by_batch needs a batch. Give it under [layout.columns].")
        if layout.darkness_by_batch and batch:
            own = [layout.darkness_by_batch.get(name, layout.darkness) for name in batch.values.to_pylist()]
            self._limits = {
                name: np.array([getattr(limits, name) for limits in own], np.int16)[batch.codes]
                for name in Darkness.model_fields
            }

    def read(self, columns: Mapping[str, Column], counts: Counted = True) -> tuple[Codes, Codes]:
        """The final and erased mark of each row. `columns` is keyed by MARK_FIELDS, and needs only `final`."""
        final = self._labels.encode(columns["final"], counts)
        earlier = columns.get("initial") or columns.get("erased")
        erased = self._labels.encode(earlier, counts) if earlier else np.full_like(final, OMITTED)
        if "erased" in columns and np.any(counts):
            self._note_marks(columns["final"], columns["erased"], counts)
        if "initial" in columns:
            erased[erased == final] = OMITTED
        return self._by_darkness(final, erased, columns, counts) if "final_darkness" in columns else (final, erased)

    def refuse_flags(self, keys: Iterable[str | float]) -> None:
        """Once all marks are read. They are judged as written, since declared codes could hide the flags."""
        refuse_flags(self._table, self._answers | keyed_answers(keys), self._erased)

    def _note_marks(self, final: Column, erased: Column, counts: Counted) -> None:
        if not np.all(counts):
            final, erased = (column.take(np.asarray(counts)) for column in (final, erased))
        self._answers.update(map(plain_mark, final.values.to_pylist()))
        self._erased.update(erased.count_marks())

    def _by_darkness(
        self, first: Codes, second: Codes, columns: Mapping[str, Column], counts: Counted
    ) -> tuple[Codes, Codes]:
        dark, light = (self._darkness(columns[name], counts) for name in ("final_darkness", "erased_darkness"))
        edited = columns["edited"].recode(is_set, bool) if "edited" in columns else np.zeros(len(first), bool)
        dash = self._labels.numbers.get("-", OMITTED)
        first[first == dash] = OMITTED
        light[~is_marked(second) | (second == dash)] = _NO_MARK
        # An editor may have chosen the lighter mark, and one without a darkness was keyed in.
        if (swapped := (light > dark) & (dark != _NO_MARK) & ~edited).any():
            first, second = np.where(swapped, second, first), np.where(swapped, first, second)
            dark, light = np.where(swapped, light, dark), np.where(swapped, dark, light)
        limits = self._limits
        valid = (dark >= limits["valid_from"]) & (first >= 0)
        has_two = valid & (light != _NO_MARK) & is_marked(second)
        multiple = has_two & (
            (np.minimum(dark, light) > limits["multiple_above"]) | (dark - light < limits["least_gap"])
        )
        first[(first >= 0) & ~valid & (dark != _NO_MARK)] = OMITTED
        first[multiple & ~edited] = MULTIPLE
        second[~np.where(multiple, edited, has_two & (light >= limits["erasure_from"]))] = OMITTED
        return first, second

    def _darkness(self, column: Column, counts: Counted) -> Codes:
        levels = column.recode(_level, np.int16)
        if len(faulty := np.flatnonzero((levels == _UNREADABLE) & counts)):
            place = f", column {quoted(column.header)}" if column.header else ""
            raise InputError(
                f"{self._table.place(faulty[0])}{place}: found "
                f"{quoted(column.values[column.codes[faulty[0]]].as_py())}, but a darkness is 0 to F, a number up to "
                f'999, or "-" for none ({counted(len(faulty), "such row")}). Correct the file or its layout.'
            )
        return np.maximum(levels, _NO_MARK)


def _level(text: str) -> int:
    level = plain_mark(text)
    if re.fullmatch("[0-9]{1,3}|[A-F]", level):
        return int(level, 10 if level.isdigit() else 16)
    return _NO_MARK if level in ("", "-") else _UNREADABLE
