"""A flag always has a surplus to show, and its sentence says truly where that lies."""

from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError

from secondmark.analysis.findings import finding
from secondmark.schemas.settings import Settings
from secondmark.stats.screen.verdicts import UNSHOWN_Q
from secondmark.stats.simulation.design import Tampering
from tests.support import analyse, simulated


def school(**values):
    parts = {f"standout_{name}": 0 for name in ("classes", "class_right", "class_usual", "sheets", "right", "usual")}
    whole = {"screened_right": 90, "screened_erasures": 120, "usual_right": 50.0, "usual_other": 30.0}
    tests = {"strongest_test_right": 40, "strongest_test_usual": 10.0, "strongest_p": 0.0003, "summed_p": np.nan}
    return SimpleNamespace(**parts | whole | tests | values)


@pytest.mark.parametrize(("summed_p", "spread"), [(0.00009, True), (0.00011, False), (0.0002, False), (np.nan, False)])
def test_the_surplus_is_called_spread_only_where_the_sum_set_the_verdict(summed_p, spread):
    """The sum sets it below 0.0003 x 0.25 / 0.75 = 0.0001."""
    assert ("spread over its tests" in finding(school(summed_p=summed_p))) == spread


def test_a_school_with_a_surplus_on_one_test_alone_is_told_so():
    assert finding(school(usual_right=95.0)) == (
        "40 erasures ended right on its most unusual test, where 10.0 would be usual. "
        "Taken as a whole it stands out less, with 90 against 95.0."
    )


def test_no_unit_is_flagged_without_a_surplus_at_the_highest_rate(tmp_path):
    """So many classes are tampered with that the limit for a flag rises above the p-value of 0.05."""
    design = {"students": 10_000, "items": 60, "rate": 0.1, "lean": 0, "tampering": (Tampering("class", 130),)}
    classes = analyse(tmp_path, *simulated(**design), screen={"false_discovery_rate": 0.25})["classes"]
    unshown = classes.query("screened_right <= usual_right and standout_sheets == 0")
    assert unshown.p_value.min() < classes.p_value[classes.flagged].max()
    assert not unshown.flagged.any()
    assert list(classes.flagged) == list(classes.q_value <= 0.25)


def test_no_setting_reaches_the_q_value_of_a_unit_without_a_surplus():
    with pytest.raises(ValidationError):
        Settings(screen={"false_discovery_rate": UNSHOWN_Q})
