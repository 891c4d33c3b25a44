"""Calibration and scoring for arrays that callers bring themselves, with their arguments checked."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from secondmark.errors import InputError
from secondmark.stats.ability import BOUNDS, estimate_abilities
from secondmark.stats.arguments import Key, as_responses, as_right_options, labels, require_same_order
from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.calibration import MAX_ITERATIONS, Fit, fit_items
from secondmark.stats.models import MODELS, MOST_ITEMS, MOST_OPTIONS, WRONG_OR_RIGHT
from secondmark.stats.shards import ShardMap, on_every_core
from secondmark.stats.tree.fitting import TreeFit, fit_forms, obstacle
from secondmark.stats.tree.model import TRAITS, outcomes_of


def calibrate(
    responses: ArrayLike,
    model: str = "2pl",
    key: Key | None = None,
    *,
    map_shards: ShardMap = on_every_core,
    max_iterations: int = MAX_ITERATIONS,
) -> Fit:
    """Estimate item parameters by marginal maximum likelihood.

    `responses` is students x items, with -1, a mask or a data frame's NA for missing. "3pl", "2pl" and "rasch" take 0
    for wrong and 1 for right. "nrm" takes options 0..K-1 and a `key`: each item's right option, or a list of them,
    in the order of the items or by their names.
    """
    if model not in MODELS:
        raise InputError(f"model is {model!r}. Choose one of {', '.join(MODELS)}.")
    if (model == "nrm") != (key is not None):
        raise InputError('key goes with model="nrm", which needs it. The other models take scored responses, 0 or 1.')
    checked = as_responses(responses, 2 if key is None else MOST_OPTIONS)
    if not 0 < checked.shape[1] <= MOST_ITEMS or not (checked >= 0).any():
        raise InputError(f"responses must hold at least one answer, to at most {MOST_ITEMS:,} items.")
    names = labels(responses, "columns")
    right = np.tile(WRONG_OR_RIGHT, (checked.shape[1], 1)) if key is None else as_right_options(key, checked, names)
    return replace(fit_items(checked, model, right, map_shards, max_iterations), item_names=names)


def abilities(fit: Fit, responses: ArrayLike, method: str = "map") -> Floats:
    """Each student's ability: "map" under a standard normal prior, or "ml" on [-4, 4]. NaN with no answers."""
    if method not in BOUNDS:
        raise InputError(f"method is {method!r}. Choose one of {', '.join(BOUNDS)}.")
    items, options = fit.items.right.shape
    checked = as_responses(responses, options)
    if checked.shape[1] != items:
        raise InputError(
            f"responses has {checked.shape[1]} columns, but the fit has {items} items. Pass the same items."
        )
    require_same_order(fit.item_names, labels(responses, "columns"), "responses and the fit have the same items")
    return estimate_abilities(fit.items, checked, method)[0]


def fit_tree(
    initial: ArrayLike,
    final: ArrayLike,
    form: str = "three_traits",
    *,
    guessing: bool = False,
    map_shards: ShardMap = on_every_core,
    max_iterations: int = MAX_ITERATIONS,
) -> TreeFit:
    """Fit the answer-change tree to whether each first and each final answer is right, both students x items.

    They are boolean, or 0 and 1 with -1 for missing. `guessing` adds a lower asymptote to the first answers.
    """
    if form not in TRAITS:
        raise InputError(f"form is {form!r}. Choose one of {', '.join(TRAITS)}.")
    outcomes = _outcomes(initial, final)
    if reason := obstacle(outcomes):
        raise InputError(f"The tree cannot be fitted: {reason}.")
    # NumPy and SciPy each have their own threads, which wait by spinning and so slow each other down.
    with threadpool_limits(1, "blas"):
        (fit,) = fit_forms(outcomes, [form], guessing, map_shards, max_iterations)
    return replace(fit, item_names=labels(initial, "columns"))


def tree_traits(tree: TreeFit, initial: ArrayLike, final: ArrayLike) -> Floats:
    """Students x nodes: the posterior mean of each node's trait. NaN with no answers."""
    outcomes, items = _outcomes(initial, final), len(tree.parameters.guessing)
    if outcomes.shape[1] != items:
        raise InputError(
            f"initial has {outcomes.shape[1]} columns, but the tree has {items} items. Pass the same items."
        )
    require_same_order(tree.item_names, labels(initial, "columns"), "initial and the tree have the same items")
    return (
        np.where((outcomes >= 0).any(axis=1, keepdims=True), tree.traits(outcomes), np.nan)
        if len(outcomes)
        else np.zeros((0, 3))
    )


def _outcomes(initial: ArrayLike, final: ArrayLike) -> Integers:
    first = as_responses(initial, 2, "initial")
    last = as_responses(final, 2, "final")
    for axis in ("index", "columns"):
        require_same_order(labels(initial, axis), labels(final, axis), f"initial and final have the same {axis}")
    if first.shape != last.shape:
        raise InputError(
            f"initial has the shape {first.shape} and final {last.shape}. Pass the same students and items."
        )
    return outcomes_of(first, last)
