"""Refuse, before the long stages, what only the last ones read: cut scores, supplied norms and earlier runs."""

import pandas as pd

from secondmark.analysis.norms import match_norms
from secondmark.analysis.units import find_units
from secondmark.errors import InputError
from secondmark.phrases import listed, quoted
from secondmark.schemas.cut_scores import cut_score_problems
from secondmark.schemas.layouts import NORM_IDS, UNIT_IDS
from secondmark.schemas.settings import ReportSettings
from secondmark.schemas.stages import Administration, Norms

_SCHOOL = list(UNIT_IDS[:2])
SHEET_COLUMNS = [*_SCHOOL, *NORM_IDS]
"""All that is read of the sheets."""


def check_late_inputs(
    administration: Administration, report: ReportSettings, norms: Norms, earlier: pd.DataFrame
) -> list[str]:
    """Returns the warnings that the screen will give about the norms. `earlier` is as the table `earlier_schools`."""
    problems = cut_score_problems(report, administration.items) + _unrelated_runs(administration.sheets, earlier)
    warnings: list[str] = []
    try:
        if norms:
            _, warnings = match_norms(norms, find_units(administration.sheets, None, NORM_IDS).ids)
    except InputError as error:
        problems += error.problems
    if problems:
        raise InputError(*problems)
    return warnings


def _unrelated_runs(sheets: pd.DataFrame, earlier: pd.DataFrame) -> list[str]:
    if earlier.empty:
        return []
    schools = sheets[_SCHOOL].dropna(subset="school_id").drop_duplicates()
    return [
        f"earlier under [report]: the run {quoted(label)} has none of these schools. It has {_names(then)}, and the "
        f"extracts have {_names(schools)}. Give a run with the same district_id and school_id, or leave it out."
        for label, then in earlier.groupby("earlier_run")
        if then[_SCHOOL].merge(schools).empty
    ]


def _names(schools: pd.DataFrame) -> str:
    return listed((schools["district_id"] + "/").fillna("") + schools["school_id"])
