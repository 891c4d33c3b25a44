"""The information in the tree's parameters, and their standard errors. `outcomes` is students x items."""

from itertools import combinations_with_replacement

import numpy as np

from secondmark.stats.arrays import Floats, Integers, ratio
from secondmark.stats.likelihood import Patterns
from secondmark.stats.tree.model import BRANCHES, Tree, first_scores
from secondmark.stats.tree.objective import Objective

_STEP, _BATCH, _UNUSED = 1e-5, 128, 1e-7
# Of each node and outcome, with the last column for MISSING: the branch, or 2 where the node is not passed.
_TAKEN = np.column_stack([np.where(BRANCHES < 0, 2, BRANCHES), [2, 2, 2]]).astype(np.int8)


def score_products(objective: Objective, outcomes: Integers) -> tuple[Floats, Floats]:
    """The sum of the students' outer products of scores, which estimates the information; and the expected counts."""
    layout, integrand, start = objective.layout, objective.integrand, 0
    products, counts = np.zeros((layout.size, layout.size)), np.zeros(integrand.log_chances.shape)
    for batch in integrand.posteriors(Patterns.pack(outcomes, 4)):
        own, start = outcomes[start : start + len(batch.margins)].T, start + len(batch.margins)
        scores = np.zeros((layout.size, own.shape[1]), np.float32)
        scores[layout.item_size :] = batch.correlation_scores.T
        for node, (places, table) in enumerate(zip(layout.index, objective.scores, strict=True)):
            margin, taken = (
                batch.margins[:, integrand.part(layout.traits[node])].T.astype(np.float32),
                _TAKEN[node][own],
            )
            for branch in (0, 1):
                mean = table[:, branch].reshape(places.size, -1).astype(np.float32) @ margin
                scores[places] += mean.reshape(*places.shape, -1) * (taken == branch)[:, None]
        products += scores @ scores.T
        counts += batch.patterns.totals(batch.margins)
    return products, counts


def rough_information(objective: Objective, outcomes: Integers) -> Floats:
    """Good enough to steer by, and never indefinite. The products alone see nothing in an item without changes."""
    products, counts = score_products(objective, outcomes)
    return products + np.diag(1e-5 * np.diag(products) + 0.05 * np.diag(_complete_information(objective, counts)))


def observed_information(objective: Objective, outcomes: Integers) -> Floats:
    """By Louis's (1982) identity for the items, and by differences of the gradient for the correlations."""
    layout, patterns = objective.layout, Patterns.pack(outcomes, 4)
    products, counts = score_products(objective, outcomes)
    information = products + _complete_information(objective, counts) - _posterior_products(objective, outcomes)
    for place in range(layout.item_size, layout.size):
        low, high = (
            Objective(layout, objective.vector + step * (np.arange(layout.size) == place)).log_likelihood(
                [patterns], map
            )[1]
            for step in (-_STEP, _STEP)
        )
        information[place] = information[:, place] = (low - high) / (2 * _STEP)
    return information


def standard_errors(objective: Objective, information: Floats) -> Tree:
    """By the delta method for guessing and the correlations. All NaN if the information is not that of a maximum."""
    layout, vector = objective.layout, objective.vector
    try:
        root = np.linalg.inv(np.linalg.cholesky(information))
    except np.linalg.LinAlgError:
        root = np.full(information.shape, np.nan)
    errors, tree = np.linalg.norm(root, axis=0), layout.tree(vector)
    slope, intercept = (np.array([errors[places[:, column]] for places in layout.index]) for column in (0, 1))
    guessing = errors[layout.index[0][:, -1]] * np.where(tree.guessing > 0, tree.guessing * (1 - tree.guessing), np.nan)
    moved = [layout.tree(vector + step).correlations for step in _STEP * np.eye(layout.size)[layout.item_size :]]
    jacobian = (np.reshape(moved, (-1, 3)) - tree.correlations) / _STEP
    variances = np.square(root[:, layout.item_size :] @ jacobian).sum(axis=0)
    return Tree(slope, intercept, guessing, ratio(variances, np.sqrt(variances)))


def _complete_information(objective: Objective, counts: Floats) -> Floats:
    """As if the traits were known."""
    layout = objective.layout
    information, tree = np.zeros((layout.size, layout.size)), layout.tree(objective.vector)
    for node, (places, table, own) in enumerate(
        zip(layout.index, objective.scores, objective.by_branch(counts), strict=True)
    ):
        expected = own.sum(axis=1, keepdims=True) * tree.node(node).probabilities(objective.grid(node))
        information[places[:, :, None], places[:, None, :]] += np.einsum("ibq,ibpq,ibrq->ipr", expected, table, table)
    return information


def _posterior_products(objective: Objective, outcomes: Integers) -> Floats:
    """The sum over students of the posterior mean of the outer product of the items' complete-data scores."""
    layout, items = objective.layout, np.arange(outcomes.shape[1])
    products = np.zeros((layout.size, layout.size))
    tables = [np.pad(table, ((0, 0), (0, 1), (0, 0), (0, 0))).astype(np.float32) for table in objective.scores]
    # Students with like first scores share a small part of the grids, and the rest is passed over.
    outcomes = outcomes[np.argsort(first_scores(outcomes).clip(min=0).sum(axis=1), kind="stable")]
    for rows, whole in objective.integrand.pair_margins(Patterns.pack(outcomes, 4), _BATCH):
        single = [whole[0, 1].sum(axis=2), whole[0, 1].sum(axis=1), whole[0, 2].sum(axis=1)]
        used = [
            slice(nodes[0], nodes[-1] + 1) for nodes in (np.flatnonzero(own.max(axis=0) > _UNUSED) for own in single)
        ]
        single = [own[:, part] for own, part in zip(single, used, strict=True)]
        margins = {(a, b): own[:, used[a], used[b]] for (a, b), own in whole.items()}
        # For each node, students x its grid x its parameters.
        scores = []
        for node, (trait, table) in enumerate(zip(layout.traits, tables, strict=True)):
            taken = table[..., used[trait]][items, _TAKEN[node][outcomes[rows]]]
            scores.append(np.ascontiguousarray(taken.reshape(len(taken), -1, taken.shape[3]).mT))
        for one, other in combinations_with_replacement(range(3), 2):
            a, b = layout.traits[one], layout.traits[other]
            if a == b:
                weighted = _single_precision(single[a])[:, :, None] * scores[one]
            else:
                weighted = _single_precision(margins[a, b]).mT @ scores[one]
            block = weighted.reshape(-1, weighted.shape[2]).T @ scores[other].reshape(-1, scores[other].shape[2])
            first, second = layout.index[one].ravel(), layout.index[other].ravel()
            products[np.ix_(first, second)] += block
            if one != other:
                products[np.ix_(second, first)] += block.T
    return products


def _single_precision(chances: Floats) -> Floats:
    """Without the tiny ones, whose products would be subnormal and slow."""
    return np.where(chances > 1e-12, chances, 0).astype(np.float32)
