import subprocess
import sys

import numpy as np
import pandas as pd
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
        (([[0, 1], [0]], "2pl"), "rows of one length"),
        ((pd.DataFrame({"q1": ["A"]}), "2pl"), "must be numbers"),
        (([[0, 1]], "nrm", 1), "It is of type int"),
        (([[0, 1]], "nrm", {0, 1}), "of type set"),
        (([[0, 1]], "nrm", pd.DataFrame([[1, 0]])), "of type DataFrame"),
        (([[0, 1]], "nrm", np.eye(2, dtype=bool)), "an option from 0"),
        (([[0, 1]], "nrm", np.ma.masked_equal([0, 1], 1)), "an option from 0"),
        (([[0, 1]], "nrm", pd.Series([0, None], dtype="Int64")), "an option from 0"),
        (([[0, 1]], "nrm", pd.Series({1: 0, 0: 1})), "in another order"),
        (([[0, 1]], "nrm", {1: 0, 2: 1}), 'It lacks: "0"'),
        ((pd.DataFrame({"q1": [0], "q2": [1]}), "nrm", pd.Series({"q1": 0, "Q2": 1})), 'It lacks: "q2"'),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(secondmark.InputError, match=message):
        secondmark.calibrate(*arguments)


def test_abilities_need_the_fitted_items():
    fit = secondmark.calibrate([[0, 1], [1, 1], [0, 0]])
    with pytest.raises(secondmark.InputError, match="the fit has 2 items"):
        secondmark.abilities(fit, [[0, 1, 1]])


def masked(dtype):
    return lambda scores: np.ma.masked_array(np.abs(scores).astype(dtype), scores < 0)


def nullable(dtype):
    return lambda scores: pd.DataFrame(np.where(scores < 0, np.nan, scores)).astype(dtype)


WITH_GAPS = {
    **{f"masked {dtype}": masked(dtype) for dtype in ("int64", "uint8", "bool")},
    **{dtype: nullable(dtype) for dtype in ("Int64", "boolean", "float64", "int8[pyarrow]", "category", "object")},
    "masked NaN": lambda scores: np.ma.masked_invalid(np.where(scores < 0, np.nan, scores)),
    "masked code": lambda scores: np.ma.masked_equal(np.where(scores < 0, 99, scores), 99),
    "masked rows": lambda scores: list(masked(int)(scores)),
}


@pytest.fixture(scope="module")
def changes():
    """First and final scores with gaps, and their tree."""
    world = support.world(students=300, items=6, rate=0.2)
    gaps = np.random.default_rng(1).random(world.final.shape) < 0.2
    first = np.where(world.erased >= 0, world.erased, world.final)
    initial, final = (np.where(gaps, -1, marks == world.key) for marks in (first, world.final))
    return initial, final, secondmark.fit_tree(initial, final, "one_trait")


@pytest.mark.parametrize("convert", WITH_GAPS.values(), ids=WITH_GAPS)
def test_a_mask_or_na_is_missing(changes, convert):
    initial, final, tree = changes
    fit = secondmark.calibrate(final)
    assert secondmark.calibrate(convert(final)).log_likelihood == fit.log_likelihood
    np.testing.assert_array_equal(secondmark.abilities(fit, convert(final)), secondmark.abilities(fit, final))
    assert secondmark.fit_tree(convert(initial), convert(final), "one_trait").log_likelihood == tree.log_likelihood
    traits = secondmark.tree_traits(tree, convert(initial), convert(final))
    np.testing.assert_array_equal(traits, secondmark.tree_traits(tree, initial, final))


@pytest.mark.parametrize(
    ("names", "key"),
    [
        (None, {2: 0, 0: 2, 1: {0, 1}}),
        (None, pd.Series({"z": 2, "y": [0, 1], "x": 0})),
        ("xyz", {"z": 0, "y": (0, 1), "x": 2, "spare": 1}),
        ("xyz", pd.Series({"z": 0, "x": 2, "y": [0, 1]})),
        ("xyz", pd.Series([2, [0, 1], 0])),
    ],
)
def test_a_key_may_go_by_the_names_of_the_items(names, key):
    marks = support.world(items=3, options=3).final
    fit = secondmark.calibrate(pd.DataFrame(marks, columns=list(names)) if names else marks, "nrm", key)
    assert fit.items.right.tolist() == [[False, False, True], [True, True, False], [True, False, False]]


def test_the_same_labels_in_another_order_are_refused(changes):
    initial, final = (pd.DataFrame(scores, columns=list("uvwxyz")) for scores in changes[:2])
    backwards = list("zyxwvu")
    tree = secondmark.fit_tree(initial, final, "one_trait")
    for call in (
        lambda: secondmark.abilities(secondmark.calibrate(final), final[backwards]),
        lambda: secondmark.fit_tree(initial, final[backwards]),
        lambda: secondmark.fit_tree(initial, final[::-1]),
        lambda: secondmark.tree_traits(tree, initial[backwards], final[backwards]),
    ):
        with pytest.raises(secondmark.InputError, match="in another order"):
            call()
