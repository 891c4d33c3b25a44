from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, logsumexp, softmax

import secondmark
from secondmark.stats import shards, standard_errors
from secondmark.stats.calibration import marginal_log_likelihood
from secondmark.stats.models import MODELS, Items, score_marks
from secondmark.stats.parameters import Layout
from tests import support
from tests.support import DATA


def data_for(model, seed=3, **design):
    world = support.world(seed, **{"students": 900, "items": 8} | design)
    marks = np.where(world.erased >= 0, -1, world.final)
    return (marks, model, world.key) if model == "nrm" else (score_marks(marks, world.items.right), model, None)


def plain_log_likelihood(items, responses):
    """The definition, on a much finer grid than the product's."""
    nodes = np.linspace(-7, 7, 281)
    logs = np.log(items.probabilities(nodes))[np.arange(responses.shape[1]), responses]
    curves = (logs * (responses >= 0)[:, :, None]).sum(axis=1)
    return logsumexp(curves + np.log(softmax(-(nodes**2) / 2)), axis=1).sum()


def vector_of(fit):
    layout = Layout.of(fit.model, fit.items.right)
    vector = layout.vector(fit.items.slope, fit.items.intercept)
    if fit.model == "3pl":
        vector[layout.index[:, 2]] = logit(fit.items.guessing)
    return layout, vector


