"""Supplied item parameters are checked against the answers, and none of their columns is dropped in silence."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from secondmark.reports.csv_files import as_csv
from secondmark.stats.models import Items
from secondmark.stats.supplied import fit_supplied
from tests.support import analyse, ingest, problems, simulated, validate

NAMES = [f"q{item}" for item in range(16)]
KEY = pd.DataFrame({"item_id": NAMES, "key": "A"})
TRUE = KEY[["item_id"]].assign(a=np.tile([0.9, 1.5], 8), b=np.linspace(-1.8, 1.8, 16), c=0.2)


def scores(students, mean=0.0, sd=1.0, seed=1):
    random = np.random.default_rng(seed)
    a, b, c = TRUE[["a", "b", "c"]].to_numpy().T
    chances = c + (1 - c) * expit(a * (random.normal(mean, sd, (students, 1)) - b))
    return (random.random(chances.shape) < chances).astype(np.int8)


def extract(students=400, **group):
    marks = pd.DataFrame(np.where(scores(students, **group), "A", "B"), columns=NAMES)
    return marks.reset_index(names="student_id")


@pytest.mark.parametrize(
    ("students", "parameters", "message"),
    [
        (1, TRUE.assign(a=TRUE.a / 20, b=500 + 20 * TRUE.b), "as if they were on a reporting scale"),
        (400, TRUE.assign(b=TRUE.b + 3.5), "a mean of about 3."),
        (400, TRUE.assign(b=TRUE.b - 3.5), "a mean of about -3."),
        (400, TRUE.assign(a=TRUE.a / 6, b=6 * TRUE.b), "an SD of about 5"),
        (60, TRUE.assign(b=-TRUE.a * TRUE.b), "intercepts under b"),
    ],
    ids=range(5),
)
def test_parameters_on_another_scale_stop_the_run_unless_they_are_trusted(tmp_path, students, parameters, message):
    (problem,) = problems(tmp_path, extract(students), KEY, parameters)
    assert problem.startswith("parameters.csv line 2: ") and message in problem
    trusted = validate(tmp_path, extract(students), KEY, parameters, validation={"trust_parameters": True})
    assert problem in trusted.warnings


def test_nominal_parameters_are_checked_too(tmp_path):
    files = simulated()
    parameters = analyse(tmp_path, *files)["item_parameters"]
    shifted = parameters.assign(intercept=parameters.intercept - 4 * parameters.slope)
    assert "a mean of about 4" in problems(tmp_path, *files, shifted)[0]


@pytest.mark.parametrize(
    ("group", "parameters", "message"),
    [
        ({"mean": 2.2}, TRUE, "Unless the group is that unusual"),
        ({"mean": 30}, TRUE, "Unless the group is that unusual"),
        ({"mean": -2.2}, TRUE, "Unless the group is that unusual"),
        ({}, TRUE.assign(b=TRUE.b.mask(TRUE.index == 1, 1.0)), '"q1"'),
    ],
    ids=range(4),
)
def test_a_doubtful_fit_runs_with_a_warning(tmp_path, group, parameters, message):
    (warning,) = validate(tmp_path, extract(1_000, **group), KEY, parameters).warnings
    assert message in warning


@pytest.mark.parametrize("mark", "AB")
def test_one_perfect_or_zero_sheet_raises_no_doubt(tmp_path, mark):
    assert validate(tmp_path, extract(1).assign(**dict.fromkeys(NAMES, mark)), KEY, TRUE).warnings == []


@given(st.sampled_from([1, 2, 5, 30, 500]), st.floats(-1.4, 1.4), st.floats(0.1, 1.3), st.integers(0, 10**6))
def test_right_parameters_fit_any_ordinary_group(students, mean, sd, seed):
    fit = fit_supplied(Items.logistic(*TRUE[["a", "b", "c"]].to_numpy().T), scores(students, mean, sd, seed))
    assert not fit.is_beyond(1.5, 1.4) and fit.typical_gap() == 0 and not fit.gaps_beyond(0.15).any()


@pytest.mark.parametrize(
    "parameters",
    [
        TRUE.rename(columns={"c": "g"}),
        TRUE.rename(columns={"c": "Guessing"}),
        TRUE.assign(a=TRUE.a / 1.702, D=1.702),
        TRUE.assign(d=1),
    ],
    ids=range(4),
)
def test_guessing_and_the_scaling_factor_are_read_under_their_usual_names(tmp_path, parameters):
    read = ingest(tmp_path, extract(3), KEY, parameters)
    np.testing.assert_allclose(read.parameters[["a", "b", "c"]], TRUE[["a", "b", "c"]])
    assert read.warnings == []


@pytest.mark.parametrize("column", ["g", "u", "D", "a2", "b1", "IRT c", "pseudoGuess", "lower_asymptote", "intercept"])
def test_a_column_that_may_change_the_model_stops_the_run(tmp_path, column):
    (problem,) = problems(tmp_path, extract(3), KEY, TRUE.assign(**{column: 0.9}))
    assert problem.startswith("parameters.csv line 1: ") and f'"{column}"' in problem


def test_intercepts_are_to_be_converted_and_not_renamed(tmp_path):
    (problem,) = problems(tmp_path, extract(3), KEY, TRUE.rename(columns={"a": "a1", "b": "d"}))
    assert '"a1" or "d"' in problem and "Convert the parameters" in problem


def test_guessing_beside_nominal_parameters_stops_the_run(tmp_path):
    parameters = KEY.merge(pd.DataFrame({"option": ["A", "B"], "slope": [1, 0], "intercept": 0}), how="cross")
    assert 'if "c" held a parameter' in problems(tmp_path, extract(3), KEY, parameters.assign(c=0.2))[0]


def test_other_columns_are_named(tmp_path):
    (warning,) = ingest(tmp_path, extract(3), KEY, TRUE.assign(u=1, b_se=0.1, note="x")).warnings
    assert '3 columns were ignored: "u", "b_se", "note"' in warning


@pytest.mark.parametrize("model", ["nrm", "3pl"])
def test_the_tables_of_a_run_bring_no_warning(tmp_path, model):
    files = simulated(students=900)
    tables = analyse(tmp_path, *files, calibration={"model": model})
    for name in ("items", "item_parameters"):
        assert validate(tmp_path, *files, as_csv(tables[name])).warnings == []
