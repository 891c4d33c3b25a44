"""Answers and changes drawn from the answer-change tree."""

from dataclasses import replace

import numpy as np
from scipy.optimize import root

from secondmark.errors import InputError
from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.models import MISSING, Items
from secondmark.stats.shards import shard_slices
from secondmark.stats.simulation.design import TreeDesign
from secondmark.stats.tree.model import RW, WR, Tree, first_scores, outcomes_of

# The paper does not print its items. By node, these ranges give about its spread of scores, and of the gains.
_SLOPES = np.array([[0.4, 1.2], [1.1, 1.8], [0.7, 1.4]])
_INTERCEPT_SPREADS = np.array([0.9, 0.5, 0.5])
_STUDENTS_TO_FIT_RATES = 10_000


def draw_tree(random: np.random.Generator, design: TreeDesign, items: int) -> Tree:
    """Items whose intercepts are shifted, node by node, to give the design's shares."""
    slope = random.uniform(_SLOPES[:, :1], _SLOPES[:, 1:], (3, items))
    spread = random.uniform(-1, 1, (3, items)) * _INTERCEPT_SPREADS[:, None]
    tree = Tree(slope, spread, np.zeros(items), np.array(design.correlations))
    traits = draw_traits(random, tree, random.standard_normal(_STUDENTS_TO_FIT_RATES))
    traits = np.concatenate([traits, -traits])
    wanted = np.log([design.first_right, design.corrected, design.spoiled])

    def miss(shifts: Floats) -> Floats:
        shifted = replace(tree, intercept=spread + shifts[:, None])
        first, corrected, kept = (shifted.chances(node, traits[:, node]) for node in range(3))
        return (
            np.log([first.mean(), np.average(corrected, weights=1 - first), np.average(1 - kept, weights=first)])
            - wanted
        )

    return replace(tree, intercept=spread + root(miss, [0, wanted[1], -wanted[2]]).x[:, None])


def draw_traits(random: np.random.Generator, tree: Tree, first: Floats) -> Floats:
    """Students x nodes, given the first."""
    second, third, between = tree.correlations
    try:
        factor = np.linalg.cholesky([[1, second, third], [second, 1, between], [third, between, 1]])
    except np.linalg.LinAlgError:
        raise InputError("tree.correlations: no three traits can be correlated so. Bring them nearer 0.") from None
    return np.column_stack([first, random.standard_normal((len(first), 2))]) @ factor.T


def draw_outcomes(random: np.random.Generator, tree: Tree, traits: Floats) -> Integers:
    parts = []
    for own in (traits[rows] for rows in shard_slices(len(traits), 4_096)):
        chances = [tree.chances(node, own[:, node]) for node in range(3)]
        first, corrected, kept = (random.random(chance.shape) < chance for chance in chances)
        parts.append(outcomes_of(first, np.where(first, kept, corrected)))
    return np.concatenate(parts)


def mark_outcomes(
    random: np.random.Generator, tree: Tree, outcomes: Integers, options: int
) -> tuple[Items, Integers, Integers]:
    """The nominal model of the first answers, in which the wrong options are alike, and the final and erased marks."""
    key = random.integers(options, size=outcomes.shape[1], dtype=np.int8)
    right = np.eye(options, dtype=bool)[key]
    items = Items.nominal(
        right * tree.slope[0, :, None], right * (tree.intercept[0, :, None] + np.log(options - 1)), right
    )
    wrong = (key + random.integers(1, options, outcomes.shape, np.int8)) % options
    first, changed = np.where(first_scores(outcomes) == 1, key, wrong), (outcomes == WR) | (outcomes == RW)
    return items, np.where(outcomes % 2 == 1, key, wrong), np.where(changed, first, MISSING)
