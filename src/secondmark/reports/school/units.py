"""The sections on a school's tests, its classes and the innocent explanations."""

from collections.abc import Mapping

from secondmark.phrases import counted
from secondmark.reports.rendering import chance, number
from secondmark.reports.school.class_chart import MOST_CLASSES
from secondmark.reports.school.words import Row, outcome, screened_sheets, surplus

TESTS_NOTE = (
    "Usual is how many erasures end right on honest sheets with the same final answers. The EDI and the state tier are "
    "given for comparison, and set no flag."
)
INNOCENT_NOTE = "The first five are already allowed for in the verdict. The others are not, so check them."


def test_rows(school: Row, parts: Mapping[str, list[Row]]) -> list[Row]:
    tests = parts["school_tests"] if len(parts["school_tests"]) > 1 else []
    named = [
        *((own["test_id"], own) for own in tests),
        ("All tests, this run" if tests else "This run", school),
        *((f"Earlier: {own['earlier_run']}", own) for own in parts["earlier_schools"]),
    ]
    return [{"Test or run": name, **_counts(own), "State tier": own["state_tier"]} for name, own in named]


def class_rows(classes: list[Row], titles: list[str]) -> list[Row]:
    return [
        {"Class": title, "Given by": own["administrator"], **_counts(own), "State z": number(own["state_z"], 1)}
        for own, title in zip(classes, titles, strict=True)
    ]


def classes_note(classes: list[Row]) -> str:
    if not classes:
        return "The extract names no classes in this school."
    screened = sum(classroom["p_value"] is not None for classroom in classes)
    if not screened:
        return "None of its classes was screened, so they are in the order of their ids."
    shown = f" The chart has the first {MOST_CLASSES}." if screened > MOST_CLASSES else ""
    return (
        f"The most unusual class is first.{shown} The grey bar spans the middle 90% of all classes on the same test. "
        "A class can be flagged inside it, where the changes crowd onto a few sheets, and be unflagged beyond it, "
        "where it also erases a lot to wrong answers."
    )


def innocent_rows(school: Row, parts: Mapping[str, list[Row]], odd_batches: Mapping[str, str]) -> list[Row]:
    def found(count: int | None, one: str, many: str | None = None, absent: str = "Not screened") -> str:
        return absent if count is None else counted(count, one, many) if count else "None"

    sheets = parts["students"]
    batches = {sheet["batch"] or sheet["source_file"] for sheet in sheets}
    odd = [f"{name} has {odd_batches[name]}" for name in sorted(batches & odd_batches.keys())]
    checks = {
        "Answers marked a row off, and then corrected": found(school["shifted_sheets"], "sheet"),
        "An ending guessed, and then answered again": found(school["redone_sheets"], "sheet"),
        "Students who simply erase a lot": found(school["heavy_erasers"], "student"),
        "Classes that check their work": found(school["checking_classes"], "class", "classes"),
        "Paper or online": f"{school['mode']}, each against its own norm" if school["mode"] else "Not recorded",
        "One student alone": _one_student(school, sheets),
        "A scribe": found(school["transcribed_sheets"], "sheet transcribed", "sheets transcribed", "Not recorded"),
        "An odd scan batch": "; ".join(odd) or "None of its batches or files is odd",
        "Rows left out of the analysis": found(len(parts["exclusions"]), "row"),
    }
    return [{"Explanation": name, "Found": text} for name, text in checks.items()]


def _one_student(school: Row, sheets: list[Row]) -> str:
    """The sheets may have been screened on more tests than the school, so the total is theirs."""
    screened = screened_sheets(sheets)
    if school["p_value"] is None or not screened:
        return "Not screened"
    most = max(screened, key=surplus)["screened_right"]
    total = sum(sheet["screened_right"] for sheet in screened)
    return f"The sheet that adds most has {most:,} of the school's {total:,} erasures that ended right"


def _counts(unit: Row) -> Row:
    return {
        "Sheets": number(unit["students"]),
        "Erasures": number(unit["erasures"]),
        "Ended right": number(unit["screened_right"]),
        "Usual": number(unit["usual_right"], 1),
        "p": chance(unit["p_value"]),
        "Verdict": outcome(unit["flagged"], unit["p_value"] is not None),
        "EDI": number(unit["edi"], 1),
        "_flagged": unit["flagged"],
    }