@given(st.integers(0, 10**6), st.integers(1, 11), st.integers(2, 12))
def test_packed_likelihood_equals_the_definition(seed, items, options):
    random = np.random.default_rng(seed)
    right = np.eye(options, dtype=bool)[random.integers(options, size=items)]
    model = Items.nominal(random.normal(0, 0.6, right.shape), random.normal(size=right.shape), right)
    responses = random.integers(-1, options, (15, items))
    assert marginal_log_likelihood(model, responses) == pytest.approx(plain_log_likelihood(model, responses), abs=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_estimates_and_errors_agree_with_numerical_derivatives(model):
    responses, *_ = arguments = data_for(model, items=5, options=3)
    fit = secondmark.calibrate(*arguments)
    layout, vector = vector_of(fit)
    mean, precision = layout.prior()

    def objective(point):
        return marginal_log_likelihood(layout.items(point), responses) - precision @ (point - mean) ** 2 / 2

    def reported(point):
        items = layout.items(point)
        if model == "nrm":
            return np.concatenate([part - part.mean(axis=1, keepdims=True) for part in (items.slope, items.intercept)])
        return np.concatenate([items.slope[:, 1], -items.intercept[:, 1] / items.slope[:, 1], items.guessing])

    def derivative(function, step=1e-3):
        return lambda at: (
            np.array([function(at + move) - function(at - move) for move in step * np.eye(len(at))]) / (2 * step)
        )

    gradient, covariance = derivative(objective)(vector), np.linalg.inv(-derivative(derivative(objective))(vector))
    jacobian = derivative(reported)(vector).reshape(len(vector), -1)
    errors = np.nan_to_num(np.concatenate(list(fit.standard_errors.values())).ravel())
    assert fit.converged
    assert gradient @ covariance @ gradient < 5e-3
    np.testing.assert_allclose(errors, np.sqrt(np.diag(jacobian.T @ covariance @ jacobian)), rtol=0.01)


def test_an_items_direction_is_its_slope_in_standard_errors():
    scores, *_ = data_for("2pl")
    scores[:, 0] = np.where(scores[:, 0] < 0, -1, 1 - scores[:, 0])
    fit = secondmark.calibrate(scores, "2pl")
    np.testing.assert_allclose(fit.direction_z, fit.parameters["a"] / fit.standard_errors["a"])
    assert fit.direction_z[0] < -3 < 3 < fit.direction_z[1:].min()
    # With two options the nominal model is the 2PL, apart from the priors.
    np.testing.assert_allclose(secondmark.calibrate(scores, "nrm", [1] * 8).direction_z, fit.direction_z, rtol=0.02)


def test_agrees_with_r_mirt():
    """R mirt 1.46.1 on the same answers, with TOL=1e-7 and Oakes's standard errors. It uses no priors."""
    marks = np.array([["ABC".find(mark) for mark in line] for line in (DATA / "answers.txt").read_text().split()])
    scores = np.where(marks < 0, -1, marks == 0)
    fit = secondmark.calibrate(scores, "2pl")
    assert fit.log_likelihood == pytest.approx(-5041.0904, abs=0.01)
    np.testing.assert_allclose(fit.parameters["a"][:3], [1.43873, 0.74853, 1.17041], atol=0.01)
    np.testing.assert_allclose(fit.parameters["b"][:3], [-0.86638, -0.92105, -1.50233], atol=0.01)
    np.testing.assert_allclose(fit.standard_errors["a"][:3], [0.16426, 0.10754, 0.14928], rtol=0.02)
    np.testing.assert_allclose(fit.standard_errors["b"][:3], [0.08637, 0.14710, 0.15092], rtol=0.02)
    np.testing.assert_allclose(secondmark.abilities(fit, scores[:3]), [0.00189, -1.76577, -1.00283], atol=0.005)
    assert secondmark.calibrate(scores, "rasch").log_likelihood == pytest.approx(-5067.1774, abs=0.01)
    assert secondmark.calibrate(marks, "nrm", [0] * 10).log_likelihood == pytest.approx(-6907.5195, abs=0.02)


def test_recovers_3pl_parameters_within_their_errors():
    random = np.random.default_rng(5)
    truth = {"a": random.uniform(1, 2, 30), "b": random.normal(0.3, 0.7, 30), "c": random.uniform(0.1, 0.3, 30)}
    chance = truth["c"] + (1 - truth["c"]) * expit(truth["a"] * (random.normal(size=(20_000, 1)) - truth["b"]))
    fit = secondmark.calibrate(random.random(chance.shape) < chance, "3pl")
    for name, values in truth.items():
        assert 0.6 < np.sqrt(np.mean(((fit.parameters[name] - values) / fit.standard_errors[name]) ** 2)) < 1.5


@pytest.mark.parametrize(("model", "count"), [("nrm", 48), ("3pl", 24), ("2pl", 16), ("rasch", 9)])
def test_shard_size_does_not_matter(model, count, monkeypatch):
    arguments, lengths = data_for(model), []

    def counting_map(function, parts):
        lengths.append(len(parts))
        return map(function, parts)

    whole = secondmark.calibrate(*arguments, map_shards=counting_map)
    assert max(lengths) == 1
    monkeypatch.setattr(shards, "SHARD_SIZE", 97)
    pieces = secondmark.calibrate(*arguments, map_shards=counting_map)
    assert max(lengths) == 10
    np.testing.assert_allclose(pieces.items.intercept, whole.items.intercept, atol=1e-7)
    np.testing.assert_allclose(pieces.direction_z, whole.direction_z, atol=1e-6)
    np.testing.assert_allclose(pieces.items.slope, whole.items.slope, atol=1e-7)
    assert (pieces.parameter_count, pieces.aic) == (count, pytest.approx(2 * count - 2 * whole.log_likelihood))


def test_errors_from_a_sample_match_those_from_everyone(monkeypatch):
    arguments = data_for("nrm", students=27_000, items=20)
    sampled = secondmark.calibrate(*arguments)
    monkeypatch.setattr(standard_errors, "SAMPLE_SIZE", 10**6)
    everyone = secondmark.calibrate(*arguments)
    assert not np.array_equal(sampled.standard_errors["slope"], everyone.standard_errors["slope"])
    np.testing.assert_allclose(sampled.standard_errors["slope"], everyone.standard_errors["slope"], rtol=0.03)


@pytest.mark.parametrize("model", MODELS)
def test_degenerate_items_stay_finite(model):
    responses, _, key = data_for(model)
    right = 1 if key is None else key[0]
    responses[:, 0], responses[:, 1], responses[:, 2] = right, -1, 0
    fit = secondmark.calibrate(responses, model, key)
    assert fit.converged
    assert all(np.isfinite(values).all() for values in fit.parameters.values())


def test_the_key_fixes_the_direction_of_the_scale(monkeypatch):
    start = Layout.start
    monkeypatch.setattr(Layout, "start", lambda layout, chosen: start(layout, chosen) * layout.vector(-1, 1))
    fit = secondmark.calibrate(*data_for("2pl"))
    assert fit.converged
    assert (fit.parameters["a"] > 0).all()


def test_a_fit_cut_short_says_so():
    assert not secondmark.calibrate(*data_for("nrm"), max_iterations=1).converged


def test_a_thousand_items_do_not_underflow():
    random = np.random.default_rng(1)
    theta, b = random.normal(size=(200, 1)), random.normal(size=1000)
    responses = random.random((200, 1000)) < expit(theta - b)
    fit = secondmark.calibrate(responses, "rasch")
    assert fit.converged
    assert np.corrcoef(secondmark.abilities(fit, responses), theta[:, 0])[0, 1] > 0.99
    steeper = replace(fit.items, slope=fit.items.slope * 3)
    assert -np.inf < marginal_log_likelihood(steeper, responses.astype(int)) < fit.log_likelihood
