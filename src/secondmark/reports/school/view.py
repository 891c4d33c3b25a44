"""What a school's page and its PDF packet both show, as texts that are ready to print."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from secondmark.phrases import counted, options_for, printable
from secondmark.reports.rendering import records
from secondmark.reports.school.class_chart import ClassChart
from secondmark.reports.school.grids import LEGEND, Grids
from secondmark.reports.school.sheets import SCORES_NOTE, crossers, score_rows, sheets_to_pull
from secondmark.reports.school.units import (
    INNOCENT_NOTE,
    TESTS_NOTE,
    class_rows,
    classes_note,
    innocent_rows,
    test_rows,
)
from secondmark.reports.school.words import CAUTION, SCHOOL, Row, class_title, page_stem, school_title, section
from secondmark.schemas.layouts import SHEET_IDS, UNIT_IDS
from secondmark.schemas.settings import Settings
from secondmark.schemas.stages import StoredTables

_OWN_TABLES = ("school_tests", "classes", "students", "erasures", "exclusions", "earlier_schools")
_SHEET_COLUMNS = [
    *(*UNIT_IDS, "test_id", "form_id", "student_id", "serial", "batch", "source_file"),
    *("source_line", "erasures", "wrong_to_right", "screened_right", "usual_right", "flagged"),
    *("score", "score_before"),
]
_LONG = {"students": _SHEET_COLUMNS, "erasures": [*SHEET_IDS, "item_id", "change", "screened"]}
_FEWEST_GRIDS, _MOST_GRIDS = 3, 24
# More letters of a school's name would not fit at the foot of a packet's pages.
_LONGEST_FOOTER = 100


def school_views(
    stored: StoredTables,
    tables: Mapping[str, pd.DataFrame],
    rows: Sequence[int],
    settings: Settings,
    source: Mapping[str, str],
) -> Iterator[Row]:
    """For each of these rows of `schools`. `source` has the `run` as it is typed, and the `digests` in words."""
    if not len(rows):
        return
    schools = tables["schools"].loc[list(rows)]
    own: dict[str, dict[tuple[str, str], list[Row]]] = {name: {} for name in _OWN_TABLES}
    for name in _OWN_TABLES:
        ids = {"school_id": list(schools["school_id"])}
        table = stored.select(name, ids, _LONG[name]) if name in _LONG else tables[name]
        for row in records(table.merge(schools[list(SCHOOL)])):
            own[name].setdefault((row["district_id"], row["school_id"]), []).append(row)
    chart, grids = ClassChart(tables["class_ranges"]), Grids(tables["items"])
    odd_batches = {row["batch"] or row["source_file"]: row["note"] for row in records(tables["batches"]) if row["note"]}
    for school in records(schools):
        parts = {name: groups.get((school["district_id"], school["school_id"]), []) for name, groups in own.items()}
        yield _view(school, parts, settings, source, chart, grids, odd_batches)


def _view(
    school: Row,
    parts: Mapping[str, list[Row]],
    settings: Settings,
    source: Mapping[str, str],
    chart: ClassChart,
    grids: Grids,
    odd_batches: Mapping[str, str],
) -> Row:
    classes, sheets = sorted(parts["classes"], key=_by_evidence), parts["students"]
    titles = [class_title(own) for own in classes]
    drawn = classes[: min(max(sum(own["flagged"] for own in classes), _FEWEST_GRIDS), _MOST_GRIDS)]
    groups = [(title, _in_class(own, sheets)) for own, title in zip(drawn, titles, strict=False)]
    if loose := [sheet for sheet in sheets if sheet["class_id"] is None]:
        groups += [
            (class_title({"test_id": test}), [sheet for sheet in loose if sheet["test_id"] == test])
            for test in dict.fromkeys(sheet["test_id"] for sheet in loose)
        ]
    ids = options_for({name: school[name] for name in SCHOOL})
    verdict = (
        "flagged for review" if school["flagged"] else "not screened" if school["p_value"] is None else "not flagged"
    )
    name = printable(school_title(school))
    order = ", the most unusual" if any(classroom["p_value"] is not None for classroom in classes) else ""
    return {
        "stem": page_stem(school["district_id"], school["school_id"]),
        "title": f"{name}: {verdict}",
        "footer": f"{name if len(name) <= _LONGEST_FOOTER else name[:_LONGEST_FOOTER] + '...'}: {verdict}",
        "summary": [
            school["finding"] or _plain_finding(school),
            _chances(school, settings),
            *_flagged_classes(school, classes),
        ],
        "caution": CAUTION,
        "sections": [
            section("tests", "Each test, and earlier runs", test_rows(school, parts), TESTS_NOTE),
            section("classes", "Classes against the state", class_rows(classes, titles), classes_note(classes))
            | {"chart": chart.draw(classes, titles)},
            section(
                "innocent",
                "Innocent explanations that were checked",
                innocent_rows(school, parts, odd_batches),
                INNOCENT_NOTE,
            ),
            section("scores", "Scores with and without the changes", score_rows(sheets, settings), SCORES_NOTE),
            *crossers(sheets, settings),
            *sheets_to_pull(sheets),
        ],
        "grids": [grid for title, own in groups if (grid := grids.draw(title, own, parts["erasures"]))],
        "grids_note": f"{LEGEND} Classes shown: {len(drawn):,} of {len(classes):,}{order}.",
        "command": printable(f"secondmark explain {source['run']} {ids}"),
        "digests": source["digests"],
    }


def _by_evidence(unit: Row) -> float:
    return 2.0 if unit["p_value"] is None else unit["p_value"]


def _in_class(classroom: Row, sheets: list[Row]) -> list[Row]:
    return [own for own in sheets if (own["class_id"], own["test_id"]) == (classroom["class_id"], classroom["test_id"])]


def _plain_finding(school: Row) -> str:
    if school["p_value"] is None:
        return f"It could not be screened: {school['note']}."
    return f"{counted(school['screened_right'], 'erasure')} ended right, where {school['usual_right']:,.1f} is usual."


def _flagged_classes(school: Row, classes: list[Row]) -> Iterator[str]:
    """Why a school that is not flagged has a page."""
    flagged = sum(classroom["flagged"] for classroom in classes)
    if flagged and not school["flagged"]:
        yield f"It has {counted(flagged, 'class that is', 'classes that are')} flagged for review."


def _chances(school: Row, settings: Settings) -> str:
    if school["p_value"] is None:
        return ""
    often = (
        "less than once in 10,000" if school["p_value"] < 1e-4 else f"about {10_000 * school['p_value']:,.0f} in 10,000"
    )
    return (
        f"Honest schools look this unusual {often} times. That is not the chance that this school is honest. Flags are "
        f"set so that, on average, at most {100 * settings.screen.false_discovery_rate:g}% of them "
        "fall on honest schools."
    )
