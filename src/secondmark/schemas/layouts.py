"""The fields of extracts, keys and item parameter files, and the limits on them."""

import re
import unicodedata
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
SHEET_FIELDS = (*SHEET_IDS, *SHEET_DETAILS)
PLACE = ("source_file", "source_line")

MARK_FIELDS = ("final", "erased", "initial", "final_darkness", "erased_darkness", "edited")
EVENT_FIELDS = ("answer", "time", "event")
ExtractField = Literal[
    "student_id", "district_id", "school_id", "class_id", "test_id", "form_id",
    "serial", "batch", "mode", "administrator", "transcribed", "district_name", "school_name", "class_name",
    "item_id", "final", "erased", "initial", "final_darkness", "erased_darkness", "edited",
    "answer", "time", "event",
]  # fmt: skip
KeyField = Literal["test_id", "form_id", "item_id", "key", "position", "bank_id", "role"]
KEY_FIELDS = get_args(KeyField)
OWN_NAMES = frozenset({*get_args(ExtractField), *KEY_FIELDS})

ERASED_SUFFIX = "_erased"
KEY_SEPARATOR = "|"
LOGISTIC_PARAMETERS = ("a", "b", "c")
NOMINAL_PARAMETERS = ("slope", "intercept")

# Spreadsheets run text that starts with one of these as a formula, so the CSV tables put an apostrophe before it.
FORMULA_START = "=+-@\t\r"

# The codes in a matrix of marks that are not options. An erased mark that is OMITTED means that nothing was erased.
OMITTED, NOT_GIVEN, UNKNOWN, MULTIPLE, NOT_REACHED = -1, -2, -3, -4, -5
NO_ANSWERS = {"omitted": OMITTED, "multiple": MULTIPLE, "not_reached": NOT_REACHED, "not_given": NOT_GIVEN}

MOST_FILE_BYTES = 4 * 2**30
# A packed file may grow by this factor, or to the size below if that is more.
MOST_UNPACKING_RATIO, ANY_UNPACKED_BYTES = 200, 2**28
MOST_LINE_BYTES = 2**20
MOST_COLUMNS = 20_000
MOST_WORKSHEET_CELLS = 10**8
MOST_FORMS = 1_000
MOST_POSITION = 10_000
MOST_CELLS = 2 * 10**9

_PLACEHOLDER = re.compile(r"\{(?:(item)|position(?::0(\d))?)\}")


def is_pattern(header: str) -> bool:
    return bool(_PLACEHOLDER.search(header))


def fill_pattern(header: str, item: str, position: int) -> str:
    """One item's header, from a pattern with {item}, {position} or, for leading zeros, {position:02}."""
    return _PLACEHOLDER.sub(lambda found: item if found[1] else str(position).zfill(int(found[2] or 0)), header)


def plain_name(name: str) -> str:
    """A column or item name with its letter case and spacing set aside."""
    return re.sub(r"\s+", "_", unicodedata.normalize("NFC", name).strip().casefold())


def plain_word(text: str) -> str:
    """A role or an event with its letter case and punctuation set aside."""
    return re.sub(r"[\W_]+", "", text.casefold())


def plain_mark(text: str) -> str:
    """A mark with its letter case, padding and number format (01, 1.0) set aside."""
    return re.sub(r"^0*([1-9][0-9]*|0)(?:[.,]0+)?$", r"\1", text.strip().upper())


def listed_marks(mark: str) -> set[str]:
    """The options in a plain mark such as CE, A|B, [A|B] or 1|3. Bare digits may be a code, unless they are 1234."""
    parts = re.split(r"[|,;/+& ]+", mark.strip("[]() "))
    if len(parts) == 1 and (parts[0].isalpha() or (len(parts[0]) > 3 and "123456789".startswith(parts[0]))):
        parts = list(parts[0])
    is_list = 1 < len(parts) == len(set(parts)) and all(re.fullmatch("[A-L]|[0-9]{1,2}", part) for part in parts)
    return set(parts) if is_list else set()


def right_options(keys: Iterable[str | float], options: Sequence[str]) -> NDArray[np.bool_]:
    """Items x options: which are right."""
    answers = [key.split(KEY_SEPARATOR) if isinstance(key, str) else [] for key in keys]
    return np.array([[option in own for option in options] for own in answers], bool).reshape(
        len(answers), len(options)
    )


def is_set(flag: str) -> bool:
    return plain_mark(flag) not in {"", "0", "-", ".", "N", "NO", "F", "FALSE", "NA", "N/A", "NONE", "NULL"}
