"""The sections on a school's scores and single sheets."""

from collections.abc import Iterator

from secondmark.phrases import counted, listed, place_of
from secondmark.reports.rendering import number
from secondmark.reports.school.words import Row, class_title, screened_sheets, section, surplus
from secondmark.schemas.settings import Settings
from secondmark.schemas.spelling import plain_name

SCORES_NOTE = "Without the changes, each erased mark counts as the answer. Most changes are a student's own."
_MOST_PULLED, _MOST_CROSSED, _LEAST_SURPLUS = 60, 100, 2


def score_rows(sheets: list[Row], settings: Settings) -> list[Row]:
    rows = []
    for test, cut in _cuts(sheets, settings).items():
        own = [sheet for sheet in sheets if sheet["test_id"] == test]
        before, after = (sum(sheet[name] for sheet in own) / len(own) for name in ("score_before", "score"))
        counts = {
            "Cut score": cut or 0,
            "At the cut without": sum(sheet["score_before"] >= (cut or 0) for sheet in own),
            "At the cut with": sum(sheet["score"] >= (cut or 0) for sheet in own),
            "Crossed up": sum(_crosses(sheet, cut) > 0 for sheet in own),
            "Crossed down": sum(_crosses(sheet, cut) < 0 for sheet in own),
        }
        means = {"Mean without": number(before, 1), "Mean with": number(after, 1)}
        at_cut = {name: None if cut is None else number(count) for name, count in counts.items()}
        rows.append({"Test": test, "Sheets": number(len(own)), **means, **at_cut})
    return rows


def crossers(sheets: list[Row], settings: Settings) -> Iterator[Row]:
    cuts = _cuts(sheets, settings)
    if crossed := [sheet for sheet in sheets if _crosses(sheet, cuts[sheet["test_id"]]) > 0]:
        rows = list(map(_sheet_row, sorted(crossed, key=surplus, reverse=True)[:_MOST_CROSSED]))
        note = f"Shown: {len(rows):,} of {len(crossed):,}. Honest changes cross the cut too, so this accuses no one."
        yield section("crossed", "Students whom the changes took up to the cut score", rows, note)


def sheets_to_pull(sheets: list[Row]) -> Iterator[Row]:
    chosen = sorted((sheet for sheet in sheets if surplus(sheet) >= _LEAST_SURPLUS), key=surplus, reverse=True)
    yield section(
        "pull", "Sheets to pull", list(map(_sheet_row, chosen[:_MOST_PULLED])), _pull_note(sheets, len(chosen))
    )


def _pull_note(sheets: list[Row], chosen: int) -> str:
    screened_tests = {sheet["test_id"] for sheet in screened_sheets(sheets)}
    if not screened_tests:
        return "None of its sheets was screened, so none is picked out and none is cleared."
    found = counted(chosen, "sheet has", "sheets have")
    sentences = [f"{found} at least {_LEAST_SURPLUS} more erasures ending right than is usual."]
    if chosen > _MOST_PULLED:
        sentences.append(f"The first {_MOST_PULLED} are shown.")
    if unscreened := {sheet["test_id"] for sheet in sheets if sheet["erasures"]} - screened_tests:
        sentences.append(f"Its sheets of {listed(sorted(unscreened))} were not screened.")
    return " ".join([*sentences, "This says nothing against a student."])


def _cuts(sheets: list[Row], settings: Settings) -> dict[str | None, int | None]:
    """For each of their tests."""
    cuts = {plain_name(test): cut for test, cut in settings.report.cut_scores.items()}
    tests = {sheet["test_id"] for sheet in sheets}
    return {test: cuts.get(plain_name(test or ""), settings.report.cut_score) for test in sorted(tests, key=str)}


def _crosses(sheet: Row, cut: int | None) -> int:
    """1 if the changes took the score up to the cut, and -1 if they took it below."""
    return 0 if cut is None else (sheet["score"] >= cut) - (sheet["score_before"] >= cut)


def _sheet_row(sheet: Row) -> Row:
    return {
        "Student": sheet["student_id"],
        "Class": class_title(sheet),
        "Serial": sheet["serial"],
        "Batch": sheet["batch"],
        "Row": place_of(sheet),
        "Erasures": number(sheet["erasures"]),
        "Wrong to right": number(sheet["wrong_to_right"]),
        "Score without": number(sheet["score_before"]),
        "Score with": number(sheet["score"]),
        "_flagged": sheet["flagged"],
    }
