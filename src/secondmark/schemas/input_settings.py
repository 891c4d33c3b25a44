"""The settings that say how extracts and keys are written."""

from collections import Counter
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from secondmark.phrases import listed
from secondmark.schemas.layouts import MULTIPLE, NOT_GIVEN, NOT_REACHED, OMITTED, ExtractField, KeyField
from secondmark.schemas.limits import MOST_COLUMNS, MOST_LINE_BYTES
from secondmark.schemas.section import Section, Text, Texts
from secondmark.schemas.spelling import plain_mark


class MarkSettings(Section):
    options: Texts = Field(default=(), description="The answer options. Empty: take them from the key and the extract.")
    omitted: Texts = Field(default=(), description="Codes for an item left blank, beside the empty cell.")
    multiple: Texts = Field(default=(), description="Codes for more than one mark, beside lists such as CE or A|B.")
    not_reached: Texts = Field(default=(), description="Codes for an item that the student did not get to.")
    not_given: Texts = Field(default=(), description="Codes for an item that was not on the student's test.")

    @property
    def no_answers(self) -> dict[str, int]:
        """Each declared code, and what stands for it in a matrix of marks."""
        return {plain_mark(code): number for number, codes in self._kinds.items() for code in codes}

    @property
    def _kinds(self) -> dict[int, Texts]:
        return {
            OMITTED: self.omitted,
            MULTIPLE: self.multiple,
            NOT_REACHED: self.not_reached,
            NOT_GIVEN: self.not_given,
        }

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        meanings = Counter(code for codes in self._kinds.values() for code in set(map(plain_mark, codes)))
        if repeated := [code for code, count in meanings.items() if count > 1]:
            raise ValueError(f"more than one meaning is given to {listed(repeated)}. List each code once")
        return self


class KeySettings(Section):
    columns: dict[KeyField, Text] = Field(default={}, description="The key's own headers, where they differ from ours.")
    operational: Texts = Field(default=("operational", "op"), description="The roles of items that count.")
    left_out: Texts = Field(
        default=("field test", "ft", "constructed response", "cr"), description="The roles of items that do not."
    )


class Source(Section):
    """Where a field is. Without `header` or `column`, `start` counts along the whole line."""

    header: Text | None = None
    column: int | None = Field(default=None, ge=1, le=MOST_COLUMNS)
    start: int | None = Field(default=None, ge=1, le=MOST_LINE_BYTES)
    length: int | None = Field(default=None, ge=1, le=MOST_LINE_BYTES)
    step: int | None = Field(default=None, ge=1, le=MOST_COLUMNS)
    value: Text | None = None

    @property
    def is_span_of_line(self) -> bool:
        return self.header is None and self.column is None and self.value is None

    @property
    def line_positions(self) -> range:
        """The characters of a fixed-width line that it reads, from 1."""
        if not (self.is_span_of_line and self.start and self.length):
            return range(0)
        return range(self.start, self.start + self.length, self.step or 1)

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        places = sum(place is not None for place in (self.header, self.column, self.value))
        if places > 1 or (self.start is None) != (self.length is None) or not (places or self.start):
            raise ValueError('give one of "a header", { start = 1, length = 5 }, { column = 1 } or { value = "text" }')
        return self


def _as_source(given: Any) -> Any:
    if isinstance(given, str):
        return {"header": given}
    return given if isinstance(given, dict | Source) else {}


class Darkness(Section):
    valid_from: int = Field(default=5, ge=0, description="A lighter mark is no answer.")
    multiple_above: int = Field(default=10, ge=0, description="Two marks that are both darker are a multiple mark.")
    least_gap: int = Field(default=3, ge=0, description="So are two marks that differ by less.")
    erasure_from: int = Field(default=3, ge=0, description="A second mark this dark is an erasure.")


class Events(Section):
    answer: Texts = Field(default=(), description="The events that choose an answer. Empty: the one kind that has one.")
    clear: Texts = Field(default=("clear", "cleared", "deselect"), description="The events that take an answer back.")
    time_format: str = Field(default="ISO8601", description="As in %m/%d/%Y %H:%M:%S, unless the times are numbers.")
    find_retakes: bool = Field(default=True, description="Leave out answers that start the test again. Else: changes.")


class Layout(Section):
    files: str = Field(default="*", description="The names of the extracts that have this layout.")
    columns: dict[ExtractField, Annotated[Source, BeforeValidator(_as_source)]] = Field(
        default={}, description="Where each field is, unless it has a column under our name for it."
    )
    header_lines: int | None = Field(
        default=None, ge=0, le=50, description="Lines above the data, where no header can be found by its student_id."
    )
    worksheet: Text | None = Field(default=None, description="Unset: every visible one that has a student_id.")
    key_rows: Texts = Field(default=("key", "answer key"), description="The student_id of a row that holds the key.")
    darkness: Darkness = Darkness()
    darkness_by_batch: dict[str, Darkness] = Field(default={}, description="Thresholds that differ in some batches.")
    events: Events = Events()

    @property
    def is_fixed_width(self) -> bool:
        return any(source.is_span_of_line for source in self.columns.values())

    @model_validator(mode="before")
    @classmethod
    def _inherit_darkness(cls, given: Any) -> Any:
        try:
            own = {name: given["darkness"] | changes for name, changes in given["darkness_by_batch"].items()}
        except (AttributeError, KeyError, TypeError):
            return given
        return given | {"darkness_by_batch": own}

    @model_validator(mode="after")
    def _whole(self) -> Self:
        placed = [name for name, source in self.columns.items() if source.is_span_of_line or source.value is not None]
        if self.is_fixed_width and (lacking := {*self.columns, "student_id"}.difference(placed)):
            raise ValueError(f"a fixed-width file has no columns, so give {listed(sorted(lacking))} a start and length")
        darkness = {"final_darkness", "erased_darkness"}.intersection(self.columns)
        if len(darkness) == 1 or ("edited" in self.columns and not darkness):
            raise ValueError("two marks with darkness need both final_darkness and erased_darkness")
        if {"erased", "initial"} <= self.columns.keys():
            raise ValueError("give the erased marks or the initial ones, not both")
        return self


Layouts = Annotated[tuple[Layout, ...], BeforeValidator(lambda given: [given] if isinstance(given, dict) else given)]
