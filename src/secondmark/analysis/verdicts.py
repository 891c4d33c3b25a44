"""The screen's columns of a table of units: counts, the verdict, and both in words."""

import numpy as np
import pandas as pd

from secondmark.analysis.findings import finding, shows_surplus
from secondmark.analysis.screening import SUMMED
from secondmark.analysis.units import Units
from secondmark.phrases import counted
from secondmark.schemas.stages import Screening
from secondmark.stats.arrays import Integers, group_sums
from secondmark.stats.screen.combining import ByTest, combine
from secondmark.stats.screen.verdicts import judge

_SLIPS = ("shifted_sheets", "redone_sheets", "slip_erasures")
_REASONS = {
    "shifted_sheets": ("sheet", "sheets", "with answers marked a row off and then corrected"),
    "redone_sheets": ("sheet", "sheets", "with a guessed ending that was answered again"),
    "heavy_erasers": ("student", "students", "who erased a great deal, without favouring right answers"),
    "checking_classes": ("class", "classes", "that erased much more than usual, as in checking work"),
}


def sheet_parts(screening: Screening, students: pd.DataFrame) -> pd.DataFrame:
    """Each sheet's part in the columns that add up over a unit. `students` is as in Scores."""
    shifted, redone = students["shifted_erasures"], students["redone_erasures"]
    return screening.sheets.assign(shifted_sheets=shifted > 0, redone_sheets=redone > 0, slip_erasures=shifted + redone)


def evidence_by_test(parts: pd.DataFrame, units: Units, screened: pd.DataFrame) -> pd.DataFrame:
    """A row for each of `units`, which lie within one test. `screened` is their level's `units` in Screening."""
    return _sums(parts, units.member, len(units)).join(screened)


def evidence_over_tests(by_test: pd.DataFrame, parent: Integers, test: Integers, count: int) -> pd.DataFrame:
    """Add up each unit's screened tests or modes. Variation beyond chance is taken to be alike in all of them."""
    tested = by_test[by_test["p_value"].notna()]
    beyond_chance = np.sqrt((tested["norm_variance"] - tested["chance_variance"]).clip(lower=0))
    sums = _sums(tested[list(SUMMED)].assign(beyond_chance=beyond_chance), parent[tested.index], count)
    strongest_test = tested.loc[tested["p_value"].groupby(parent[tested.index]).idxmin()]
    strongest_test.index = parent[strongest_test.index]
    by_test_parts = [
        by_test["p_value"],
        by_test["sheet_evidence"],
        by_test["tested_sheets"],
        by_test["screened_right"] - by_test["usual_right"],
    ]
    return sums.join(_sums(by_test[list(_SLIPS)], parent, count)).assign(
        norm_variance=sums["chance_variance"] + sums["beyond_chance"] ** 2,
        **vars(combine(ByTest(parent, test, *np.array(by_test_parts)), count)),
        log_ratio=tested["log_ratio"].groupby(parent[tested.index]).sum(),
        strongest_test_right=strongest_test["screened_right"],
        strongest_test_usual=strongest_test["usual_right"],
        note=by_test["note"].groupby(parent).first(),
    )


def judged(evidence: pd.DataFrame, false_discovery_rate: float) -> pd.DataFrame:
    """All the units of a level, with their q-values and flags."""
    found = judge(evidence["p_value"].to_numpy(), false_discovery_rate, shows_surplus(evidence))
    return evidence.assign(**vars(found))


def verdicts(evidence: pd.DataFrame) -> pd.DataFrame:
    """`evidence` has been judged. It may be a slice of its level."""
    tested = evidence["p_value"].notna()
    kept = [*_SLIPS, "flagged"]
    table = evidence.drop(columns=["note", *kept]).astype(float).where(tested).join(evidence[kept])
    flagged, odd = table[table["flagged"]], table[(table[list(_REASONS)] > 0).any(axis=1)]
    return table.assign(
        norm_sd=np.sqrt(table["norm_variance"]),
        note=evidence["note"].fillna("no erasures that can be tested").mask(tested),
        finding=pd.Series(map(finding, flagged.itertuples()), flagged.index, "str"),
        reasons=pd.Series(map(_reasons, odd[list(_REASONS)].fillna(0).to_numpy(int)), odd.index, "str"),
    )


def _sums(parts: pd.DataFrame, member: Integers, count: int) -> pd.DataFrame:
    return pd.DataFrame({name: group_sums(member, column.to_numpy(), count) for name, column in parts.items()})


def _reasons(counts: Integers) -> str:
    found = zip(counts, _REASONS.values(), strict=True)
    return "; ".join(f"{counted(count, one, many)} {words}" for count, (one, many, words) in found if count) + "."
