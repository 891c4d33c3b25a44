"""The layouts of extracts, keys and item parameter files, and the limits on them."""

import re

UNIT_IDS = ("district_id", "school_id", "class_id")
FORM_IDS = ("test_id", "form_id")
SHEET_IDS = ("student_id", *UNIT_IDS, *FORM_IDS)
PLACE = ("source_file", "source_line")

ERASED_SUFFIX = "_erased"
LONG_COLUMNS = ("item_id", "initial", "final")
KEY_COLUMNS = ("item_id", "key")
KEY_SEPARATOR = "|"
LOGISTIC_PARAMETERS = ("a", "b", "c")
NOMINAL_PARAMETERS = ("slope", "intercept")

# Spreadsheets run text that starts with one of these as a formula, so the CSV tables put an apostrophe before it.
FORMULA_START = r"[=+\-@\t\r]"

# The codes in a matrix of marks that are not options.
BLANK, NOT_GIVEN, UNKNOWN = -1, -2, -3

MOST_FILE_BYTES = 4 * 2**30
MOST_COLUMNS = 20_000
MOST_FORMS = 1_000
MOST_CELLS = 2 * 10**9


def plain_name(name: str) -> str:
    """A column or item name with its letter case and spacing set aside."""
    return re.sub(r"\s+", "_", name.strip().casefold())


def plain_mark(text: str) -> str:
    """A mark with its letter case, padding and number format (01, 1.0) set aside."""
    return re.sub(r"^0*([1-9][0-9]*|0)(?:[.,]0+)?$", r"\1", text.strip().upper())
