"""What each stage hands to the next."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

Codes = NDArray[np.integer[Any]]
Norms = dict[tuple[str, str], NDArray[np.floating[Any]]]
"""Supplied norms' parameters, by the plain names of their test and mode. Either is empty if there is none."""
Files = Iterable[tuple[str, Iterable[bytes]]]
"""Each file's path in its folder, and its content in pieces. Both may be made only when they are asked for."""


@dataclass(frozen=True)
class Marks:
    """The input as read, before any judgement of it.

    A form is a set of items under one key: a test, or one of its forms if the key tells them apart.
    Column j of `final` and `erased` is the j-th item of the sheet's form.
    """

    sheets: pd.DataFrame
    """SHEET_FIELDS, the first record's place, `form` (-1 if the key has none), and what the reader found wrong."""
    final: Codes
    """Sheets x items: an index into `labels`, or one of NO_ANSWERS."""
    erased: Codes
    labels: list[str]
    records: pd.DataFrame
    """Each input row's `sheet` and place, its item's `position` (-1 for a whole sheet), and an event's `mark`."""
    headers: pd.DataFrame
    """For each `source_file`, the header or pattern of the `final` and the `erased` marks; null for a string."""
    key: pd.DataFrame
    items: pd.DataFrame
    """`form`, its `test_id` and `form_id`, `position` (its column), and the key's row.

    The items that count come first, in the order of their `sheet_position`, which the key gave if they are `placed`.
    `common` ones are keyed once for all forms.
    """
    parameters: pd.DataFrame
    """Supplied item parameters, if any: a row for each form and item (and option), with its place."""
    problems: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Administration:
    """The sheets that passed validation."""

    sheets: pd.DataFrame
    final: Codes
    """Sheets x items: an index into the form's options, or one of NO_ANSWERS."""
    erased: Codes
    """The same, but an index goes on from the form's options into its `several_erased`. A negative is no erasure."""
    left_out_marks: Codes
    """The final and erased marks of the items that do not count: 2 x sheets x those. A shifted row runs over them."""
    options: list[list[str]]
    several_erased: list[list[str]]
    """For each form, what was erased where it was more than one mark: UNLISTED, and then lists such as A|C."""
    items: pd.DataFrame
    """Those of Marks that count, with any reason to be `set_aside` from the model and any `doubt` of the key.

    They also say whether the settings make the `key_trusted`.
    """
    left_out_items: pd.DataFrame
    parameters: pd.DataFrame
    model: str
    files: pd.DataFrame
    erasure_places: pd.DataFrame
    """The `sheet`, `position` and place of each erasure that has a row of its own."""
    batches: pd.DataFrame
    exclusions: pd.DataFrame
    warnings: list[str]


@dataclass(frozen=True)
class Calibration:
    item_parameters: pd.DataFrame
    """As the table, with `form`, `position`, and whether the item is `clearly_reversed`."""
    fits: pd.DataFrame
    forms: pd.DataFrame
    """For each `form`: its ids, `students` and `items`, whether its fit `converged` or was `supplied`, and its
    `support`, the students on which a typical one of its items was calibrated. Also its number of
    `clearly_reversed` items, and `key_trusted`."""
    warnings: list[str]


@dataclass(frozen=True)
class Scores:
    students: pd.DataFrame
    """A row for each sheet of the Administration: erasure counts, and its fields of StudentEvidence and Reading."""
    cells: Codes
    """Sheets x items: each cell's state for the screen."""
    chances: NDArray[np.float64]
    """Forms x abilities x items: the chance of a right answer."""
    item_counts: pd.DataFrame
    """A row for each item of the Administration."""
    erasures: pd.DataFrame
    """A row for each, in order of its `sheet` and `item`, which are rows of the Administration's."""


@dataclass(frozen=True)
class Trees:
    """The answer-change tree's tables. The first two have a row for each sheet and item of the Administration."""

    students: pd.DataFrame
    items: pd.DataFrame
    fits: pd.DataFrame
    parameters: pd.DataFrame
    correlations: pd.DataFrame
    curves: pd.DataFrame
    changes: pd.DataFrame
    warnings: list[str]


@dataclass(frozen=True)
class Screening:
    sheets: pd.DataFrame
    """Each sheet's part in the columns that add up over a unit."""
    units: dict[str, pd.DataFrame]
    """By level, for its units of all tests: the p-value, what it rests on, and a `note` that says why there is none."""
    norms: pd.DataFrame
    norm_parameters: pd.DataFrame
    warnings: list[str]


@dataclass(frozen=True)
class Results:
    tables: Mapping[str, pd.DataFrame | Iterator[pd.DataFrame]]
    """Those with a row for each sheet or erasure are made a slice at a time, as they are stored."""


@dataclass(frozen=True)
class Documents:
    files: Files


class StoredTables(Protocol):
    """Results as they are read back."""

    def __iter__(self) -> Iterator[str]: ...

    def select(self, table: str, values: Mapping[str, Any], columns: list[str] | None = None) -> pd.DataFrame: ...

    def slices(self, table: str) -> Iterator[pa.Table]: ...
