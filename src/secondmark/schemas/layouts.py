"""The fields of extracts, keys and item parameter files."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

UNIT_IDS = ("district_id", "school_id", "class_id")
UNIT_NAMES = ("district_name", "school_name", "class_name")
FORM_IDS = ("test_id", "form_id")
SHEET_IDS = ("student_id", *UNIT_IDS, *FORM_IDS)
NORM_IDS = ("test_id", "mode")
SHEET_DETAILS = ("serial", "batch", "mode", "administrator", "transcribed", *UNIT_NAMES)
# A sheet of many rows may have several of each of these.
LISTED_DETAILS = ("serial", "batch", "administrator")
LIST_SEPARATOR = "; "
SHEET_FIELDS = (*SHEET_IDS, *SHEET_DETAILS)
PLACE = ("source_file", "source_line")

MARK_FIELDS = ("final", "erased", "initial", "final_darkness", "erased_darkness", "edited")
EVENT_FIELDS = ("answer", "time", "event")
ExtractField = Literal[
    "student_id", "district_id", "school_id", "class_id", "test_id", "form_id",
    "serial", "batch", "mode", "administrator", "transcribed", "district_name", "school_name", "class_name",
    "item_id", "final", "erased", "initial", "final_darkness", "erased_darkness", "edited",
    "answer", "time", "event", "attempt",
]  # fmt: skip
KeyField = Literal["test_id", "form_id", "item_id", "key", "position", "bank_id", "role"]
KEY_FIELDS = get_args(KeyField)
OWN_NAMES = frozenset({*get_args(ExtractField), *KEY_FIELDS})

ERASED_SUFFIX = "_erased"
KEY_SEPARATOR = "|"
# More than one mark, where the extract does not say which.
UNLISTED = "*"
# The text of a Parquet cell that holds a structure.
NESTED = "(nested data)"
LOGISTIC_PARAMETERS = ("a", "b", "c")
NOMINAL_PARAMETERS = ("slope", "intercept")

# Spreadsheets run text that starts with one of these as a formula, so the CSV tables put an apostrophe before it.
FORMULA_START = "=+-@\t\r"

# The codes in a matrix of marks that are not options. An erased mark that is OMITTED means that nothing was erased.
OMITTED, NOT_GIVEN, UNKNOWN, MULTIPLE, NOT_REACHED = -1, -2, -3, -4, -5
NO_ANSWERS = {"omitted": OMITTED, "multiple": MULTIPLE, "not_reached": NOT_REACHED, "not_given": NOT_GIVEN}


def is_marked(codes: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Which cells hold one mark or several."""
    return (codes >= 0) | (codes == MULTIPLE)


def keyed_answers(keys: Iterable[str | float]) -> set[str]:
    """The answers that are right under any of these keys. An item without a key has NaN."""
    return {answer for key in keys if isinstance(key, str) for answer in key.split(KEY_SEPARATOR)}


def right_options(keys: Iterable[str | float], options: Sequence[str]) -> NDArray[np.bool_]:
    """Items x options: which are right."""
    answers = [key.split(KEY_SEPARATOR) if isinstance(key, str) else [] for key in keys]
    return np.array([[option in own for option in options] for own in answers], bool).reshape(
        len(answers), len(options)
    )
