from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import secondmark
from secondmark.stats import shards
from secondmark.stats.likelihood import Patterns
from secondmark.stats.simulation.design import TreeDesign
from secondmark.stats.simulation.tree import draw_outcomes, draw_traits, draw_tree
from secondmark.stats.tree import fitting
from secondmark.stats.tree.information import observed_information
from secondmark.stats.tree.model import RR, RW, TRAITS, WR, WW, Layout
from secondmark.stats.tree.objective import Objective

FREQUENT = TreeDesign(first_right=0.5, corrected=0.15, spoiled=0.1)


def drawn(students, items, design=FREQUENT, seed=1):
    random = np.random.default_rng(seed)
    tree = draw_tree(random, design, items)
    traits = draw_traits(random, tree, random.standard_normal(students))
    return tree, traits, draw_outcomes(random, tree, traits)


def scores(outcomes):
    return outcomes >= RW, outcomes % 2 == 1


def somewhere(form, items, guessing, seed):
    layout, random = Layout.of(form, items, guessing), np.random.default_rng(seed)
    outcomes = random.integers(-1, 4, (40, items), dtype=np.int8)
    return layout, layout.vector(1, 0, -1.5, 0.2) + random.normal(0, 0.3, layout.size), outcomes


def log_likelihood(layout, vector, outcomes):
    return Objective(layout, vector).log_likelihood([Patterns.pack(outcomes, 4)], map)


def test_the_papers_numbers_of_parameters():
    assert [Layout.of(form, 43, False).size for form in TRAITS] == [261, 259, 258, 89]


def test_the_likelihood_equals_gauss_hermite_integration_of_the_papers_equations():
    layout, vector, outcomes = somewhere("three_traits", 4, True, 1)
    tree, (nodes, weights) = layout.tree(vector), np.polynomial.hermite_e.hermegauss(25)
    second, third, between = tree.correlations
    factor = np.linalg.cholesky([[1, second, third], [second, 1, between], [third, between, 1]])
    traits, mass = (
        np.array(list(product(nodes, repeat=3))) @ factor.T,
        np.prod(list(product(weights, repeat=3)), axis=1),
    )
    first, corrected, kept = expit(traits.T[:, :, None] * tree.slope[:, None] + tree.intercept[:, None])
    first = tree.guessing + (1 - tree.guessing) * first
    leaves = np.stack(
        [(1 - first) * (1 - corrected), (1 - first) * corrected, first * (1 - kept), first * kept, first**0]
    )
    posterior = mass / mass.sum() * leaves[outcomes, :, np.arange(4)].prod(axis=1)
    assert log_likelihood(layout, vector, outcomes)[0] == pytest.approx(np.log(posterior.sum(axis=1)).sum(), abs=1e-3)
    means = posterior @ traits / posterior.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(Objective(layout, vector).traits(Patterns.pack(outcomes, 4)), means, atol=2e-3)


@settings(max_examples=12)
@given(st.sampled_from(list(TRAITS)), st.integers(2, 5), st.booleans(), st.integers(0, 99))
def test_the_gradient_equals_differences(form, items, guessing, seed):
    layout, vector, outcomes = somewhere(form, items, guessing, seed)
    values = [
        [log_likelihood(layout, vector + sign * step, outcomes)[0] for step in 1e-4 * np.eye(layout.size)]
        for sign in (1, -1)
    ]
    np.testing.assert_allclose(log_likelihood(layout, vector, outcomes)[1], np.subtract(*values) / 2e-4, atol=2e-3)


@pytest.mark.parametrize("form", TRAITS)
def test_the_information_equals_the_numerical_hessian(form):
    layout, vector, outcomes = somewhere(form, 4, False, 2)
    low, high = (
        np.array([log_likelihood(layout, vector + sign * step, outcomes)[1] for step in 1e-4 * np.eye(layout.size)])
        for sign in (-1, 1)
    )
    np.testing.assert_allclose(
        observed_information(Objective(layout, vector), outcomes), (low - high) / 2e-4, atol=2e-3
    )


