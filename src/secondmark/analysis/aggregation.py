"""The tables of students, classes, schools, districts and tests: published indices beside the screen's verdicts."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from secondmark.analysis.screening import screen_tests
from secondmark.analysis.units import Units, find_units, parent_of
from secondmark.schemas.stages import Scores
from secondmark.schemas.tables import CHANGES
from secondmark.stats.arrays import group_sums
from secondmark.stats.indices import CONTINUITY_CORRECTION, edi, state_z
from secondmark.stats.norm import Tally
from secondmark.stats.screen import funnel_limits, judge, pool

_SUMMED = (*CHANGES, "tested_erasures", "ended_right", "edi_expected", "edi_variance", "ability_variance")
_FUNNEL_TAILS = [0.025, 0.001]


def aggregate_units(
    sheets: pd.DataFrame, scores: Scores, fits: pd.DataFrame, false_discovery_rate: float
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The tables by name, and warnings."""
    tests = find_units(sheets, None, ["test_id"])
    by_test = {
        "students": Units(sheets, np.arange(len(sheets))),
        "classes": find_units(sheets, "class_id", ["test_id"]),
        "schools": find_units(sheets, "school_id", ["test_id"]),
        "districts": find_units(sheets, "district_id", ["test_id"]),
    }
    screening = screen_tests(sheets, scores, fits, tests, by_test)

    def verdicts(level: str) -> pd.DataFrame:
        return _verdicts(screening.tallies[level], screening.notes[level], false_discovery_rate)

    def over_all_tests(level: str, own_id: str) -> pd.DataFrame:
        units = find_units(sheets, own_id)
        parent = parent_of(by_test[level], units)
        tally, notes = (
            pool(screening.tallies[level], parent, len(units)),
            screening.notes[level].groupby(parent).first(),
        )
        return _group_indices(units, scores, tests).join(_verdicts(tally, notes, false_discovery_rate))

    students = sheets.join(_with_edi(scores.students)).join(verdicts("students"))
    students.loc[students["theta"].isna(), "note"] = "no ability: every answer was erased or is on an item set aside"
    tables = {
        "students": students,
        "classes": _group_indices(by_test["classes"], scores, tests).join(verdicts("classes")),
        "school_tests": _group_indices(by_test["schools"], scores, tests).join(verdicts("schools")),
        "schools": over_all_tests("schools", "school_id"),
        "districts": over_all_tests("districts", "district_id"),
        "tests": _group_indices(tests, scores, tests),
        "norms": screening.norms,
    }
    return tables | {"funnel": _funnel(tables)}, screening.warnings


def _with_edi(sums: pd.DataFrame) -> pd.DataFrame:
    right, expected, variance, ability = (
        sums[name].to_numpy() for name in ("ended_right", "edi_expected", "edi_variance", "ability_variance")
    )
    corrected = edi(right, expected, variance, CONTINUITY_CORRECTION)
    return sums.assign(
        edi=corrected,
        edi_p=ndtr(-corrected),
        edi_uncorrected=edi(right, expected, variance),
        edi_taylor=edi(right, expected, variance + ability),
    )


def _group_indices(units: Units, scores: Scores, tests: Units) -> pd.DataFrame:
    sums = {name: group_sums(units.member, scores.students[name].to_numpy(), len(units)) for name in _SUMMED}
    return _with_edi(units.ids.assign(**sums)).assign(
        students=group_sums(units.member, np.ones(len(units.member)), len(units)),
        state_z=state_z(scores.students["wrong_to_right"].to_numpy(), tests.member, units.member, len(units)),
    )


def _verdicts(tally: Tally, notes: pd.Series, false_discovery_rate: float) -> pd.DataFrame:
    tested = pd.Series(tally.erasures > 0)
    counts = {
        "screened_erasures": tally.erasures,
        "screened_right": tally.ended_right,
        "norm_expected": tally.expected,
        "norm_sd": np.sqrt(tally.variance),
    }
    note = notes.reindex(tested.index).fillna("no erasures that can be tested").mask(tested)
    return pd.DataFrame(counts).where(tested).assign(**vars(judge(tally, false_discovery_rate)), note=note)


def _funnel(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Control limits for the first of schools, classes and students that was screened."""
    for level in ("schools", "classes", "students"):
        if len(tested := tables[level].dropna(subset="p_value")):
            sizes, limits = funnel_limits(
                tested["screened_erasures"].to_numpy(), tested["norm_sd"].to_numpy(), _FUNNEL_TAILS
            )
            grid = pd.DataFrame({"size": sizes}).merge(pd.DataFrame({"tail": _FUNNEL_TAILS}), how="cross")
            return grid.assign(level=level, limit=limits.ravel())
    return pd.DataFrame()
