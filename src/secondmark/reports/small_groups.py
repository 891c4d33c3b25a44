"""The tables as the overview and the workbook show them: with no group so small that its counts are a child's.

Such a group keeps its ids, its number of sheets and its verdict, so that no flag goes unseen.
"""

from collections.abc import Mapping

import pandas as pd

from secondmark.phrases import counted, place_of
from secondmark.schemas.layouts import FORM_IDS, PLACE, UNIT_IDS, UNIT_NAMES
from secondmark.schemas.stages import StoredTables
from secondmark.schemas.tables import CHANGES

FEWEST_STUDENTS = 5
WITHHELD = f"A group of fewer than {FEWEST_STUDENTS} students has its counts in the run's tables, and not here."
_UNIT_IDS = {
    "districts": [*UNIT_IDS[:1]],
    "schools": [*UNIT_IDS[:2]],
    "school_tests": [*UNIT_IDS[:2], "test_id"],
    "classes": [*UNIT_IDS, "test_id"],
}
_KEPT = {
    *(*UNIT_IDS, *UNIT_NAMES, *FORM_IDS, *PLACE, "earlier_run", "batch"),
    *("students", "screened", "screened_tests", "flagged", "flagged_tests", "note"),
}


def without_small_groups(stored: StoredTables, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Each table of groups gains `withheld`, and each with verdicts `screened`, since a p-value may be withheld."""
    classes = tables["classes"]
    small = {level: _has_few_students(stored, tables[level], ids, classes) for level, ids in _UNIT_IDS.items()}
    small["schools"] |= _has_few_screened(tables["schools"], tables["school_tests"])
    # An earlier run left only its number of sheets, and a student may have one for each test.
    small["earlier_schools"] = tables["earlier_schools"]["students"] < FEWEST_STUDENTS * len(tables["tests"])
    small["tests"] = tables["tests"]["students"] < FEWEST_STUDENTS
    small["batches"] = tables["batches"]["students"] < FEWEST_STUDENTS
    small["answer_changes"] = tables["answer_changes"].eval("changers + keepers") < FEWEST_STUDENTS

    shown = {name: _withhold(tables[name], rows.fillna(False).astype(bool)) for name, rows in small.items()}
    for level, ids in _UNIT_IDS.items():
        shown[level] = _with_safe_words(shown[level], ids, tables)
    shown["items"] = _without_rare_items(tables["items"])
    odd_and_small = shown["batches"]["withheld"] & shown["batches"]["note"].notna()
    shown["warnings"] = _without_batch_rates(tables["warnings"], shown["batches"][odd_and_small])
    shown["batches"].loc[odd_and_small, "note"] = "odd"
    return {**tables, **shown}


def by_evidence(units: pd.DataFrame) -> pd.DataFrame:
    """The flagged first, and then by p-value. A withheld p-value cannot be read from its row's place."""
    return units.sort_values(["flagged", "p_value"], ascending=[False, True], kind="stable")


def _has_few_students(stored: StoredTables, units: pd.DataFrame, ids: list[str], classes: pd.DataFrame) -> pd.Series:
    """A student has one sheet in a class, so students are counted only in a unit whose classes are all small."""
    if "class_id" in ids:
        return units["students"] < FEWEST_STUDENTS
    largest_class = _for_units(units, classes.groupby(ids, dropna=False)["students"].max())
    in_doubt = largest_class.fillna(0) < FEWEST_STUDENTS
    if not in_doubt.any():
        return in_doubt
    unit_id = "school_id" if "school_id" in ids else "district_id"
    sheets = stored.select("students", {unit_id: list(units.loc[in_doubt, unit_id].unique())}, [*ids, "student_id"])
    students = _for_units(units, sheets.groupby(ids, dropna=False)["student_id"].nunique())
    return in_doubt & (students < FEWEST_STUDENTS)


def _has_few_screened(schools: pd.DataFrame, school_tests: pd.DataFrame) -> pd.Series:
    """The screen's counts of a school are those of its screened tests alone."""
    screened = school_tests.dropna(subset="p_value").groupby(_UNIT_IDS["schools"], dropna=False)
    return _for_units(schools, screened["students"].sum()) < FEWEST_STUDENTS


def _quotes_small_part(units: pd.DataFrame, ids: list[str], tables: Mapping[str, pd.DataFrame]) -> pd.Series:
    """A finding may give the counts of the most unusual test, or of the `standout_classes` most unusual classes."""
    by_test = tables["school_tests"].groupby(list(dict.fromkeys([*ids, "test_id"])), dropna=False)
    tests = by_test.agg({"students": "sum", "p_value": "min"}).reset_index()
    small_test = _first_small_place(units, ids, tests) == 1
    small_class = _first_small_place(units, ids, tables["classes"]) <= units["standout_classes"].astype(float)
    return units["finding"].notna() & (small_test | small_class)


def _first_small_place(units: pd.DataFrame, ids: list[str], parts: pd.DataFrame) -> pd.Series:
    """Where the first small one comes among each unit's `parts`, when they are ranked by p-value from 1."""
    ranked = parts[ids].assign(place=parts.groupby(ids, dropna=False)["p_value"].rank(method="min"))
    small = ranked[parts["students"] < FEWEST_STUDENTS]
    return _for_units(units, small.groupby(ids, dropna=False)["place"].min())


def _for_units(units: pd.DataFrame, values: pd.Series) -> pd.Series:
    """`values` is indexed by ids. A unit without one gets NaN."""
    found = units[list(values.index.names)].merge(values.rename("value").reset_index(), how="left")
    return found["value"].astype(float).set_axis(units.index)


def _withhold(table: pd.DataFrame, small: pd.Series) -> pd.DataFrame:
    if "p_value" in table:
        table = table.assign(screened=table["p_value"].notna())
    masked = {name: table[name].mask(small) for name in table if name not in _KEPT}
    return table.assign(**masked, withheld=small)


def _with_safe_words(units: pd.DataFrame, ids: list[str], tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    finding = units["finding"].mask(units["withheld"] & units["flagged"], WITHHELD)
    if "standout_classes" in units:
        for row, unit in units[_quotes_small_part(units, ids, tables)].iterrows():
            finding[row] = (
                f"{counted(unit['screened_right'], 'erasure')} ended right, where {unit['usual_right']:,.1f} is usual. "
                f"A group of fewer than {FEWEST_STUDENTS} students stands out, and its counts are in the run's tables."
            )
    # Any other note of a small group would say whether its students erased.
    return units.assign(finding=finding, note=units["note"].mask(units["withheld"], WITHHELD))


def _without_rare_items(items: pd.DataFrame) -> pd.DataFrame:
    """The items of a form that one student took would list that student's answers."""
    rare = (items["answers"] + items["erasures"] < FEWEST_STUDENTS).fillna(False)
    return items.assign(**{name: items[name].mask(rare) for name in ("answers", "share_right", *CHANGES)})


def _without_batch_rates(warnings: pd.DataFrame, batches: pd.DataFrame) -> pd.DataFrame:
    """The warning about an odd batch begins with its place, and gives its note and its rates."""
    messages = warnings["message"]
    for batch in batches.itertuples():
        place = f"{place_of(batch)}: "
        about_it = messages.str.startswith(place) & messages.str.contains(batch.note, regex=False)
        messages = messages.mask(about_it, f"{place}this batch or file is odd. {WITHHELD}")
    return warnings.assign(message=messages)
