"""The tables of students, classes, schools, districts and tests: published indices beside the screen's verdicts."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtr

from secondmark.analysis.checks import check_p_values
from secondmark.analysis.details import unit_details
from secondmark.analysis.state_rules import flag_groups, flag_students, tier_schools
from secondmark.analysis.units import OWN_IDS, Units, find_units, parent_of, screened_units
from secondmark.analysis.verdicts import evidence_by_test, evidence_over_tests, judged, sheet_parts, verdicts
from secondmark.schemas.settings import Settings
from secondmark.schemas.stages import Scores, Screening
from secondmark.schemas.tables import CHANGES
from secondmark.stats.arrays import Floats, group_sums
from secondmark.stats.funnel import funnel_limits
from secondmark.stats.indices import CONTINUITY_CORRECTION, edi, state_z

_SUMMED = (*CHANGES, "tested_erasures", "ended_right", "edi_expected", "edi_variance", "ability_variance")
_FUNNEL_TAILS = [0.025, 0.001]


def aggregate_units(
    sheets: pd.DataFrame, scores: Scores, screening: Screening, settings: Settings
) -> tuple[dict[str, pd.DataFrame], Callable[[slice], pd.DataFrame]]:
    """The tables by name, and what makes any slice of `students`."""
    (tests, by_test), rules, rate = screened_units(sheets), settings.state_rules, settings.screen.false_discovery_rate
    parts = sheet_parts(screening, scores.students)
    evidence = {level: evidence_by_test(parts, by_test[level], screening.units[level]) for level in OWN_IDS}

    def groups(level: str, *also: str) -> tuple[Units, pd.DataFrame]:
        units = find_units(sheets, OWN_IDS[level], also)
        parent, test = (parent_of(by_test[level], own) for own in (units, tests))
        own = evidence_over_tests(evidence[level], parent, test, len(units))
        table = _group_indices(units, scores, tests).join(verdicts(judged(own, rate)))
        if level == "schools":
            table = table.join(tier_schools(classes["state_z"], parent_of(classrooms, units), len(units), rules))
        return units, table.join(unit_details(sheets, units)).assign(state_flagged=flag_groups(table["state_z"], rules))

    of_sheets = judged(parts.assign(checking_classes=np.int8(0), **screening.units["students"]), rate)
    z = pd.Series(_state_z(by_test["students"], scores, tests))

    def students(rows: slice) -> pd.DataFrame:
        table = sheets[rows].join(_with_edi(scores.students[rows])).join(verdicts(of_sheets[rows]))
        table.loc[table["theta"].isna(), "note"] = "no ability: every answer was erased or is on an item set aside"
        return table.assign(state_z=z[rows], state_flagged=flag_students(z[rows], rules))

    classrooms, classes = groups("classes", "test_id")
    (each_test, school_tests), (whole, schools) = groups("schools", "test_id"), groups("schools")
    of_tests = {"screened_tests": school_tests["p_value"].notna(), "flagged_tests": school_tests["flagged"]}
    tables = {
        "classes": classes,
        "school_tests": school_tests,
        "schools": schools.assign(
            **{name: group_sums(parent_of(each_test, whole), own, len(whole)) for name, own in of_tests.items()}
        ),
        "class_ranges": _class_ranges(classes),
        "districts": groups("districts")[1],
        "tests": _group_indices(find_units(sheets, None, ["test_id"]), scores, tests),
        "norms": screening.norms,
        "norm_parameters": screening.norm_parameters,
        "p_value_checks": check_p_values(by_test, screening.units),
    }
    levels = {"schools": schools, "classes": classes, "students": of_sheets}
    return tables | {"funnel": _funnel(levels)}, students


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
        state_z=_state_z(units, scores, tests),
    )


def _state_z(units: Units, scores: Scores, tests: Units) -> Floats:
    return state_z(scores.students["wrong_to_right"].to_numpy(), tests.member, units.member, len(units))


def _class_ranges(classes: pd.DataFrame) -> pd.DataFrame:
    rates = (classes["screened_right"] / classes["students"]).groupby(classes["test_id"], dropna=False)
    return pd.DataFrame({"low": rates.quantile(0.05), "high": rates.quantile(0.95)}).reset_index()


def _funnel(levels: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Control limits for the first of them that was screened."""
    for level, table in levels.items():
        if (tested := table["p_value"].notna()).any():
            erasures, variance = table.loc[tested, ["screened_erasures", "norm_variance"]].to_numpy(float).T
            sizes, limits = funnel_limits(erasures, np.sqrt(variance), _FUNNEL_TAILS)
            grid = pd.DataFrame({"size": sizes}).merge(pd.DataFrame({"tail": _FUNNEL_TAILS}), how="cross")
            return grid.assign(level=level, limit=limits.ravel())
    return pd.DataFrame()
