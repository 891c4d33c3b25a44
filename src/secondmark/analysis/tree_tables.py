"""A form's fitted trees as parts of tables, each with the name of its field in Trees."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from secondmark.analysis.forms import Form
from secondmark.schemas.tables import FIT_STATISTICS, TRAIT_COLUMNS
from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.shards import ShardMap, shard_slices
from secondmark.stats.tree.consequences import benefits, information, total_benefits, weigh_corrections
from secondmark.stats.tree.fitting import TreeFit
from secondmark.stats.tree.model import PAIR_NAMES, Tree
from secondmark.stats.tree.two_stage import fit_two_stage

_ONE_WAY = "every answer that reaches this node goes one way, so the estimates rest on the prior"
_CURVE = np.linspace(-4, 4, 41)
Parts = Iterator[tuple[str, pd.DataFrame]]


def describe_fit(form: Form, fit: TreeFit, counts: Floats) -> Parts:
    """`counts` is from branch_counts."""
    model, values, errors = f"tree_{fit.form}", fit.parameters, fit.standard_errors
    summary = {name: getattr(fit, name) for name in (*FIT_STATISTICS, "students")}
    yield "fits", pd.DataFrame([{"model": model, "supplied": False, "items": len(form.modelled), **summary}])
    correlations = pd.DataFrame(
        {"nodes": PAIR_NAMES, "correlation": values.correlations, "correlation_se": errors.correlations}
    )
    yield "correlations", correlations.assign(model=model)
    first_node = np.repeat([1.0, np.nan, np.nan], len(values.guessing))
    yield (
        "parameters",
        _parameters(form, model, values, counts).assign(
            slope_se=errors.slope.ravel(),
            intercept_se=errors.intercept.ravel(),
            guessing=first_node * np.tile(values.guessing, 3),
            guessing_se=first_node * np.tile(errors.guessing, 3),
        ),
    )


def _parameters(form: Form, model: str, tree: Tree, counts: Floats) -> pd.DataFrame:
    left, right = counts.reshape(-1, 2).T
    return pd.DataFrame(
        {
            "model": model,
            "node": np.repeat([1, 2, 3], len(form.modelled)),
            "item_id": np.tile(form.items["item_id"].iloc[form.modelled], 3),
            "reached": left + right,
            "went_right": right,
            "slope": tree.slope.ravel(),
            "intercept": tree.intercept.ravel(),
            "note": pd.Series(left * right == 0).map({True: _ONE_WAY}),
        }
    )


def apply_fits(
    form: Form,
    fits: dict[str, TreeFit],
    outcomes: Integers,
    counts: Floats,
    alpha: float,
    map_shards: ShardMap,
) -> Parts:
    two_stage, ability = fit_two_stage(outcomes, map_shards)
    yield "parameters", _parameters(form, "two_stage", two_stage, counts).dropna(subset="slope")
    applied = {name: fit for name, fit in fits.items() if name in ("three_traits", "one_trait")}
    if "three_traits" in applied:
        yield "curves", _curves(applied["three_traits"].parameters)
    shards = ((form.rows[own], outcomes[own], np.nan_to_num(ability[own])) for own in shard_slices(len(outcomes)))
    students, items = zip(*map_shards(partial(_apply, applied, two_stage, alpha), shards), strict=True)
    yield from (("students", own) for own in students)
    answers = np.maximum(counts[0].sum(axis=1), 1)
    means = {name: sum(own[name] for own in items) / answers for name in items[0]}
    yield "items", pd.DataFrame(means, form.items.index[form.modelled])


def _apply(
    fits: dict[str, TreeFit], two_stage: Tree, alpha: float, shard: tuple[Integers, Integers, Floats]
) -> tuple[pd.DataFrame, dict[str, Floats]]:
    """The students' columns, and the items' sums of benefits."""
    rows, outcomes, ability = shard
    students: dict[str, Floats] = {}
    items: dict[str, Floats] = {}
    tested = {"two_stage": (two_stage, ability)}
    for name, fit in fits.items():
        traits = fit.traits(outcomes)
        students[f"{name}_benefit"], items[f"{name}_benefit"] = total_benefits(fit.parameters, traits, outcomes)
        tested[name] = (fit.parameters, traits[:, 1])
        if name == "three_traits":
            students |= dict(zip(TRAIT_COLUMNS, traits.T, strict=True))
    for name, (tree, trait) in tested.items():
        corrections = weigh_corrections(tree, trait, outcomes, alpha)
        students |= {f"{name}_p": corrections.p, f"{name}_critical": corrections.critical}
    return pd.DataFrame(students, rows)[(outcomes >= 0).any(axis=1)], items


def _curves(tree: Tree) -> pd.DataFrame:
    parts = []
    for node in range(3):
        for others in (-1.0, 0.0, 1.0):
            traits = np.where(np.arange(3) == node, _CURVE[:, None], others)
            values = {"information": information(tree, traits, node), "benefit": benefits(tree, traits).sum(axis=1)}
            parts.append(pd.DataFrame({"node": node + 1, "other_traits": others, "trait": _CURVE, **values}))
    return pd.concat(parts)


def summarise_benefits(parts: list[tuple[str, pd.DataFrame]]) -> dict[str, float]:
    benefits = [part.filter(like="_benefit") for name, part in parts if name == "students"]
    return {
        f"{name}_{statistic}": value
        for name, own in pd.concat(benefits or [pd.DataFrame()]).items()
        for statistic, value in {
            "mean": own.mean(),
            "median": own.median(),
            "sd": own.std(),
            "negative": (own < 0).mean(),
        }.items()
    }
