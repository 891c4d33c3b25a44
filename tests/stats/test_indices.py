from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondmark.stats.ability import estimate_abilities
from secondmark.stats.indices import edi, generalized_binomial_tail, state_z, weigh_erasures
from secondmark.stats.models import Items


def random_items(random, count, nominal):
    if nominal:
        right = np.eye(4, dtype=bool)[random.integers(4, size=count)]
        return Items.nominal(random.normal(0, 0.4, right.shape) + right, random.normal(size=right.shape), right)
    return Items.logistic(random.uniform(0.5, 2.5, count), random.normal(size=count), random.uniform(0, 0.3, count))


def curve(items, responses, grid):
    answered = np.flatnonzero(responses >= 0)
    return np.log(items.probabilities(grid))[answered, responses[answered]].sum(axis=0)


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(["map", "ml"]))
def test_ability_is_the_highest_peak(seed, nominal, method):
    random = np.random.default_rng(seed)
    items = random_items(random, 14, nominal)
    responses = random.integers(-1, items.right.shape[1], (1, 14))
    grid = np.linspace(-4, 4, 8001) * (1.5 if method == "map" else 1)
    heights = curve(items, responses[0], grid) - (method == "map") * grid**2 / 2
    (theta,), (height,) = estimate_abilities(items, responses, method)
    assert height == pytest.approx(heights.max(), abs=1e-4)
    assert np.interp(theta, grid, heights) == pytest.approx(heights.max(), abs=1e-4)


def test_perfect_zero_and_empty_sheets():
    items = Items.logistic(np.ones(5), np.zeros(5), np.zeros(5))
    responses = np.repeat([[1], [0], [-1]], 5, axis=1)
    np.testing.assert_allclose(estimate_abilities(items, responses, "ml")[0], [4, -4, np.nan])
    # The MAP solves 5 (1 - expit(theta)) = theta.
    np.testing.assert_allclose(estimate_abilities(items, responses, "map")[0], [1.1775, -1.1775, np.nan], atol=1e-3)


def test_a_case_worked_by_hand():
    """Two of four unerased items are right, so theta is 0 and every P is a half. All four erasures end right."""
    items = Items.logistic(np.ones(8), np.zeros(8), np.zeros(8))
    evidence = weigh_erasures(items, np.array([[1, 1, 0, 0, 1, 1, 1, 1]]), np.arange(8)[None] >= 4, "ml")
    sums = evidence.ended_right, evidence.edi_expected, evidence.edi_variance
    np.testing.assert_allclose(evidence.edi_expected, 2, atol=1e-5)
    assert edi(*sums) == pytest.approx(2)
    assert edi(*sums, correction=-0.5) == pytest.approx(1.5)
    assert evidence.exact_p == pytest.approx(1 / 16)
    # (4 x 1/4)^2 over an information of 4 x 1/4.
    assert evidence.ability_variance == pytest.approx(1, abs=1e-4)
    separate = 4 * np.log(0.5) - 4 * np.log1p(np.exp(-4))
    assert evidence.l_index == pytest.approx(np.sqrt(2 * (separate - 6 * np.log(0.75) - 2 * np.log(0.25))), abs=1e-4)


@pytest.mark.parametrize(("erasures", "chance", "correction"), [(5, 0.344, 0), (10, 0.463, -0.5), (15, 0.572, -0.5)])
def test_critical_chances_of_the_paper(erasures, chance, correction):
    """Table 9 of Wollack, Cohen and Eckerly (2015), at alpha = .001."""
    count = np.array([erasures], float)
    assert edi(count, count * chance, count * chance * (1 - chance), correction) == pytest.approx(3.09, abs=0.01)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=7), st.data())
def test_exact_tail_equals_enumeration(chances, data):
    successes = data.draw(st.integers(0, len(chances)))
    outcomes = np.array(list(product([0, 1], repeat=len(chances))))
    mass = np.where(outcomes, chances, 1 - np.array(chances)).prod(axis=1)
    tails, _ = generalized_binomial_tail(
        np.array([0.5, *chances]), np.array([1, 0, len(chances)]), np.array([1, 0, successes]), 0.05
    )
    np.testing.assert_allclose(tails, [0.5, np.nan, mass[outcomes.sum(axis=1) >= successes].sum()], atol=1e-12)


@given(st.integers(0, 10**6), st.booleans())
def test_derivatives_are_those_of_the_probabilities(seed, nominal):
    items, theta = random_items(np.random.default_rng(seed), 4, nominal), np.array([-2.0, 0.3, 3.0])
    numerical = (items.probabilities(theta + 1e-5) - items.probabilities(theta - 1e-5)) / 2e-5
    np.testing.assert_allclose(items.derivatives(theta), numerical, atol=1e-8)


def test_erased_answers_do_not_move_the_ability():
    random = np.random.default_rng(2)
    items, responses = random_items(random, 20, True), random.integers(4, size=(50, 20))
    erased = random.random(responses.shape) < 0.2
    tampered = np.where(erased, items.right.argmax(axis=1), responses)
    before, after = (weigh_erasures(items, marks, erased, "map") for marks in (responses, tampered))
    np.testing.assert_array_equal(before.theta, after.theta)
    np.testing.assert_array_equal(after.ended_right, erased.sum(axis=1))


def test_state_rule_norms_each_test_apart():
    counts, test = np.array([0.0, 0, 2, 2, 10, 10, 10, 10]), np.repeat([0, 1], 4)
    z = state_z(counts, test, np.array([0, 0, 1, 1, 2, 2, -1, -1]), 3)
    np.testing.assert_allclose(z, [-np.sqrt(2), np.sqrt(2), np.nan])
