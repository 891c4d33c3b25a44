"""Why a form, a test or a level gets no verdict."""

import numpy as np
import pandas as pd

from secondmark.analysis.forms import form_title
from secondmark.phrases import counted
from secondmark.stats.arrays import Integers
from secondmark.stats.screen.leans import FEWEST_UNITS

_FEWEST_ERASURES, _FEWEST_SHEETS, _FEWEST_STUDENTS, _FEWEST_REVERSED_ITEMS = 200, 50, 100, 3


def barred_form_warnings(forms: pd.DataFrame, barred: pd.Series) -> list[str]:
    """A test's norm says nothing of one form that was kept out of it."""
    named = forms.assign(reason=forms["form"].map(barred)).dropna(subset=["form_id", "reason"])
    return [
        f"{counted(form.students, 'sheet')} of {form_title(form.test_id, form.form_id)} "
        f"stayed out of the screen: {form.reason}."
        for form in named.itertuples()
    ]


def barred_forms(calibrated: pd.DataFrame, items: pd.DataFrame) -> pd.Series:
    """The forms from which no verdict may come, with the reason. `calibrated` is `forms` in Calibration."""
    forms = calibrated.set_index("form").join(
        items.assign(reversed_items=items["discrimination"] < 0)
        .groupby("form")[["reversed_items", "erasures", "wrong_to_right"]]
        .sum()
    )
    too_many = np.maximum(forms["items"] / 4, _FEWEST_REVERSED_ITEMS)
    causes = {
        "the item model did not converge": ~forms["converged"].fillna(True),
        f"the items were calibrated on fewer than {_FEWEST_STUDENTS} students": (
            ~forms["supplied"] & (forms["support"] < _FEWEST_STUDENTS)
        ),
        "the key looks wrong, since stronger students do worse on a quarter or more of the items": (
            ~forms["key_trusted"] & (forms["clearly_reversed"] >= too_many)
        ),
        "in the supplied parameters, stronger students do worse on a quarter or more of the items": (
            ~forms["key_trusted"] & forms["supplied"] & (forms["reversed_items"] >= too_many)
        ),
        "the data are too thin to bear out the key; if it is right, set trust_key = true under [validation]": (
            ~forms["key_trusted"] & (forms["reversed_items"] >= too_many)
        ),
        "every erasure is wrong-to-right, so the extract seems to lack the other kinds": (
            (forms["wrong_to_right"] == forms["erasures"]) & (forms["erasures"] >= _FEWEST_ERASURES)
        ),
    }
    reasons = pd.Series(index=forms.index, dtype="str")
    return reasons.case_when([(holds.astype(bool), reason) for reason, holds in causes.items()]).dropna()


def whole_test_obstacle(barred: pd.Series, erasures: int, usable: Integers, supplied: bool) -> str | None:
    """What keeps a whole test from the screen. `barred` has its barred forms' reasons; `usable` is by sheet."""
    if not erasures:
        return "there are no erasures, so there was nothing to test"
    sheets = np.count_nonzero(usable)
    if sheets and (supplied or (usable.sum() >= _FEWEST_ERASURES and sheets >= _FEWEST_SHEETS)):
        return None
    if len(barred):
        return str(barred.iloc[0])
    if supplied:
        return "none of the erasures can be tested"
    needed = f"{_FEWEST_ERASURES} usable erasures on {_FEWEST_SHEETS} sheets"
    return f"a norm needs {needed}, and the test has {usable.sum()} on {sheets}"


def level_obstacle(level: str, units: int, with_erasures: int, lean_sd: float, supplied: bool) -> str | None:
    if not units:
        return f"the extract names no {level}"
    if supplied:
        return f"the supplied norm rests on too few {level}" if np.isnan(lean_sd) else None
    if with_erasures < FEWEST_UNITS:
        return f"a norm needs {FEWEST_UNITS} {level} with erasures, and the test has {with_erasures}"
    return None