@pytest.mark.parametrize("students", [4_000, 40_000])
def test_estimates_lie_about_the_truth_as_their_errors_say(students):
    truth, traits, outcomes = drawn(students, 25)
    fit = secondmark.fit_tree(*scores(outcomes))
    z = np.concatenate(
        [
            ((getattr(fit.parameters, name) - getattr(truth, name)) / getattr(fit.standard_errors, name)).ravel()
            for name in ("slope", "intercept", "correlations")
        ]
    )
    assert fit.converged and 0.8 < np.sqrt(np.mean(z**2)) < 1.25 and np.abs(z[-3:]).max() < 3
    estimated = secondmark.tree_traits(fit, *scores(outcomes))
    assert (np.diag(np.corrcoef(estimated.T, traits.T), 3) > 0.6).all()


def test_the_true_form_wins_and_a_simpler_truth_is_not_overfitted():
    three, two, one, equal = fitting.fit_forms(drawn(3_000, 20)[2], list(TRAITS))
    assert three.bic < two.bic < one.bic < equal.bic
    tree, traits, _ = drawn(3_000, 20)
    single = draw_outcomes(np.random.default_rng(2), tree, traits[:, [0, 0, 0]])
    three, one = fitting.fit_forms(single, ["three_traits", "one_trait"])
    assert three.converged and one.bic < three.bic and (three.parameters.correlations > 0.9).all()


def test_guessing_is_estimated_when_asked_for():
    tree, traits, _ = drawn(8_000, 20, TreeDesign(first_right=0.35, corrected=0.1, spoiled=0.1))
    tree.guessing[:], tree.slope[0] = 0.25, 2 * tree.slope[0]
    outcomes = draw_outcomes(np.random.default_rng(3), tree, traits)
    plain, guessing = (secondmark.fit_tree(*scores(outcomes), guessing=choice) for choice in (False, True))
    assert guessing.parameters.guessing.mean() == pytest.approx(0.25, abs=0.03) and guessing.aic < plain.aic
    assert guessing.parameter_count == plain.parameter_count + 20 and (guessing.standard_errors.guessing > 0).all()


def test_items_without_changes_or_answers_stay_finite():
    outcomes = drawn(1_500, 15)[2]
    outcomes[outcomes[:, 0] == WR, 0], outcomes[outcomes[:, 1] == RW, 1], outcomes[:, 2], outcomes[:, 3] = (
        WW,
        RR,
        RR,
        -1,
    )
    for fit in fitting.fit_forms(outcomes, list(TRAITS)):
        assert fit.converged and np.isfinite([fit.parameters.slope, fit.standard_errors.intercept]).all()
    tree = fitting.fit_forms(outcomes, ["three_traits"])[0].parameters
    assert tree.chances(1, np.ones(1))[0, 0] < 0.005 and tree.chances(2, -np.ones(1))[0, 1] > 0.995


def test_fitting_by_way_of_a_sample_and_shards_reaches_the_same_maximum(monkeypatch):
    outcomes = drawn(6_000, 12)[2]
    whole = fitting.fit_forms(outcomes, ["three_traits"])[0]
    monkeypatch.setattr(fitting, "_WHOLE", 2_000)
    monkeypatch.setattr(fitting, "_SAMPLE", 3_000)
    monkeypatch.setattr(fitting, "shard_slices", lambda students: shards.shard_slices(students, 1_700))
    parted = fitting.fit_forms(outcomes, ["three_traits"])[0]
    assert parted.log_likelihood == pytest.approx(whole.log_likelihood, abs=0.02)
    np.testing.assert_allclose(parted.standard_errors.slope, whole.standard_errors.slope, rtol=0.35)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda first, last: (first, last[:, 1:]), "Pass the same students and items"),
        (lambda first, last: (first, 2 * last), r"final\[\d+, \d+\] is 2"),
        (lambda first, last: (first, first), "20 changes each way"),
        (lambda first, last: (first[:50], last[:50]), "needs 100 students"),
        (lambda first, last: (first, last, "four_traits"), "Choose one of three_traits"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(secondmark.InputError, match=message):
        secondmark.fit_tree(*change(*scores(drawn(300, 8)[2])))
