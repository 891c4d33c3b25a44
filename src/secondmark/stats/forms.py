"""Sheets whose answers follow another key than that of their own form."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from secondmark.stats.arrays import Booleans, Floats, Integers
from secondmark.stats.shards import shard_slices

# Of the answers that are right under just one of two keys, this share is taken to follow the key of the form that was
# really sat. Set low, so that weak classes are found too. It affects only power.
_FOLLOWING = 0.75
# The likelihood ratio that a group must reach. One that guesses blindly does so at most once in this many.
_LEAST_RATIO = 1e6
# The other key must also win item by item, or a few tempting wrong answers, or one letter all the way, could do it.
_LEAST_ITEM_Z = 2.5
# Sheets that were picked out for following it win by being picked. They must follow it on this share of the items too.
_LEAST_SHARE = 0.5
_BATCH = 4_096


@dataclass(frozen=True)
class Miscoded:
    """Some sheets of one group, and the other key that they follow."""

    rows: Integers
    key: int


def find_miscoded(marks: Integers, right: Booleans, other_keys: Booleans, group: Integers) -> Iterator[Miscoded]:
    """`marks` is sheets x items, `right` items x options, and `other_keys` keys x items x options.

    A sheet with u answers that are right only under the other key, and v only under its own, has the likelihood ratio
    L = (2 f)^u (2 - 2 f)^v against favouring neither, where f is _FOLLOWING. If a share s of a group is miscoded, the
    group's ratio is the product of 1 - s + s L.
    """
    preference = (other_keys.astype(np.int8) - right) * other_keys.any(axis=2, keepdims=True)
    weights = (preference > 0) * np.log(2 * _FOLLOWING) + (preference < 0) * np.log(2 - 2 * _FOLLOWING)
    log_ratios = np.concatenate([_sum_weights(marks[rows], weights) for rows in shard_slices(len(marks), _BATCH)])
    needed = np.log(_LEAST_RATIO * len(other_keys))
    # No share can give a group more than the product of its ratios above 1.
    ceilings = np.array([np.bincount(group, np.maximum(column, 0)) for column in log_ratios.T])
    order = group.argsort(kind="stable")
    starts = np.concatenate([[0], np.bincount(group).cumsum()])
    for number in np.flatnonzero(ceilings.max(axis=0) > needed):
        rows = order[starts[number] : starts[number + 1]]
        log_ratio, key, is_miscoded = _likeliest_mixture(log_ratios[rows])
        if log_ratio <= needed:
            continue
        group_z, _ = _following(marks[rows], preference[key])
        picked_z, picked_share = _following(marks[rows[is_miscoded]], preference[key])
        if group_z > _LEAST_ITEM_Z or (picked_z > _LEAST_ITEM_Z and picked_share >= _LEAST_SHARE):
            yield Miscoded(rows[is_miscoded], key)


def _sum_weights(marks: Integers, weights: Floats) -> Floats:
    """Sheets x keys."""
    by_option = weights.T.astype(np.float32, order="C")
    return np.sum([(marks == option) @ by_option[option] for option in range(len(by_option))], axis=0)


def _likeliest_mixture(log_ratios: Floats) -> tuple[float, int, Booleans]:
    """From a group's sheets x keys: its highest log ratio, that key, and the sheets that more likely follow it."""
    shares = np.array([1 / (len(log_ratios) + 1), 0.2, 0.5, 0.99])
    miscoded = np.log(shares)[:, None, None] + log_ratios
    as_coded = np.log(1 - shares)[:, None, None]
    totals = np.logaddexp(miscoded, as_coded).sum(axis=1)
    share, key = np.unravel_index(totals.argmax(), totals.shape)
    return float(totals[share, key]), int(key), miscoded[share, :, key] > as_coded[share, 0]


def _following(marks: Integers, preference: Integers) -> tuple[float, float]:
    """The items' z, and the share of the answers that follow the other key, on the items where the keys differ.

    `preference` is items x options: 1 if only the other key has it right, and -1 if only the form's own does.
    z = sum(d) / sqrt(sum(d^2)), where d is the sum of the preferences of an item's answers.
    """
    compared = (marks >= 0) & preference.any(axis=1)
    preferences = preference[np.arange(len(preference)), np.maximum(marks, 0)] * compared
    leads = preferences.sum(axis=0)
    z = leads.sum() / np.sqrt(max((leads**2).sum(), 1))
    return float(z), float((preferences > 0).sum() / max(compared.sum(), 1))
