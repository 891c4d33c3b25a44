"""Screen each test, and lay the results out by sheet and by unit."""

from dataclasses import dataclass
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from secondmark.analysis.jobs import Job, fill_rows, run_jobs
from secondmark.analysis.norms import match_norms
from secondmark.analysis.obstacles import barred_form_warnings, barred_forms, level_obstacle, whole_test_obstacle
from secondmark.analysis.units import screened_units
from secondmark.schemas.stages import Administration, Calibration, Norms, Scores, Screening
from secondmark.stats.arrays import Booleans, Floats, Integers
from secondmark.stats.screen.combining import sheet_evidence
from secondmark.stats.screen.leans import count_variances
from secondmark.stats.screen.norm import PARAMETERS, Norm
from secondmark.stats.screen.reasons import checking_classes, heavy_erasers
from secondmark.stats.screen.screening import Screened, screen
from secondmark.stats.screen.sheets import ERASED, Sheets, nest
from secondmark.stats.shards import ShardMap

_COUNTS = (
    *("screened_erasures", "screened_right", "standout_sheets", "standout_right", "standout_classes"),
    *("standout_class_right", "heavy_erasers", "checking_classes", "tested_sheets"),
)
_AMOUNTS = (
    *("norm_expected", "chance_variance", "usual_right", "usual_other"),
    *("standout_usual", "standout_class_usual", "sheet_evidence"),
)
SUMMED: dict[str, type] = dict.fromkeys(_COUNTS, np.int16) | dict.fromkeys(_AMOUNTS, float)
_BY_UNIT = ("p_value", "log_ratio", "norm_variance")


@dataclass(frozen=True)
class _Test:
    """One test in one mode. `rows` are those of `everyone` that may be screened."""

    everyone: Integers
    rows: Integers
    obstacle: str | None


@dataclass(frozen=True)
class _Outcome:
    """What is kept of a test's screen."""

    parts: dict[str, Any]
    """For each of SUMMED, a value a sheet."""
    by_unit: list[Floats]
    """For each level, its units x _BY_UNIT."""
    members: list[Integers]
    norm: Norm
    shifts: list[float]
    suspects: list[int]


def screen_tests(
    administration: Administration, calibration: Calibration, scores: Scores, norms: Norms, map_shards: ShardMap = map
) -> Screening:
    sheets, (tests, levels) = administration.sheets, screened_units(administration.sheets)
    supplied, warnings = match_norms(norms, tests.ids)
    barred, form = barred_forms(calibration.forms, scores.item_counts), sheets["form"].to_numpy()
    usable = np.count_nonzero(scores.cells & ERASED, axis=1) * ~np.isin(form, barred.index)
    # The order of the rows in the extract must not reach the random draws.
    groups = [units.member for units in levels.values()][1:]
    order = np.lexsort([sheets["student_id"].rank(method="first"), *groups, tests.member])
    plans = []
    rows: Integers
    for test, everyone in enumerate(np.split(order, np.bincount(tests.member).cumsum()[:-1])):
        rows = everyone[~np.isin(form[everyone], barred.index)]
        erasures, own_barred = scores.students["erasures"].to_numpy()[everyone].sum(), barred.index.isin(form[everyone])
        plans.append(
            _Test(everyone, rows, whole_test_obstacle(barred[own_barred], erasures, usable[rows], test in supplied))
        )

    def job(test: int, rows: Integers) -> Job[_Outcome]:
        own, odds = _sheets_of(rows, form, scores, groups), scores.students["guessing_odds"].to_numpy()[rows]
        return partial(_screen, own, odds, supplied.get(test), groups[0][rows] >= 0)

    chosen = {test: plan.rows for test, plan in enumerate(plans) if not plan.obstacle}
    outcomes = run_jobs(list(map(len, chosen.values())), starmap(job, chosen.items()), map_shards)

    parts: dict[str, Any] = {name: np.zeros(len(sheets), kind) for name, kind in SUMMED.items()}
    values = {name: np.full((len(units), len(_BY_UNIT)), np.nan) for name, units in levels.items()}
    notes = {name: np.full(len(units), None, object) for name, units in levels.items()}
    described, parameters = [], []
    for test, (ids, plan) in enumerate(zip(tests.ids.to_dict("records"), plans, strict=True)):
        rows, given = plan.rows, test in supplied
        if not plan.obstacle:
            outcome = next(outcomes)
            fill_rows(parts, outcome.parts, rows, len(sheets))
            parameters += [(*ids.values(), *pair) for pair in zip(PARAMETERS, outcome.norm.parameters, strict=True)]
        for level, (name, units) in enumerate(levels.items()):
            present, with_erasures = (_present(units.member[own]) for own in (plan.everyone, rows[usable[rows] > 0]))
            note = plan.obstacle or level_obstacle(
                name, len(present), len(with_erasures), outcome.norm.lean_sds[level], given
            )
            norm: dict[str, Any] = ids | {"level": name, "units": len(with_erasures), "note": note}
            if note:
                notes[name][present] = note
            else:
                named = units.member[rows] >= 0
                values[name][units.member[rows][named]] = outcome.by_unit[level][outcome.members[level][named]]
                norm |= {"log_odds_sd": outcome.norm.lean_sds[level], "shift": outcome.shifts[level]}
                norm["suspects"] = outcome.suspects[level] if level < len(outcome.suspects) else 0
            described.append({"suspects": 0, "shift": np.nan, "supplied": given} | norm)
    texts = {name: pd.Series(own, dtype="str") for name, own in notes.items()}
    texts["students"] = sheets["form"].map(barred).astype("str").fillna(texts["students"])
    return Screening(
        pd.DataFrame(parts, copy=False),
        {name: pd.DataFrame(values[name], columns=list(_BY_UNIT)).assign(note=texts[name]) for name in levels},
        pd.DataFrame(described),
        pd.DataFrame(parameters, columns=[*tests.ids, "parameter", "value"]),
        warnings + barred_form_warnings(calibration.forms, barred),
    )


