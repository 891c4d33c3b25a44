"""Read all input files into Marks, gathering every problem on the way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from secondmark.errors import InputError
from secondmark.extracts.cells import Labels
from secondmark.extracts.events import read_events
from secondmark.extracts.extract import Extract, open_extracts
from secondmark.extracts.forms import Forms
from secondmark.extracts.ids import join_respelt_units, rounded_id_problems
from secondmark.extracts.joining import join_small
from secondmark.extracts.key import read_key
from secondmark.extracts.long import read_long
from secondmark.extracts.parameters import match_parameters, read_supplied
from secondmark.extracts.sheets import Sheets, malformed_sheets, stack
from secondmark.extracts.wide import read_wide
from secondmark.phrases import listed
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.settings import Settings
from secondmark.schemas.spelling import is_set
from secondmark.schemas.stages import Marks


def read_marks(inputs: Sequence[InputFile], settings: Settings) -> Marks:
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
        key, key_warnings = read_key(files("key")[0], settings.key)
        warnings += key_warnings
    forms, labels = None if key is None else Forms(key), Labels(settings.marks.no_answers)

    parts: list[Sheets] = []
    waiting: dict[str, list[Extract]] = {"items": [], "events": []}

    def opened() -> Iterator[Extract]:
        for file in files("extract"):
            with gathering():
                for extract in open_extracts(file, settings.layout):
                    warnings.extend(extract.table.worksheet_warnings())
                    if len(extract.table.malformed_lines):
                        parts.append(malformed_sheets(extract.table.name, extract.table.malformed_lines))
                    yield from [extract] if len(extract.table.lines) else []

    for extract in join_small(opened()):
        with gathering():
            if extract.rows in waiting:
                waiting[extract.rows].append(extract)
            elif forms:
                parts.append(read_wide(extract, forms, labels))
    for rows, read in (("items", read_long), ("events", read_events)):
        with gathering():
            if forms and waiting[rows]:
                parts.append(read(waiting.pop(rows), forms, labels))

    parameters = pd.DataFrame()
    for file in files("item_parameters"):
        with gathering():
            supplied, parameter_warnings = read_supplied(file)
            warnings += parameter_warnings
            parameters = match_parameters(supplied, forms.table()) if forms else parameters
    if key is None or forms is None:
        raise InputError(*problems)

    whole, items = stack(parts or [malformed_sheets("", np.zeros(0, int))]), forms.table()
    sheets, id_warnings = join_respelt_units(whole.sheets)
    return Marks(
        sheets=_with_plain_details(sheets),
        final=whole.final,
        erased=whole.erased,
        labels=list(labels.numbers),
        records=whole.records,
        headers=whole.headers,
        key=key,
        items=items,
        parameters=parameters,
        problems=problems + forms.problems + rounded_id_problems(sheets),
        warnings=warnings + whole.warnings + id_warnings + _shared_key_warnings(key, items),
    )


def _with_plain_details(sheets: pd.DataFrame) -> pd.DataFrame:
    flags = sheets["transcribed"].dropna().unique()
    transcribed = sheets["transcribed"].isin([flag for flag in flags if is_set(flag)]).astype("boolean")
    return sheets.assign(
        mode=sheets["mode"].str.lower(), transcribed=transcribed.mask(np.full(len(sheets), not len(flags)))
    )


def _shared_key_warnings(key: pd.DataFrame, items: pd.DataFrame) -> list[str]:
    tests = items["test_id"].dropna().unique()
    if len(tests) < 2 or key["test_id"].notna().any():
        return []
    return [
        f"{key['source_file'].iloc[0]} has no test_id, so its answers were applied to each of {listed(tests)}. "
        "If the tests differ, give each its own rows in the key."
    ]
