"""Read all input files into Marks, gathering every problem on the way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from secondmark.errors import InputError, listed
from secondmark.extracts.key import Forms, read_key
from secondmark.extracts.long import read_long
from secondmark.extracts.parameters import match_parameters, read_parameters
from secondmark.extracts.sheets import Labels, Sheets, malformed_sheets, stack
from secondmark.extracts.text import TextTable, read_table
from secondmark.extracts.wide import read_wide
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.stages import Marks


def read_marks(inputs: Sequence[InputFile]) -> Marks:
    """Problems go into the result wherever a table can still be made, so that validation can add its own."""
    problems: list[str] = []
    warnings: list[str] = []

    @contextmanager
    def gathering() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            problems.extend(error.problems)

    def files(role: str) -> list[InputFile]:
        return [file for file in inputs if file.role == role]

    key = None
    with gathering():
        key = read_key(files("key")[0])
    forms, labels = None if key is None else Forms(key), Labels()

    parts: list[Sheets] = []
    long_tables: list[TextTable] = []

    def add(part: Sheets, part_warnings: list[str]) -> None:
        parts.append(part)
        warnings.extend(part_warnings)

    for file in files("extract"):
        with gathering():
            table = read_table(file, "student_id")
            parts.append(malformed_sheets(table))
            if "item_id" in table.columns:
                long_tables.append(table)
            elif forms:
                add(*read_wide(table, forms, labels))
    with gathering():
        if forms and long_tables:
            add(*read_long(long_tables, forms, labels))

    parameters = pd.DataFrame()
    for file in files("item_parameters"):
        with gathering():
            supplied = read_parameters(file)
            parameters = match_parameters(supplied, forms.items()) if forms else parameters
    if key is None or forms is None or not parts:
        raise InputError(*problems)

    whole, items = stack(parts), forms.items()
    warnings += _shared_key_warnings(key, items)
    records = whole.records.astype({"source_file": "category", "sheet": np.int32, "position": np.int16})
    return Marks(
        whole.sheets,
        whole.final,
        whole.erased,
        list(labels.numbers),
        records,
        key,
        items,
        parameters,
        problems,
        warnings,
    )


def _shared_key_warnings(key: pd.DataFrame, items: pd.DataFrame) -> list[str]:
    tests = items["test_id"].dropna().unique()
    if len(tests) < 2 or key["test_id"].notna().any():
        return []
    return [
        f"{key['source_file'].iloc[0]} has no test_id, so its answers were applied to each of {listed(tests)}. "
        "If the tests differ, give each its own rows in the key."
    ]
