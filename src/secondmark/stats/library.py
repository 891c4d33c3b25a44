"""Calibration and scoring for arrays that callers bring themselves, with their arguments checked."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from secondmark.errors import InputError
from secondmark.stats.ability import BOUNDS, estimate_abilities
from secondmark.stats.arrays import Booleans, Floats, Integers
from secondmark.stats.calibration import MAX_ITERATIONS, Fit, fit_items
from secondmark.stats.models import MISSING, MODELS, MOST_ITEMS, MOST_OPTIONS, WRONG_OR_RIGHT
from secondmark.stats.shards import ShardMap, on_every_core
from secondmark.stats.tree.fitting import TreeFit, fit_forms, obstacle
from secondmark.stats.tree.model import TRAITS, outcomes_of


def calibrate(
    responses: ArrayLike,
    model: str = "2pl",
    key: Sequence[int | Sequence[int]] | Integers | None = None,
    *,
    map_shards: ShardMap = on_every_core,
    max_iterations: int = MAX_ITERATIONS,
) -> Fit:
    """Estimate item parameters by marginal maximum likelihood.

    `responses` is students x items, with -1 for missing. "3pl", "2pl" and "rasch" take 0 for wrong and 1 for
    right. "nrm" takes options 0..K-1 and a `key`: each item's right option, or a list of them.
    """
    if model not in MODELS:
        raise InputError(f"model is {model!r}. Choose one of {', '.join(MODELS)}.")
    if (model == "nrm") != (key is not None):
        raise InputError('key goes with model="nrm", which needs it. The other models take scored responses, 0 or 1.')
    checked = _checked(responses, 2 if key is None else MOST_OPTIONS)
    if not 0 < checked.shape[1] <= MOST_ITEMS or not (checked >= 0).any():
        raise InputError(f"responses must hold at least one answer, to at most {MOST_ITEMS:,} items.")
    right = np.tile(WRONG_OR_RIGHT, (checked.shape[1], 1)) if key is None else _right_options(key, checked)
    return fit_items(checked, model, right, map_shards, max_iterations)


def abilities(fit: Fit, responses: ArrayLike, method: str = "map") -> Floats:
    """Each student's ability: "map" under a standard normal prior, or "ml" on [-4, 4]. NaN with no answers."""
    if method not in BOUNDS:
        raise InputError(f"method is {method!r}. Choose one of {', '.join(BOUNDS)}.")
    items, options = fit.items.right.shape
    checked = _checked(responses, options)
    if checked.shape[1] != items:
        raise InputError(
            f"responses has {checked.shape[1]} columns, but the fit has {items} items. Pass the same items."
        )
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
        return fit_forms(outcomes, [form], guessing, map_shards, max_iterations)[0]


def tree_traits(tree: TreeFit, initial: ArrayLike, final: ArrayLike) -> Floats:
    """Students x nodes: the posterior mean of each node's trait. NaN with no answers."""
    outcomes, items = _outcomes(initial, final), len(tree.parameters.guessing)
    if outcomes.shape[1] != items:
        raise InputError(
            f"initial has {outcomes.shape[1]} columns, but the tree has {items} items. Pass the same items."
        )
    return (
        np.where((outcomes >= 0).any(axis=1, keepdims=True), tree.traits(outcomes), np.nan)
        if len(outcomes)
        else np.zeros((0, 3))
    )


def _outcomes(initial: ArrayLike, final: ArrayLike) -> Integers:
    first, last = _checked(initial, 2, "initial"), _checked(final, 2, "final")
    if first.shape != last.shape:
        raise InputError(
            f"initial has the shape {first.shape} and final {last.shape}. Pass the same students and items."
        )
    return outcomes_of(first, last)


def _checked(responses: ArrayLike, options: int, name: str = "responses") -> Integers:
    values = np.asarray(responses)
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise InputError(f"{name} must be numbers, students x items, not {values.dtype} of shape {values.shape}.")
    wrong = (values < MISSING) | (values >= options)
    if values.dtype.kind == "f":
        wrong |= values != np.floor(values)
    if wrong.any():
        student, item = np.argwhere(wrong)[0]
        raise InputError(
            f"{name}[{student}, {item}] is {values[student, item]} ({wrong.sum():,} such cells). "
            f"Use whole numbers from 0 to {options - 1}, and -1 for missing."
        )
    return values.astype(np.int8)


def _right_options(key: Sequence[int | Sequence[int]] | Integers, responses: Integers) -> Booleans:
    answers = [np.atleast_1d(answer) for answer in key]
    valid = all(answer.size and np.isin(answer, np.arange(MOST_OPTIONS)).all() for answer in answers)
    if not valid or len(answers) != responses.shape[1]:
        raise InputError(
            f"key must give an option from 0 to {MOST_OPTIONS - 1} for each of {responses.shape[1]} items."
        )
    options = max(int(responses.max()), int(np.concatenate(answers).max()), 1) + 1
    return np.array([np.isin(np.arange(options), answer) for answer in answers])
