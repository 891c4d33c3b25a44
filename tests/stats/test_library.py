import subprocess
import sys

import numpy as np
import pytest

import secondmark
from tests import support


def test_the_library_loads_no_orchestration():
    program = (
        "import sys, secondmark; [getattr(secondmark, name) for name in secondmark.__all__];"
        "print(sorted({'prefect', 'great_expectations', 'dask', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "['numba']"


def test_nominal_fit_recovers_abilities_and_takes_several_keys():
    world = support.world(students=1_800, items=40)
    key = [[world.key[0], (world.key[0] + 1) % 4], *world.key[1:]]
    fit = secondmark.calibrate(world.final.tolist(), model="nrm", key=key)
    assert fit.items.right.sum() == 41
    assert np.corrcoef(secondmark.abilities(fit, world.final), world.roster.theta)[0, 1] > 0.93


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 2]], "2pl"), r"responses\[0, 1\] is 2"),
        (([[0, np.nan]], "2pl"), "-1 for missing"),
        (([[0, 0.5]], "2pl"), "whole numbers"),
        (([0, 1], "2pl"), "students x items"),
        (([["A"]], "2pl"), "must be numbers"),
        (([[-1, -1]], "2pl"), "at least one answer"),
        (([[0, 1]], "4pl"), "Choose one of"),
        (([[0, 1]], "nrm"), "needs it"),
        (([[0, 1]], "nrm", [0]), "each of 2 items"),
        (([[0, 1]], "nrm", ["A", "B"]), "an option from 0"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(secondmark.InputError, match=message):
        secondmark.calibrate(*arguments)


def test_abilities_need_the_fitted_items():
    fit = secondmark.calibrate([[0, 1], [1, 1], [0, 0]])
    with pytest.raises(secondmark.InputError, match="the fit has 2 items"):
        secondmark.abilities(fit, [[0, 1, 1]])
