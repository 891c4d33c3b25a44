"""The tree paper's simulations: how well the parameters are recovered, and whether the model mimics its own data."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.shards import ShardMap
from secondmark.stats.simulation.design import TreeDesign
from secondmark.stats.simulation.tree import draw_outcomes, draw_traits, draw_tree
from secondmark.stats.tree.description import describe_changes
from secondmark.stats.tree.fitting import TreeFit, fit_forms
from secondmark.stats.tree.model import Tree

STUDENTS, ITEMS = 3_900, 43


@dataclass(frozen=True)
class Recovery:
    """Parameters are flat: the slopes by node, the intercepts by node, then the correlations."""

    truth: Floats
    estimates: Floats
    """Data sets x parameters, for the fits that converged."""
    standard_errors: Floats
    original: dict[str, float]
    """The answer changes of a further data set, which stands in for the paper's real one."""
    mimics: list[dict[str, float]]
    """Those of data sets drawn from its estimated parameters and traits."""


def study_recovery(data_sets: int, students: int, seed: int, map_shards: ShardMap = map) -> Recovery:
    random = np.random.default_rng(seed)
    tree = draw_tree(random, TreeDesign(), ITEMS)
    results = map_shards(partial(_recover, tree, students), ([seed, number] for number in range(1, data_sets + 1)))
    estimates, errors = np.array([(estimate, error) for estimate, error, converged in results if converged]).swapaxes(
        0, 1
    )
    outcomes, fit = _draw_and_fit(random, tree, students)
    traits = fit.traits(outcomes)
    mimics = [describe_changes(draw_outcomes(random, fit.parameters, traits)) for _ in range(data_sets)]
    return Recovery(_flat(tree), estimates, errors, describe_changes(outcomes), mimics)


def _recover(tree: Tree, students: int, seed: list[int]) -> tuple[Floats, Floats, bool]:
    _, fit = _draw_and_fit(np.random.default_rng(seed), tree, students)
    return _flat(fit.parameters), _flat(fit.standard_errors), fit.converged


def _draw_and_fit(random: np.random.Generator, tree: Tree, students: int) -> tuple[Integers, TreeFit]:
    outcomes = draw_outcomes(random, tree, draw_traits(random, tree, random.standard_normal(students)))
    return outcomes, fit_forms(outcomes, ["three_traits"])[0]


def _flat(tree: Tree) -> Floats:
    return np.concatenate([tree.slope.ravel(), tree.intercept.ravel(), tree.correlations])
