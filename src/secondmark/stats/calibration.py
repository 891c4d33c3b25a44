"""Marginal maximum likelihood (Bock & Aitkin 1981) for a standard normal ability, over shards of students."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse.linalg import splu

from secondmark.errors import InputError
from secondmark.stats.ability import estimate_abilities
from secondmark.stats.arrays import Booleans, Floats, Integers, ratio
from secondmark.stats.ascent import Point, ascend
from secondmark.stats.likelihood import Patterns, Quadrature
from secondmark.stats.matching import Matching, find_matching
from secondmark.stats.models import WRONG_OR_RIGHT, Items, score_marks
from secondmark.stats.parameters import Layout, complete_information, item_gradients
from secondmark.stats.shards import ShardMap, shard_slices
from secondmark.stats.standard_errors import item_covariances

MAX_ITERATIONS = 500
# Where items were matched to ability, the slopes' prior has this SD, as a share of the Rasch model's common slope.
_MATCHED_SLOPE_SPREAD = 0.4
# There the abilities must also correlate this well with those of the Matching. In simulations, a fit with less had
# mostly lost part of the difference between students who were given different items.
_LEAST_AGREEMENT = 0.95


class MatchedItemsError(InputError):
    """Items were matched to ability in a way that the model cannot follow."""


class Criteria:
    """The information criteria of a fit."""

    log_likelihood: float
    parameter_count: int
    students: int

    @property
    def aic(self) -> float:
        return 2 * self.parameter_count - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return math.log(self.students) * self.parameter_count - 2 * self.log_likelihood


@dataclass(frozen=True)
class Fit(Criteria):
    """A calibrated model.

    `parameters` holds `a`, `b` and `c` with a value for each item or, for the nominal model, `slope` and
    `intercept` as items x options. `standard_errors` has the same keys, and NaN for what was not estimated.
    `direction_z` is each item's slope towards its right answer in standard errors, and `matched` says whether the
    items were matched to ability. `item_names` are the columns of the data frame that was fitted, if it was one.
    """

    model: str
    items: Items
    parameters: dict[str, Floats]
    standard_errors: dict[str, Floats]
    log_likelihood: float
    parameter_count: int
    students: int
    iterations: int
    converged: bool
    direction_z: Floats
    matched: bool
    item_names: tuple[Hashable, ...] = ()


def fit_items(
    responses: Integers,
    model: str,
    right: Booleans,
    map_shards: ShardMap = map,
    max_iterations: int = MAX_ITERATIONS,
) -> Fit:
    """Calibrate `responses` (students x items, MISSING where unanswered). `right` is items x options."""
    layout, quadrature = Layout.of(model, right), Quadrature.for_length(len(right))
    shards = _pack(responses, right.shape[1])
    # With one node and no item effects, the expected counts are the plain counts.
    chosen = _expected_counts(np.zeros((*right.shape, 1)), np.zeros(1), shards, map_shards)[1][:, :, 0]
    if matching := find_matching(responses, right):
        layout, start = _matched_start(layout, matching, responses)
    else:
        start = layout.start(chosen)

    evaluate = partial(_evaluate, layout, quadrature, shards, map_shards)
    point, iterations, converged = ascend(evaluate, layout.move, start, max_iterations)
    if layout.items(point.position).discrimination().sum() < 0:
        # The likelihood is the same on a mirrored scale, so the key has to choose the direction.
        mirrored = point.position * layout.vector(-1, 1, 1)
        point, more, converged = ascend(evaluate, layout.move, mirrored, max_iterations - iterations)
        iterations += more

    log_likelihood, counts = point.detail
    items = layout.items(point.position)
    if matching:
        _require_agreement(items, matching, responses)
    covariances = item_covariances(layout, point.position, quadrature, counts, responses, map_shards)
    if model == "nrm":
        parameters, errors = _nominal_parameters(items, covariances, chosen > 0)
        count = 2 * int(np.maximum((chosen > 0).sum(axis=1) - 1, 0).sum())
    else:
        parameters, errors = _logistic_parameters(items, covariances)
        count = layout.size
    summary = (log_likelihood, count, len(responses), iterations, converged)
    direction_z = _direction_z(layout, point.position, covariances, chosen)
    return Fit(model, items, parameters, errors, *summary, direction_z, matched=matching is not None)


def marginal_log_likelihood(items: Items, responses: Integers, map_shards: ShardMap = map) -> float:
    quadrature = Quadrature.for_length(len(items.right))
    log_probabilities = np.log(items.probabilities(quadrature.nodes))
    shards = _pack(responses, items.right.shape[1])
    return _expected_counts(log_probabilities, quadrature.log_weights, shards, map_shards)[0]


def _matched_start(layout: Layout, matching: Matching, responses: Integers) -> tuple[Layout, Floats]:
    """The layout with a firmer prior on the slopes, and the start, both from the Rasch model of the sample.

    Each item meets only a narrow band of abilities, so the likelihood has a second peak, which may be the higher one.
    There all students are alike and the slopes, of either sign, fit noise. A start from the shares right leads to it.
    """
    scores = score_marks(responses[matching.rows], layout.right)
    rasch = Layout.of("rasch", np.tile(WRONG_OR_RIGHT, (scores.shape[1], 1)))
    evaluate = partial(_evaluate, rasch, Quadrature.for_length(scores.shape[1]), _pack(scores, 2), map)
    point, _, _ = ascend(evaluate, rasch.move, rasch.start_at(matching.log_odds()), MAX_ITERATIONS)
    items = rasch.items(point.position)
    slope = abs(float(items.slope[0, 1]))
    if layout.model == "rasch":
        return layout, point.position
    layout = replace(layout, slope_mean=slope, slope_sd=_MATCHED_SLOPE_SPREAD * slope)
    return layout, layout.start_at(items.intercept[:, 1])


def _require_agreement(items: Items, matching: Matching, responses: Integers) -> None:
    """Marginal likelihood allows items to be chosen by earlier answers, but by no other sign of ability."""
    ability, _ = estimate_abilities(items, responses[matching.rows], "map")
    if np.cov(ability, matching.ability, bias=True)[0, 1] <= _LEAST_AGREEMENT * ability.std() * matching.ability.std():
        raise MatchedItemsError(
            "Abler students were given harder items, as in an adaptive test, and these answers alone do not put the "
            "items on one scale. Abilities need item parameters from another calibration, such as the item bank's."
        )


def _direction_z(layout: Layout, vector: Floats, covariances: Floats, chosen: Floats) -> Floats:
    """z = w'slope / sqrt(w' covariance w), where w averages the right options and subtracts the mean wrong one.

    Options weigh by how often they were chosen. In the logistic models z is a over its standard error.
    """
    right, wrong = ((chosen + 0.5) * side for side in (layout.right, ~layout.right))
    contrast = ratio(right, right.sum(axis=1, keepdims=True)) - ratio(wrong, wrong.sum(axis=1, keepdims=True))
    weights = np.pad(contrast, ((0, 0), (0, contrast.shape[1] + 1)))[:, layout.columns]
    variance = np.einsum("ic,icd,id->i", weights, covariances, weights)
    return ratio((weights * vector[layout.index]).sum(axis=1), np.sqrt(variance))


def _pack(responses: Integers, options: int) -> list[Patterns]:
    return [Patterns.pack(responses[rows], options) for rows in shard_slices(len(responses))]


def _expected_counts(
    log_probabilities: Floats, log_weights: Floats, shards: Sequence[Patterns], map_shards: ShardMap
) -> tuple[float, Floats]:
    step = partial(Patterns.expected_counts, log_probabilities=log_probabilities, log_weights=log_weights)
    totals, counts = zip(*map_shards(step, shards), strict=True)
    return math.fsum(totals), np.sum(counts, axis=0)


def _evaluate(
    layout: Layout, quadrature: Quadrature, shards: Sequence[Patterns], map_shards: ShardMap, vector: Floats
) -> Point[tuple[float, Floats]]:
    items = layout.items(vector)
    probabilities, scores = items.probabilities(quadrature.nodes), layout.scores(items, quadrature.nodes)
    log_likelihood, counts = _expected_counts(np.log(probabilities), quadrature.log_weights, shards, map_shards)
    mean, precision = layout.prior()
    gradient = np.bincount(layout.index.ravel(), item_gradients(scores, counts).ravel()) - precision * (vector - mean)

    # The complete-data information alone gives EM's step, which is slow to shift or stretch the whole scale.
    # The other two terms are the step that parameter expansion (Liu, Rubin & Wu 1998) takes in those directions.
    information = splu(layout.matrix(complete_information(probabilities, scores, counts), precision))
    shift, stretch = layout.vector(0, items.slope), layout.vector(items.slope, 0)
    students = sum(len(shard.codes) for shard in shards)

    def precondition(direction: Floats) -> Floats:
        along_shift = shift @ direction / (students + shift**2 @ precision)
        along_stretch = stretch @ direction / (2 * students + stretch**2 @ precision)
        return information.solve(direction) + along_shift * shift + along_stretch * stretch

    value = log_likelihood - float(precision @ (vector - mean) ** 2) / 2
    return Point(vector, value, gradient, precondition, (log_likelihood, counts))


def _nominal_parameters(
    items: Items, covariances: Floats, chosen: Booleans
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Centre slopes and intercepts on the options that were chosen, since the others rest on the prior alone."""
    options = chosen.shape[1]
    centring = np.eye(options) - (chosen / np.maximum(chosen.sum(axis=1, keepdims=True), 1))[:, None, :]
    parameters, errors = {}, {}
    for name, values, part in (
        ("slope", items.slope, np.s_[:options]),
        ("intercept", items.intercept, np.s_[options:]),
    ):
        parameters[name] = np.einsum("ikm,im->ik", centring, values)
        variances = np.einsum("ikm,imn,ikn->ik", centring, covariances[:, part, part], centring)
        errors[name] = np.sqrt(np.where(chosen & (variances > 0), variances, np.nan))
    return parameters, errors


def _logistic_parameters(items: Items, covariances: Floats) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """From slope, intercept and logit of guessing to a, b and c, with errors by the delta method."""
    a, c = items.slope[:, 1], items.guessing
    b = -items.intercept[:, 1] / a
    b_variance = (covariances[:, 1, 1] + 2 * b * covariances[:, 0, 1] + b**2 * covariances[:, 0, 0]) / a**2
    c_error = c * (1 - c) * np.sqrt(covariances[:, 2, 2]) if covariances.shape[1] > 2 else np.full(len(c), np.nan)
    return {"a": a, "b": b, "c": c}, {"a": np.sqrt(covariances[:, 0, 0]), "b": np.sqrt(b_variance), "c": c_error}
