"""Tests in which each student has a few items of a pool."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import secondmark
from secondmark.stats.keys import check_key
from secondmark.stats.matching import find_matching
from secondmark.stats.models import MODELS
from tests.support import analyse

STUDENTS, POOL, LENGTH = 1_200, 200, 30
RANDOM = np.random.default_rng(4)
THETA, A, B = RANDOM.normal(size=STUDENTS), RANDOM.lognormal(0.2, 0.2, POOL), RANDOM.uniform(-2.2, 2.2, POOL)
KEY = RANDOM.integers(4, size=POOL)
IS_RIGHT = RANDOM.random((STUDENTS, POOL)) < expit(A * (THETA[:, None] - B))
MARKS = np.where(IS_RIGHT, KEY, (KEY + RANDOM.integers(1, 4, IS_RIGHT.shape)) % 4)
RIGHT = np.eye(4, dtype=bool)[KEY]
NAMES = np.array([f"q{item}" for item in range(POOL)])
LETTERS = np.array(list("ABCD"))


@cache
def adaptive():
    """Which items each student is given: always the one nearest to the ability in the answers so far."""
    grid, students = np.linspace(-4, 4, 33), np.arange(STUDENTS)
    chances = expit(A[:, None] * (grid - B[:, None]))
    posterior, given = np.tile(np.exp(-(grid**2) / 2), (STUDENTS, 1)), np.zeros(MARKS.shape, bool)
    jitter = np.random.default_rng(1).uniform(0, 0.2, MARKS.shape)
    for _ in range(LENGTH):
        estimate = posterior @ grid / posterior.sum(axis=1)
        item = np.where(given, np.inf, np.abs(B - estimate[:, None]) + jitter).argmin(axis=1)
        given[students, item] = True
        posterior *= np.where(IS_RIGHT[students, item, None], chances[item], 1 - chances[item])
    return given


def nearest(target, length=LENGTH):
    """The items nearest to each student's target, chosen beforehand."""
    return np.abs(B - target[:, None]).argsort(axis=1).argsort(axis=1) < length


def arguments(given, model):
    if model == "nrm":
        return np.where(given, MARKS, -1), model, KEY
    return np.where(given, IS_RIGHT, -1), model


def files(given):
    student, item = np.nonzero(given)
    marks = LETTERS[MARKS[given]]
    extract = pd.DataFrame({"student_id": student, "item_id": NAMES[item], "initial": marks, "final": marks})
    return extract, pd.DataFrame({"item_id": NAMES, "key": LETTERS[KEY]})


@pytest.mark.parametrize("model", MODELS)
def test_an_adaptive_test_is_fitted_rightly(model):
    responses, *_ = given = arguments(adaptive(), model)
    fit = secondmark.calibrate(*given)
    assert fit.converged and fit.matched
    assert (fit.items.discrimination() < 0).sum() <= 2
    assert np.corrcoef(secondmark.abilities(fit, responses), THETA)[0, 1] > 0.92
    if model in ("2pl", "rasch"):
        assert np.polyfit(B, fit.parameters["b"], 1)[0] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("model", MODELS)
def test_items_chosen_by_an_ability_known_beforehand_need_parameters(model):
    with pytest.raises(secondmark.InputError, match="Abilities need item parameters"):
        secondmark.calibrate(*arguments(nearest(THETA), model))


def test_a_run_asks_for_the_parameters_and_then_takes_them(tmp_path):
    extract, key = files(nearest(THETA))
    with pytest.raises(secondmark.InputError, match="--item-parameters"):
        analyse(tmp_path, extract, key, calibration={"model": "2pl"})
    tables = analyse(tmp_path, extract, key, pd.DataFrame({"item_id": NAMES, "a": A, "b": B}))
    assert np.corrcoef(tables["students"].theta, THETA[tables["students"].student_id.astype(int)])[0, 1] > 0.92
    assert tables["warnings"].empty


def test_forms_for_weak_and_able_students_that_share_too_little_are_calibrated_apart(tmp_path):
    is_able = THETA > 0
    easy, hard = (nearest(np.array([centre]), 50)[0] for centre in (-1.2, 1.2))
    anchors = np.abs(B).argsort()[:2]
    easy[anchors] = hard[anchors] = True
    extract, key = files(np.where(is_able[:, None], hard, easy))
    extract["form_id"] = np.where(is_able[extract.student_id], "hard", "easy")
    key = pd.concat([key[easy].assign(form_id="easy"), key[hard].assign(form_id="hard")])
    tables = analyse(tmp_path, extract, key, calibration={"model": "2pl"})
    assert list(tables["fits"].form_id) == ["easy", "hard"]
    assert tables["warnings"].message.str.contains("abler students were given harder forms").any()


@pytest.mark.parametrize(("students", "length"), [(STUDENTS, LENGTH), (200, 3), (40, 10)])
def test_items_that_differ_between_students_by_chance_are_not_matched(students, length):
    for seed in range(10, 15):
        given = nearest(np.random.default_rng(seed).normal(size=STUDENTS), length)
        assert find_matching(np.where(given, MARKS, -1)[:students], RIGHT) is None


def test_the_key_of_matched_items_is_doubted_only_where_it_is_wrong():
    for given in (adaptive(), nearest(THETA)):
        assert not check_key(np.where(given, MARKS, -1), RIGHT).doubted.any()
    wrong = np.roll(RIGHT, 1, axis=1)
    assert check_key(np.where(nearest(np.zeros(STUDENTS)), MARKS, -1), wrong).doubted.sum() == LENGTH


def test_the_tree_refuses_matched_items():
    initial = np.where(adaptive(), IS_RIGHT, -1)
    changed = adaptive() & (np.random.default_rng(1).random(initial.shape) < 0.05)
    with pytest.raises(secondmark.InputError, match="matched to ability"):
        secondmark.fit_tree(initial, np.where(changed, 1 - initial, initial))
