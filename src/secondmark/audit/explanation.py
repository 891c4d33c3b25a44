"""Why a unit has its verdict, as plain values: from the unit down to each erasure, and up to the models."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from secondmark.audit.subjects import PATH, Subject
from secondmark.reports.rendering import records
from secondmark.schemas.layouts import FORM_IDS, UNIT_IDS
from secondmark.schemas.spelling import plain_name

Row = dict[str, Any]
# Each table of units, its level, and the columns that tell its rows apart.
_LEVELS = (
    ("districts", "district", UNIT_IDS[:1]),
    ("schools", "school", UNIT_IDS[:2]),
    ("classes", "class", (*UNIT_IDS, "test_id")),
    ("students", "student", (*PATH, "test_id")),
)
_SUMS = ("erasures", "tested_erasures", "ended_right", "edi_expected", "edi_variance")
_CONTINUITY_CORRECTION = -0.5
# The p-values of these releases do not mean what today's do.
_EARLIER_SCREENS = ("0.1.0", "0.2.0", "0.3.0", "0.4.0")


def explain(subject: Subject, disclosed: Mapping[str, pd.DataFrame] | None = None) -> Row:
    """`disclosed` are the tables of the subject's bundle. With them, nothing is said that they do not hold."""
    manifest = subject.run.manifest
    source = disclosed or subject.run.tables
    tables = {name: disclosed[name] for name in subject.tables} if disclosed else subject.tables
    units = _tree(tables)
    if subject.level == "student" and "erasures" in tables:
        # Only this needs the numerical libraries, which are slow to load.
        from secondmark.audit.ability import explain_ability

        for sheet in units:
            sheet["ability"] = explain_ability(source, sheet)
    sheets = tables.get("students", pd.DataFrame(columns=["test_id", "source_file"]))

    def of_its_tests(name: str) -> list[Row]:
        table = source[name]
        return records(table[table["test_id"].isin(sheets["test_id"].unique())])

    return {
        "run_id": manifest.run_id,
        "manifest_sha256": manifest.evidence.manifest_sha256 if manifest.evidence else subject.run.digest,
        "made_by": manifest.versions["secondmark"],
        "ranked_among_like_units": manifest.versions["secondmark"] not in _EARLIER_SCREENS,
        "level": subject.level,
        "ids": dict(subject.ids),
        "settings": {name: manifest.settings.get(name) for name in ("screen", "state_rules", "scoring")},
        "units": units,
        "has_erasures": "erasures" in source,
        "excluded": records(tables["exclusions"]),
        "calibration": [fit for fit in of_its_tests("fits") if not fit["model"].startswith("tree_")],
        "norms": of_its_tests("norms"),
        "item_notes": _item_notes(source["items"], tables.get("erasures")),
        "warnings": list(source["warnings"]["message"]),
        "inputs": [file.model_dump() for file in manifest.inputs if _concerns(file.role, file.name, tables.values())],
    }


def _item_notes(items: pd.DataFrame, erasures: pd.DataFrame | None) -> list[Row]:
    """Doubts of the key, and the like, on items that the subject erased."""
    noted = items.loc[items["note"].notna(), [*FORM_IDS, "item_id", "note"]]
    if erasures is None or noted.empty:
        return []
    erased = erasures[[*FORM_IDS, "item_id"]].drop_duplicates()
    matches = noted.merge(erased.rename(columns={"form_id": "sheet_form"}))
    # A key without forms applies to every form.
    forms = matches[["form_id", "sheet_form"]].fillna("").map(plain_name)
    is_its_form = (forms["form_id"] == "") | (forms["form_id"] == forms["sheet_form"])
    return records(matches.loc[is_its_form, noted.columns].drop_duplicates())


def _tree(tables: dict[str, pd.DataFrame]) -> list[Row]:
    """The subject's rows. Each has its `parts`, those that add most first, or for a sheet its `changes`."""
    found: dict[tuple[Any, ...], Row] = {}
    tops: list[Row] = []
    levels = [(table, level, ids) for table, level, ids in _LEVELS if table in tables]
    for depth, (table, level, ids) in enumerate(levels):
        for row in records(tables[table]):
            found[level, *(row[name] for name in ids)] = unit = {"level": level, **row, "parts": []}
            parents = (found.get((above, *(row[name] for name in own))) for _, above, own in levels[:depth][::-1])
            (next(filter(None, parents))["parts"] if depth else tops).append(unit)
    by_test = _grouped(tables.get("school_tests"), UNIT_IDS[:2])
    changes = _grouped(tables.get("erasures"), _LEVELS[-1][2])
    for (level, *key), unit in reversed(found.items()):
        unit["parts"].sort(key=surplus, reverse=True)
        if level == "school":
            unit["tests"] = by_test[tuple(key)]
        if level == "student":
            unit["changes"] = changes[tuple(key)]
        if "erasures" in tables:
            unit["sums"] = _sums([*map(_as_sums, unit.get("changes", [])), *(part["sums"] for part in unit["parts"])])
    return tops


def surplus(unit: Row) -> float:
    """How many more erasures ended right than on honest sheets; failing a screen, than the item model expects."""
    if unit.get("usual_right") is not None:
        return unit["screened_right"] - unit["usual_right"]
    return unit["ended_right"] - unit["edi_expected"]


def _grouped(table: pd.DataFrame | None, ids: tuple[str, ...]) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in [] if table is None else records(table):
        groups[tuple(row[name] for name in ids)].append(row)
    return groups


def _as_sums(erasure: Row) -> Row:
    is_tested, chance = erasure["probability"] is not None, erasure["probability"] or 0.0
    ended_right = is_tested and erasure["change"].endswith("right")
    return dict(zip(_SUMS, (1, is_tested, ended_right, chance, chance * (1 - chance)), strict=True))


def _sums(parts: list[Row]) -> Row:
    """Added up from the erasures, and not read from the unit's own row, so that the two can be compared."""
    sums = {name: sum(part[name] for part in parts) for name in _SUMS}
    gap = sums["ended_right"] - sums["edi_expected"] + _CONTINUITY_CORRECTION
    return sums | {"edi": gap / math.sqrt(sums["edi_variance"]) if sums["edi_variance"] else None}


def _concerns(role: str, name: str, tables: Iterable[pd.DataFrame]) -> bool:
    files = (file for table in tables if "source_file" in table for file in table["source_file"].unique())
    return role != "extract" or any(file == name or file.startswith(f"{name}[") for file in files)
