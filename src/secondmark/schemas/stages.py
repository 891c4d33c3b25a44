"""What each stage hands to the next. The store saves frames as Parquet, arrays as .npy and the rest as JSON."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Codes = NDArray[np.integer[Any]]
Norms = dict[str, NDArray[np.floating[Any]]]
"""Supplied norms' parameters, by the plain name of their test. That is empty for a test without a name."""


@dataclass(frozen=True)
class Marks:
    """The input as read, before any judgement of it.

    A form is a set of items under one key: a test, or one of its forms if the key tells them apart.
    Column j of `final` and `erased` is the j-th item of the sheet's form.
    """

    sheets: pd.DataFrame
    """The ids, the first record's place, `form` (-1 if the key has none), `malformed` and `stray_marks`."""
    final: Codes
    """Sheets x items: an index into `labels`, BLANK or NOT_GIVEN."""
    erased: Codes
    labels: list[str]
    records: pd.DataFrame
    """Each input row's `sheet` and place, and its item's `position` (-1 where the row holds the whole sheet)."""
    key: pd.DataFrame
    items: pd.DataFrame
    """`form`, its `test_id` and `form_id`, `position`, `item_id`, `key` and the key row's place."""
    parameters: pd.DataFrame
    """Supplied item parameters, if any: a row for each form and item (and option), with its place."""
    problems: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Administration:
    """The sheets that passed validation."""

    sheets: pd.DataFrame
    final: Codes
    """Sheets x items: an index into the form's options, BLANK or NOT_GIVEN."""
    erased: Codes
    options: list[list[str]]
    items: pd.DataFrame
    """As in Marks, with `set_aside`: the reason that an item stays out of the model, or null."""
    parameters: pd.DataFrame
    model: str
    files: pd.DataFrame
    exclusions: pd.DataFrame
    warnings: list[str]


@dataclass(frozen=True)
class Calibration:
    item_parameters: pd.DataFrame
    """As the table, with `form` and `position`."""
    fits: pd.DataFrame
    warnings: list[str]


@dataclass(frozen=True)
class Scores:
    students: pd.DataFrame
    """A row for each sheet of the Administration: erasure counts, and its fields of StudentEvidence and Reading."""
    cells: Codes
    """Sheets x items in the order of the sheet: each cell's state for the screen."""
    chances: NDArray[np.float64]
    """Forms x abilities x those items: the chance of a right answer."""
    item_counts: pd.DataFrame
    """A row for each item of the Administration."""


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
class Results:
    tables: dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Documents:
    """Files for the run folder, by their path in it."""

    files: dict[str, bytes]
