"""Fit each test's norm and tally every unit against it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from secondmark.analysis.forms import form_title
from secondmark.analysis.units import Units
from secondmark.errors import counted
from secondmark.schemas.stages import Scores
from secondmark.stats.arrays import Integers, ratio
from secondmark.stats.norm import FEWEST_ERASURES, FEWEST_UNITS, Erasures, Level, Tally, fit_norm

_FEWEST_STUDENTS, _FEWEST_REVERSED_ITEMS = 100, 3


@dataclass(frozen=True)
class Screening:
    """`tallies` and `notes` are by level and cover its units of all tests. A note says why a unit has no tally."""

    tallies: dict[str, Tally]
    notes: dict[str, pd.Series]
    norms: pd.DataFrame
    warnings: list[str]


def screen_tests(
    sheets: pd.DataFrame, scores: Scores, fits: pd.DataFrame, tests: Units, levels: dict[str, Units]
) -> Screening:
    """`levels` runs from students to districts, and none of its units spans two tests."""
    barred = _barred_forms(fits, scores.item_counts)
    cells = scores.erasures.dropna(subset="chance")
    cells = cells[~np.isin(sheets["form"].to_numpy()[cells["sheet"]], barred.index)]
    tallies = {name: Tally.empty(len(units)) for name, units in levels.items()}
    notes = {name: pd.Series(index=pd.RangeIndex(len(units)), dtype="str") for name, units in levels.items()}
    theta, unerased, erased = (
        scores.students[name].to_numpy() for name in ("theta", "unerased_answers", "tested_erasures")
    )
    unerased_share, norms = ratio(unerased, unerased + erased), []
    for test, test_id in enumerate(tests.ids["test_id"]):
        in_test = tests.member == test
        own = cells[in_test[cells["sheet"]]]
        sheet = own["sheet"].to_numpy()
        present = [_present(units.member[in_test]) for units in levels.values()]
        members = [
            _renumbered(units.member[sheet], numbers) for units, numbers in zip(levels.values(), present, strict=True)
        ]
        erasures = Erasures(
            own["chance"].to_numpy(), theta[sheet], unerased_share[sheet], own["ended_right"].to_numpy(), members
        )
        obstacle = _obstacle(
            barred, sheets.loc[in_test, "form"], scores.students.loc[in_test, "erasures"].sum(), len(own)
        )
        for name, numbers, level in zip(
            levels, present, fit_norm(erasures, [len(numbers) for numbers in present]), strict=True
        ):
            note = None if level.tally else obstacle or _too_few_units(name, level, len(numbers))
            if level.tally:
                tallies[name].place(numbers, level.tally)
            else:
                notes[name].iloc[numbers] = note
            norms.append((test_id, name, level.units, level.suspects, level.log_odds_sd, note))
    notes["students"] = sheets["form"].map(barred).astype("str").fillna(notes["students"])
    table = pd.DataFrame(norms, columns=["test_id", "level", "units", "suspects", "log_odds_sd", "note"])
    return Screening(tallies, notes, table, _barred_form_warnings(fits, barred))


def _barred_form_warnings(fits: pd.DataFrame, barred: pd.Series) -> list[str]:
    """A test's norm says nothing of one form that was kept out of it."""
    forms = fits.assign(reason=fits["form"].map(barred)).dropna(subset=["form_id", "reason"])
    return [
        f"{counted(form.students, 'sheet')} of {form_title(form.test_id, form.form_id)} "
        f"stayed out of the screen: {form.reason}."
        for form in forms.itertuples()
    ]


def _barred_forms(fits: pd.DataFrame, items: pd.DataFrame) -> pd.Series:
    """The forms from which no verdict may come, with the reason."""
    forms = fits.set_index("form").join(
        items.assign(reversed_items=items["discrimination"] < 0)
        .groupby("form")[["reversed_items", "erasures", "wrong_to_right"]]
        .sum()
    )
    causes = {
        "the item model did not converge": ~forms["converged"].fillna(True),
        f"the items were calibrated on fewer than {_FEWEST_STUDENTS} students": (
            ~forms["supplied"] & (forms["students"] < _FEWEST_STUDENTS)
        ),
        "the key looks wrong, since stronger students do worse on a quarter or more of the items": (
            forms["reversed_items"] >= np.maximum(forms["items"] / 4, _FEWEST_REVERSED_ITEMS)
        ),
        "every erasure is wrong-to-right, so the extract seems to lack the other kinds": (
            (forms["wrong_to_right"] == forms["erasures"]) & (forms["erasures"] >= FEWEST_ERASURES)
        ),
    }
    reasons = pd.Series(index=forms.index, dtype="str")
    return reasons.case_when([(holds.astype(bool), reason) for reason, holds in causes.items()]).dropna()


def _obstacle(barred: pd.Series, forms: pd.Series, erasures: int, usable: int) -> str | None:
    """What keeps a whole test from having a norm."""
    if not erasures:
        return "there are no erasures, so there was nothing to test"
    if usable >= FEWEST_ERASURES:
        return None
    if len(reasons := barred[barred.index.isin(forms)]):
        return str(reasons.iloc[0])
    return f"a norm needs {FEWEST_ERASURES} usable erasures, and the test has {usable}"


def _too_few_units(name: str, level: Level, units: int) -> str:
    if not units:
        return f"the extract names no {name}"
    return f"a norm needs {FEWEST_UNITS} {name} with erasures, and the test has {level.units}"


def _present(member: Integers) -> Integers:
    return np.flatnonzero(np.bincount(member + 1)[1:])


def _renumbered(member: Integers, present: Integers) -> Integers:
    return np.where(member >= 0, np.searchsorted(present, member), -1)