def _screen(sheets: Sheets, odds: Floats, supplied: Floats | None, in_class: Booleans, _: ShardMap) -> _Outcome:
    screened = screen(sheets, odds, None if supplied is None else Norm.from_parameters(supplied))
    suspects = [int(own.sum()) for own in screened.suspects]
    return _Outcome(*_lay_out(sheets, screened, in_class), sheets.members, screened.norm, screened.shifts, suspects)


def _sheets_of(rows: Integers, form: Integers, scores: Scores, groups: list[Integers]) -> Sheets:
    forms, own_form = np.unique(form[rows], return_inverse=True)
    chances = scores.chances[forms].reshape(-1, scores.cells.shape[1])
    items = np.flatnonzero(~np.isnan(chances).all(axis=0))
    profile = own_form * scores.chances.shape[1] + scores.students["ability_node"].to_numpy()[rows]
    parents = nest([member[rows] for member in groups])
    return Sheets(scores.cells[rows].take(items, axis=1), profile, chances.take(items, axis=1), parents)


def _lay_out(sheets: Sheets, screened: Screened, in_class: Booleans) -> tuple[dict[str, Any], list[Floats]]:
    """The sheets' SUMMED, and for each level its units x _BY_UNIT."""
    counts, classroom = screened.evidence.tally, sheets.parents[0]
    share, standout = screened.norm.shares(counts), screened.standout[0]
    first_of_class = in_class & (np.diff(classroom, prepend=-1) > 0)
    in_standout_class = in_class & screened.standout[1]
    parts = {
        "screened_erasures": counts.erasures,
        "screened_right": counts.ended_right,
        "norm_expected": counts.erasures * share,
        "chance_variance": counts.erasures * share * (1 - share),
        "usual_right": counts.right_exposure,
        "usual_other": counts.exposure - counts.right_exposure,
        "standout_sheets": standout,
        "standout_right": standout * counts.ended_right,
        "standout_usual": standout * counts.right_exposure,
        "standout_classes": in_standout_class & first_of_class,
        "standout_class_right": in_standout_class * counts.ended_right,
        "standout_class_usual": in_standout_class * counts.right_exposure,
        "sheet_evidence": sheet_evidence(screened.p_values[0]),
        "tested_sheets": ~np.isnan(screened.p_values[0]),
        "heavy_erasers": heavy_erasers(counts, screened.p_values[0]),
        "checking_classes": first_of_class & checking_classes(counts, classroom, screened.p_values[1])[classroom],
    }
    variances = count_variances(counts.erasures, share, sheets.parents, screened.norm.lean_sds)
    by_unit = zip(screened.p_values, screened.evidence.log_ratios, variances, strict=True)
    return parts, [np.column_stack(columns) for columns in by_unit]


def _present(member: Integers) -> Integers:
    return np.flatnonzero(np.bincount(member + 1)[1:])
