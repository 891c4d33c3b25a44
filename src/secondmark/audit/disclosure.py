"""What a bundle says about items. It leaves the test-security team, and items are used again."""

import re
from collections.abc import Iterator

import pandas as pd

from secondmark.analysis.stored import SIGNS, of_form, split_marks
from secondmark.audit.subjects import Subject
from secondmark.phrases import counted, without_records
from secondmark.schemas.layouts import FORM_IDS, OWN_NAMES, UNIT_IDS

_ITEM_IDS = [*FORM_IDS, "item_id"]
OF_TESTS = ("tests", "fits", "norms", "norm_parameters", "p_value_checks")
# With the final marks, a few sheets' scores give the other items' keys by elimination.
_SCORES = ["score", "score_before"]
_OF_KEYS = re.compile(r'key|right answer|parameter|\bitems? \(?"', re.IGNORECASE)


def disclosed_tables(subject: Subject, with_abilities: bool) -> dict[str, pd.DataFrame]:
    """The subject's `students`, and its part of each table that is not about units.

    An item's key and parameters are given if one of the subject's sheets has an erasure on it or, `with_abilities`,
    an answer. The other items of its forms keep only their names and places, which `final_marks` cannot be read
    without. Other tests and forms are left out.
    """
    run = subject.run
    sheets = subject.tables["students"]
    items = run["items"]
    is_taken = pd.Series(False, items.index)
    is_needed = pd.Series(False, items.index)
    for form_items, is_answered, is_erased in _items_by_form(subject, items):
        is_taken[form_items] = True
        is_needed[form_items[is_erased]] = True
        if with_abilities:
            is_needed[form_items[is_answered]] = True

    shown = items[is_taken].copy()
    is_withheld = ~is_needed[is_taken]
    shown.loc[is_withheld, shown.columns.difference([*_ITEM_IDS, "position"])] = None
    shown.loc[is_withheld, "note"] = "withheld from this bundle"
    if is_withheld.any():
        sheets = sheets.copy()
        sheets.loc[:, _SCORES] = None
    tables = {name: run[name][run[name]["test_id"].isin(sheets["test_id"].unique())] for name in OF_TESTS}
    tables["students"] = sheets
    tables["items"] = shown
    tables["item_parameters"] = run["item_parameters"].merge(items.loc[is_needed, _ITEM_IDS])
    tables["warnings"] = _disclosed_warnings(subject)
    return {name: table.reset_index(drop=True) for name, table in tables.items()}


def describe_disclosure(items: pd.DataFrame) -> str:
    """`items` is a bundle's table."""
    given = items["key"].count()
    return (
        f"The bundle gives the keys and parameters of the {counted(given, 'item')} that its evidence needs. It "
        f"withholds those of {counted(len(items) - given, 'other item')} on the same forms, and of all other forms."
    )


def _items_by_form(subject: Subject, items: pd.DataFrame) -> Iterator[tuple[pd.Index, list[bool], pd.Series]]:
    """For each form that the subject took: its rows of `items`, which were answered, and which erased."""
    erasures = subject.tables["erasures"]
    for ids, sheets in subject.tables["students"].groupby(list(FORM_IDS), dropna=False):
        form_items = of_form(items, *ids)
        marks_by_item = zip(*map(split_marks, sheets["final_marks"]), strict=True)
        is_answered = [not set(marks) <= set(SIGNS.values()) for marks in marks_by_item]
        erased_items = erasures.merge(sheets[list(FORM_IDS)].head(1))["item_id"]
        yield form_items.index, is_answered, form_items["item_id"].isin(erased_items)


def _disclosed_warnings(subject: Subject) -> pd.DataFrame:
    """Warnings are about the whole run, and may quote any key or unit. A doubt of a given key is in its item's note."""
    warnings = subject.run["warnings"]
    sheets = subject.tables["students"]
    known = {*OWN_NAMES, *sheets[[*UNIT_IDS, *FORM_IDS, "mode", "batch"]].stack().dropna().unique()}
    key_files = [file.name for file in subject.run.manifest.inputs if file.role in ("key", "item_parameters")]
    rows = [
        (stage, without_records(message, known))
        for stage, message in warnings[["stage", "message"]].itertuples(index=False)
        if not _OF_KEYS.search(message) and not any(name in message for name in key_files)
    ]
    if withheld := len(warnings) - len(rows):
        rows.append(("export", f"This bundle withholds {counted(withheld, 'warning')} about keys or items."))
    return pd.DataFrame(rows, columns=["stage", "message"], dtype="str")
