"""The tables of students, classes, schools, districts and tests: published indices beside the screen's verdicts."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from secondmark.analysis.checks import check_p_values, misfit_warnings
from secondmark.analysis.details import unit_details
from secondmark.analysis.screening import screen_tests
from secondmark.analysis.state_rules import flag_groups, flag_students, tier_schools
from secondmark.analysis.units import Units, find_units, parent_of
from secondmark.analysis.verdicts import evidence_by_test, evidence_over_tests, verdicts
from secondmark.errors import InputError, listed
from secondmark.schemas.layouts import NORM_IDS, plain_name
from secondmark.schemas.settings import Settings
from secondmark.schemas.stages import Norms, Scores
from secondmark.schemas.tables import CHANGES
from secondmark.stats.arrays import Floats, group_sums
from secondmark.stats.funnel import funnel_limits
from secondmark.stats.indices import CONTINUITY_CORRECTION, edi, state_z
from secondmark.stats.shards import ShardMap

_SUMMED = (*CHANGES, "tested_erasures", "ended_right", "edi_expected", "edi_variance", "ability_variance")
_OWN_IDS = {"classes": "class_id", "schools": "school_id", "districts": "district_id"}
_FUNNEL_TAILS = [0.025, 0.001]


def aggregate_units(
    sheets: pd.DataFrame, scores: Scores, forms: pd.DataFrame, settings: Settings, norms: Norms, map_shards: ShardMap
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The tables by name, and warnings. Each test is normed apart in each mode."""
    tests, rules = find_units(sheets, None, NORM_IDS), settings.state_rules
    by_test = {"students": Units(sheets, np.arange(len(sheets)))} | {
        level: find_units(sheets, own_id, NORM_IDS) for level, own_id in _OWN_IDS.items()
    }
    supplied, warnings = _match_norms(norms, tests.ids)
    screening = screen_tests(sheets, scores, forms, tests, by_test, supplied, map_shards)
    evidence = {level: evidence_by_test(level, units, screening, scores.students) for level, units in by_test.items()}

    def groups(level: str, *also: str) -> tuple[Units, pd.DataFrame]:
        units = find_units(sheets, _OWN_IDS[level], also)
        parent, test = (parent_of(by_test[level], own) for own in (units, tests))
        own = evidence_over_tests(evidence[level], parent, test, len(units))
        table = _group_indices(units, scores, tests).join(verdicts(own, settings.screen.false_discovery_rate))
        if level == "schools":
            table = table.join(tier_schools(classes["state_z"], parent_of(classrooms, units), len(units), rules))
        return units, table.join(unit_details(sheets, units)).assign(state_flagged=flag_groups(table["state_z"], rules))

    students = sheets.join(_with_edi(scores.students)).join(
        verdicts(evidence["students"], settings.screen.false_discovery_rate)
    )
    students.loc[students["theta"].isna(), "note"] = "no ability: every answer was erased or is on an item set aside"
    students["state_z"] = _state_z(by_test["students"], scores, tests)
    classrooms, classes = groups("classes", "test_id")
    (each_test, school_tests), (whole, schools) = groups("schools", "test_id"), groups("schools")
    of_tests = {"screened_tests": school_tests["p_value"].notna(), "flagged_tests": school_tests["flagged"]}
    tables = {
        "students": students.assign(state_flagged=flag_students(students["state_z"], rules)),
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
    return tables | {"funnel": _funnel(tables)}, warnings + screening.warnings + misfit_warnings(screening.norms)


def _match_norms(norms: Norms, tests: pd.DataFrame) -> tuple[dict[int, Floats], list[str]]:
    """The supplied norms by test, and warnings.

    One without a test serves all; a lone test's, a nameless test. Where there is no mode, paper is meant.
    """
    if not norms:
        return {}, []
    offered = {(test, mode or "paper"): norm for (test, mode), norm in norms.items()}
    names = {test for test, _ in offered}
    fallback = min(names) if len(names) == 1 and tests["test_id"].isna().all() else ""
    wanted = [(test, mode) for test, mode in tests.fillna("").map(plain_name).itertuples(index=False)]
    chosen = [offered.get((test, mode or "paper"), offered.get((fallback, mode or "paper"))) for test, mode in wanted]
    missing = [" ".join(pair).strip() for pair, norm in zip(wanted, chosen, strict=True) if norm is None]
    if len(missing) == len(chosen):
        raise InputError(
            f"The supplied norms are for the tests {listed(' '.join(pair).strip() for pair in norms)}, and the "
            f"extracts have {listed(missing)}. Give the tests the same test_id and mode in both."
        )
    warnings = [f"No norm was supplied for {listed(missing)}, so each was normed on itself."] if missing else []
    return {test: norm for test, norm in enumerate(chosen) if norm is not None}, warnings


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
