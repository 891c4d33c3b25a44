"""The rules that input must meet. Each becomes one Great Expectations expectation on one column."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from secondmark.schemas.layouts import UNIT_IDS
from secondmark.schemas.limits import MOST_POSITION

Outcome = Literal["stop", "exclude", "skip", "warn"]


@dataclass(frozen=True)
class Rule:
    """`expectation` completes "expect_column_values_to_". `fault` may name a failing row's fields in braces.

    "exclude" leaves a sheet out as faulty. "skip" leaves it out as a matter of course, and never stops the run.
    """

    column: str
    expectation: str
    outcome: Outcome
    fault: str
    remedy: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


def _present(column: str, outcome: Outcome, fault: str, remedy: str) -> Rule:
    return Rule(column, "not_be_null", outcome, fault, remedy)


def _between(column: str, low: float, high: float | None, outcome: Outcome, fault: str, remedy: str) -> Rule:
    return Rule(column, "be_between", outcome, fault, remedy, {"min_value": low, "max_value": high})


def _none(column: str, outcome: Outcome, fault: str, remedy: str) -> Rule:
    return _between(column, 0, 0, outcome, fault, remedy)


KEY_RULES = (
    _present("item_id", "stop", "the item_id is empty", "Name the item, or delete the row."),
    _none("unkeyed", "stop", "item {item_id} has no key", "Give its right answer, or a role that is left out."),
    _none("unplaced", "stop", "item {item_id} has no usable position", f"Give a whole number, 1 to {MOST_POSITION:,}."),
    _none(
        "unknown_role",
        "stop",
        "item {item_id} has the unknown role {role}",
        "List it under [key] in the settings, as operational or left_out.",
    ),
    _none("repeats", "stop", "item {item_id} is keyed twice", "Keep one row, and write two right answers as A|C."),
)

PARAMETER_RULES = (
    _none("unreadable", "stop", "item {item_id} has a parameter that is not a number", "Correct the value."),
    _none("repeats", "stop", "item {item_id} is given twice", "Keep one row."),
    *(
        _between(name, -bound, bound, "stop", f"{name} of item {{item_id}} is beyond {bound:,}", "Give it in logits.")
        for name, bound in (("a", 50), ("b", 10**9), ("slope", 50), ("intercept", 500))
    ),
    _between("c", 0, 0.99, "stop", "c of item {item_id} is not a probability below 1", "Give c from 0 to 0.99."),
)

# A sheet that breaks several rules is listed under the first.
SHEET_RULES = (
    _none(
        "malformed",
        "exclude",
        "the row has more or fewer fields, or characters, than the others",
        "Export the file again, whole, with quotes around any text that holds the separator.",
    ),
    _none("key_row", "skip", "the row holds the key", "It needs no action."),
    _none("unwanted", "skip", "its unit or batch was left out on request", "It needs no action."),
    _none(
        "later_sitting",
        "skip",
        "the row is of a later sitting of the same test, and the first sitting is analysed",
        "To analyse later sittings, run their rows on their own.",
    ),
    _present("student_id", "exclude", "the student_id is empty", "Fill in the ids."),
    _between(
        "form",
        0,
        None,
        "exclude",
        "the test or form is empty or not in the key",
        "Spell test_id and form_id alike in the key and the extract.",
    ),
    _none(
        "overlong",
        "exclude",
        "the string of answers goes on past the last item of its key",
        "Check the form_id, and list every item in the key, with its position and role.",
    ),
    _between("marks", 1, None, "skip", "the sheet is blank", "Absent students need no action."),
    _none(
        "conflicting",
        "exclude",
        "conflicting duplicate: the same student has other records with different marks",
        "Keep the right scan, or correct the student_id.",
    ),
    _none("copy", "exclude", "exact duplicate of an earlier record, which is analysed", "Give each sheet once."),
)

MISCODED_RULE = _none(
    "miscoded",
    "exclude",
    "its answers, or those of its class, fit the key of another form or test, so it is neither screened nor cleared",
    "Correct the form_id or test_id, or the key, and run again.",
)

UNKNOWN_MARK_RULE = _none(
    "unknown_marks",
    "stop",
    "found {mark}, but the options are {options} or blank",
    "Correct the file, or list the code under [marks] in the settings, as options, omitted, multiple, not_reached or "
    "not_given.",
)

ANALYSED_SHEET_RULES = (
    *(
        _present(name, "warn", f"the {name} is empty, so the sheet joins no unit at or below that level", "Fill it in.")
        for name in UNIT_IDS
    ),
    _present("mode", "warn", "the mode is empty, so the sheet is normed apart from those that have one", "Fill it in."),
    *(
        _none(
            f"respelt_{name}",
            "warn",
            f"the {name} differs from another only in letter case or leading zeros, and counts as another unit",
            "If they are one, spell them alike.",
        )
        for name in UNIT_IDS
    ),
    *(
        _none(
            f"placeholder_{name}",
            "warn",
            f"the {name} is {{{name}}}, which often stands for a missing one, and it counts as an id like any other",
            "If it is missing, fill it in or empty the cell, so that unrelated sheets are not taken together.",
        )
        for name in ("student_id", *UNIT_IDS)
    ),
    _none(
        "shared_serial",
        "warn",
        "the serial also occurs with another student_id, and both sheets are analysed",
        "If one sheet was scanned twice, keep one scan.",
    ),
    _none(
        "ends_file",
        "warn",
        "the last sheet alone lacks rows for some items, so the file may be cut short",
        "Check that it is whole.",
    ),
    _none(
        "shared_id",
        "warn",
        "the student_id also occurs in another class or school, and both sheets are analysed",
        "If they are one student, keep one sheet.",
    ),
    _none(
        "remarked",
        "warn",
        "an erased mark equals the final mark, which is not counted as an erasure",
        "If this is common, check what the erased columns hold.",
    ),
    _none(
        "stray_marks",
        "warn",
        "there are marks on items that the key gives only for other tests or forms, and they are ignored",
        "Check the test_id and form_id.",
    ),
)
