"""Tables that may be published: no student's row, and no small group that can be read or worked out."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secondmark.phrases import counted
from secondmark.reports.csv_files import as_csv
from secondmark.reports.school.words import CAUTION, SCHOOL
from secondmark.schemas.layouts import UNIT_IDS
from secondmark.schemas.rules import SHEET_RULES
from secondmark.schemas.stages import Files, StoredTables

Integers = NDArray[np.int64]
_COUNTS = ["erasures", "wrong_to_right", "right_to_wrong", "wrong_to_wrong"]
_VERDICT = ["p_value", "q_value", "flagged"]
_LEVELS = {"districts": list(SCHOOL[:1]), "schools": list(SCHOOL)}
_WHOLE_UNITS = {"districts": "district", "schools": "school", "classes": "class"}
# What such a row has in the place of its ids names no unit.
_WITHOUT_IDS = [rule.fault for rule in SHEET_RULES if rule.column in ("malformed", "key_row")]
_MEANINGS = {
    "students": "Different students. One who was at two schools counts in each, but once in a total.",
    "sheets": "Answer sheets analysed. A student has one for each test.",
    "rows_left_out": "Some of its rows in the extract were left out of the analysis, and are in none of its counts.",
    "classes_left_out": "Its classes whose rows were all left out.",
    "flagged": "Flagged for review. It is empty for a unit that was not screened.",
}


def public_files(stored: StoredTables, fewest: int) -> Files:
    """The state, its districts and their schools, over all tests. Tables by test would give hidden cells away."""
    tables = {name: stored.select(name, {}) for name in ("tests", "dictionary", "exclusions", *_WHOLE_UNITS)}
    left_out = {"rows": tables["exclusions"]} | {level: _left_out_whole(tables, level) for level in _WHOLE_UNITS}
    # A row for each student at each school. `unit` is its row in the table in hand, or -1, and `parent` in the last.
    people = stored.select("students", {}, [*SCHOOL, "student_id"]).drop_duplicates()
    people = people.assign(student=pd.factorize(people["student_id"])[0], parent=0)

    state = tables["tests"][["students", *_COUNTS]].sum().to_frame().T
    sizes = np.array([people["student"].nunique()])
    hidden = sizes < fewest
    published = {"state": _published(state, [], sizes, hidden, left_out)}
    for level, ids in _LEVELS.items():
        table = tables[level]
        if table.empty:
            continue
        people["unit"] = _row_of(people, table, ids)
        members = people[["parent", "unit", "student"]].drop_duplicates()
        sizes = _count_in_units(members["unit"].to_numpy(), len(table))
        hidden = _suppress(members, sizes, hidden, fewest)
        published[level] = _published(table, ids, sizes, hidden, left_out)
        people["parent"] = people["unit"]

    notes = _notes(tables["dictionary"], left_out, fewest)
    files = [(f"{name}.csv", [as_csv(table)]) for name, table in published.items()]
    return [*files, ("README.txt", ["\n\n".join(notes).encode(), b"\n"])]


def _left_out_whole(tables: Mapping[str, pd.DataFrame], level: str) -> pd.DataFrame:
    """The ids of the units that have rows in the extract, and none in the analysis."""
    ids = list(UNIT_IDS[: list(_WHOLE_UNITS).index(level) + 1])
    rows = tables["exclusions"]
    units = rows.loc[~rows["reason"].isin(_WITHOUT_IDS), ids].dropna(subset=ids[-1]).drop_duplicates()
    return units[_row_of(units, tables[level][ids].drop_duplicates(), ids) < 0]


def _count_in_units(unit: Integers, units: int) -> Integers:
    return np.bincount(unit[unit >= 0], minlength=units)


def _row_of(rows: pd.DataFrame, units: pd.DataFrame, ids: list[str]) -> Integers:
    """The row of `units` to which each of `rows` belongs, or -1. The state has no ids, and holds them all."""
    if not ids:
        return np.zeros(len(rows), int)
    numbered = units[ids].assign(row=np.arange(len(units)))
    return rows[ids].merge(numbered, how="left")["row"].fillna(-1).to_numpy(int)


def _suppress(
    members: pd.DataFrame, sizes: Integers, hidden_parents: NDArray[np.bool_], fewest: int
) -> NDArray[np.bool_]:
    """Within each parent, the sheets not shown (of hidden units, and in no unit) are nobody's or `fewest` students'.

    `members` has a row for each `student` of each `unit` in each `parent`. A student may be in several.
    """
    # Whether groups together reach `fewest` different students can be told from that many of each.
    sample = members.groupby(["parent", "unit"]).head(fewest)
    families: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for parent, unit, student in sample.itertuples(index=False):
        families[parent][unit].add(student)

    hidden = np.zeros(len(sizes), bool)
    for parent, units in families.items():
        unseen = units.pop(-1, set())
        for unit in sorted(units, key=lambda unit: (sizes[unit], unit)):
            hidden[unit] = hidden_parents[parent] or sizes[unit] < fewest or 0 < len(unseen) < fewest
            if hidden[unit]:
                unseen |= units[unit]
    return hidden


def _published(
    table: pd.DataFrame,
    ids: list[str],
    students: Integers,
    hidden: NDArray[np.bool_],
    left_out: Mapping[str, pd.DataFrame],
) -> pd.DataFrame:
    # A run of format 1 has no names.
    labels = table.filter([label for name in ids for label in (name, name.replace("_id", "_name"))])
    sizes = pd.DataFrame({"students": pd.array(students, "Int64"), "sheets": table["students"]})
    values = sizes.join(table.filter([*_COUNTS, *_VERDICT]))
    if "flagged" in values:
        values["flagged"] = values["flagged"].mask(values["p_value"].isna())
    values["rows_left_out"] = pd.array(_count_in_units(_row_of(left_out["rows"], table, ids), len(table)) > 0)
    values["classes_left_out"] = pd.array(_count_in_units(_row_of(left_out["classes"], table, ids), len(table)))
    values = values.mask(pd.Series(hidden, table.index), axis=0)
    return labels.dropna(axis=1, how="all").assign(suppressed=hidden).join(values)


def _notes(dictionary: pd.DataFrame, left_out: Mapping[str, pd.DataFrame], fewest: int) -> list[str]:
    notes = [
        CAUTION,
        f"A row with suppressed = true has no values. It has fewer than {fewest} students, or it is hidden so that "
        "such a row cannot be worked out by subtraction. Any other empty cell could not be computed.",
    ]
    for reason, rows in left_out["rows"].groupby("reason").size().items():
        notes.append(f"Left out of every count: {counted(rows, 'row')} of the extract ({reason}).")
    for level, singular in _WHOLE_UNITS.items():
        if len(left_out[level]):
            notes.append(f"All the rows of {counted(len(left_out[level]), singular, level)} were left out.")
    meanings = dictionary.drop_duplicates("column").set_index("column")["meaning"].to_dict() | _MEANINGS
    columns = ("students", "sheets", *_COUNTS, *_VERDICT, "rows_left_out", "classes_left_out")
    return notes + [f"{column}: {meanings[column]}" for column in columns]
