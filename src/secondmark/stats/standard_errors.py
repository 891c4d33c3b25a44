"""Covariances of item parameters from the observed information, by Louis's (1982) identity.

Observed information = complete-data information - the sum over students of the posterior covariance of their score.
"""

from functools import partial

import numpy as np
from scipy import linalg, sparse
from scipy.special import softmax

from secondmark.stats.arrays import Floats, Integers, compiled, ratio
from secondmark.stats.likelihood import Patterns, Quadrature
from secondmark.stats.parameters import Layout, complete_information, item_gradients
from secondmark.stats.shards import ShardMap, even_sample

# The missing information costs students x parameters^2, so it is taken from an even sample and scaled up.
SAMPLE_SIZE = 8_192
MOST_PARAMETERS = 10_000
_BATCH = 512


def item_covariances(
    layout: Layout, vector: Floats, quadrature: Quadrature, counts: Floats, responses: Integers, map_shards: ShardMap
) -> Floats:
    """Items x columns x columns. NaN where `vector` is not a maximum or has over MOST_PARAMETERS entries."""
    unknown = np.full((*layout.index.shape, len(layout.columns)), np.nan)
    if layout.size > MOST_PARAMETERS:
        return unknown
    sample = responses[even_sample(len(responses), SAMPLE_SIZE)]
    (variances,) = map_shards(partial(_covariances, layout, vector, quadrature, counts), [sample])
    return unknown if variances is None else variances


def _covariances(
    layout: Layout, vector: Floats, quadrature: Quadrature, counts: Floats, sample: Integers
) -> Floats | None:
    complete = layout.matrix(_complete_curvature(layout, vector, quadrature.nodes, counts), layout.prior()[1])
    observed = complete.toarray()
    observed -= _missing_information(layout, vector, quadrature, counts, sample)
    factor, failed = linalg.lapack.dpotrf(observed.T, overwrite_a=True)
    if failed:
        return None
    upper, _ = linalg.lapack.dpotri(factor, overwrite_c=True)
    rows, columns = layout.index[:, :, None], layout.index[:, None, :]
    return upper[np.minimum(rows, columns), np.maximum(rows, columns)]


def _complete_curvature(layout: Layout, vector: Floats, nodes: Floats, counts: Floats) -> Floats:
    """Each item's negative Hessian with the counts held fixed. Without guessing it is the Fisher information."""
    if layout.model != "3pl":
        items = layout.items(vector)
        return complete_information(items.probabilities(nodes), layout.scores(items, nodes), counts)

    def gradients(moved: Floats) -> Floats:
        return item_gradients(layout.scores(layout.items(moved), nodes), counts)

    step = 1e-5
    moves = [step * np.isin(np.arange(layout.size), column) for column in layout.index.T]
    return np.stack([gradients(vector - move) - gradients(vector + move) for move in moves], axis=2) / (2 * step)


def _missing_information(
    layout: Layout, vector: Floats, quadrature: Quadrature, counts: Floats, sample: Integers
) -> Floats:
    items, options = layout.items(vector), layout.right.shape[1]
    probabilities, scores = items.probabilities(quadrature.nodes), layout.scores(items, quadrature.nodes)
    log_probabilities = np.log(probabilities)

    # Scale each item's scores so that the sample carries as much complete-data information as everyone does.
    patterns = Patterns.pack(sample, options)
    _, sample_counts = patterns.expected_counts(log_probabilities, quadrature.log_weights)
    ridge = 1e-4 * np.eye(len(layout.columns))
    everyone, sampled = (
        np.linalg.cholesky(complete_information(probabilities, scores, some) + ridge)
        for some in (counts, sample_counts)
    )
    scores = (everyone @ np.linalg.inv(sampled))[:, None] @ scores

    places = layout.index.ravel()
    to_vector = sparse.csr_array((np.ones(len(places)), (np.arange(len(places)), places)))
    missing = np.zeros((len(places), len(places)))
    for number, curves in enumerate(patterns.sums(log_probabilities, _BATCH)):
        batch = np.ascontiguousarray(sample[number * _BATCH :][:_BATCH], np.int8)
        posterior = softmax(curves + quadrature.log_weights, axis=1)
        projected = _project(
            batch, _weighted_polynomials(posterior, quadrature.nodes, _degree(len(scores))), scores
        ).reshape(-1, len(places))
        missing += projected.T @ projected
    return to_vector.T @ missing @ to_vector if layout.size < len(places) else missing


def _degree(items: int) -> int:
    """A score is smooth in ability, so a few polynomials hold nearly all of its posterior variance.

    A short test leaves wide posteriors and needs more of them.
    """
    return min(max(160 // items, 3), 16)


def _weighted_polynomials(posterior: Floats, nodes: Floats, degree: int) -> Floats:
    """Students x degree x nodes: each posterior times its own orthonormal polynomials of degree 1 and up."""
    basis = [np.ones_like(posterior)]
    for _ in range(degree):
        polynomial = basis[-1] * nodes
        for lower in basis[-2:]:
            polynomial -= (posterior * polynomial * lower).sum(axis=1, keepdims=True) * lower
        variance = (posterior * polynomial**2).sum(axis=1, keepdims=True)
        basis.append(polynomial * np.nan_to_num(ratio(np.ones(1), np.sqrt(variance * (variance > 1e-12)))))
    return np.stack(basis[1:], axis=1) * posterior[:, None]


@compiled
def _project(responses: Integers, weights: Floats, scores: Floats) -> Floats:
    students, degrees, nodes = weights.shape
    items, _, columns, _ = scores.shape
    projected = np.zeros((students, degrees, items, columns))
    for item in range(items):
        for student in range(students):
            option = responses[student, item]
            if option >= 0:
                for degree in range(degrees):
                    for column in range(columns):
                        total = 0.0
                        for node in range(nodes):
                            total += weights[student, degree, node] * scores[item, option, column, node]
                        projected[student, degree, item, column] = total
    return projected
