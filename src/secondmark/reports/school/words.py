"""The names, verdicts and tables that all parts of a school's view are made of."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from secondmark.phrases import printable
from secondmark.schemas.layouts import UNIT_IDS

SCHOOL = UNIT_IDS[:2]
CAUTION = (
    "A flag is a reason to look, not proof. It says that erasures favoured right answers in a way that honest erasing "
    "seldom does. It does not say who changed them, or why, and a school without a flag is not thereby cleared."
)
_TEXT_HEADINGS = {
    *("Test or run", "Class", "Verdict", "State tier", "Explanation", "Found"),
    *("Test", "Student", "Serial", "Batch", "Row", "Given by"),
}
Row = dict[str, Any]


def school_title(school: Mapping[str, Any]) -> str:
    own, district = (_label(school, level) for level in ("school", "district"))
    return f"School {own}" + (f", district {district}" if district else "")


def class_title(unit: Row) -> str:
    return printable(", ".join(filter(None, [_label(unit, "class") or "No class", unit["test_id"]])))


def outcome(flagged: Any, screened: bool) -> str:
    if pd.isna(flagged):
        return "Not in that run"
    if not screened:
        return "Not screened"
    return "\N{BLACK UP-POINTING TRIANGLE} For review" if flagged else "Not flagged"


def page_stem(district_id: Any, school_id: str) -> str:
    """Ids may hold anything, and differ only in letter case, so a digest keeps their file names apart."""
    ids = [name for name in (district_id, school_id) if isinstance(name, str)]
    readable = "-".join(re.sub(r"[^A-Za-z0-9]+", "_", name)[:30] for name in ids)
    return f"{readable}-{hashlib.sha256(repr(ids).encode()).hexdigest()[:8]}"


def section(name: str, title: str, rows: list[Row], note: str) -> Row:
    """Columns that are empty throughout are dropped."""
    headings = [
        heading for heading in (rows[0] if rows else []) if heading[0] != "_" and any(row[heading] for row in rows)
    ]
    return {
        "name": name,
        "title": title,
        "headings": headings,
        "kinds": ["text" if heading in _TEXT_HEADINGS else "number" for heading in headings],
        "rows": [[printable(row[heading] or "") for heading in headings] for row in rows],
        "flagged": [bool(row.get("_flagged")) for row in rows],
        "note": note,
        "chart": None,
    }


def screened_sheets(sheets: list[Row]) -> list[Row]:
    return [sheet for sheet in sheets if sheet["screened_right"] is not None]


def surplus(sheet: Row) -> float:
    return (sheet["screened_right"] or 0) - (sheet["usual_right"] or 0)


def _label(unit: Mapping[str, Any], level: str) -> str:
    own, name = (text if isinstance(text := unit.get(f"{level}_{part}"), str) else "" for part in ("id", "name"))
    return f"{own} ({name})" if name else own
