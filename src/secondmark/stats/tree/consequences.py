"""What a fitted tree says about students and items: the benefit of changing, information, and unusual corrections."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.indices import generalized_binomial_tail
from secondmark.stats.shards import ShardMap, shard_slices
from secondmark.stats.tree.model import WR, WW, Tree


@dataclass(frozen=True)
class Corrections:
    """The generalized binomial test of each student's wrong-to-right changes. NaN without a wrong first answer."""

    p: Floats
    critical: Floats
    """The least number of them whose upper tail is at most alpha."""


def weigh_corrections(
    tree: Tree, trait: Floats, outcomes: Integers, alpha: float, map_shards: ShardMap = map
) -> Corrections:
    """Each first answer that is wrong is a trial, with node 2's chance at the student's `trait`."""
    shards = [(trait[rows], outcomes[rows]) for rows in shard_slices(len(trait))]
    parts = zip(*map_shards(partial(_weigh_shard, tree, alpha), shards), strict=True)
    return Corrections(*map(np.concatenate, parts))


def benefits(tree: Tree, traits: Floats) -> Floats:
    """Students x items: the expected final score less the expected first score. `traits` is students x nodes."""
    first, corrected, kept = (tree.chances(node, traits[:, node]) for node in range(3))
    return (1 - first) * corrected - first * (1 - kept)


def total_benefits(tree: Tree, traits: Floats, outcomes: Integers, map_shards: ShardMap = map) -> tuple[Floats, Floats]:
    """Over the answered cells: each student's sum, and each item's mean."""
    shards = [(traits[rows], outcomes[rows] >= 0) for rows in shard_slices(len(traits))]
    by_student, by_item = zip(*map_shards(partial(_total_shard, tree), shards), strict=True)
    return np.concatenate(by_student), np.sum(by_item, axis=0) / np.maximum((outcomes >= 0).sum(axis=0), 1)


def information(tree: Tree, traits: Floats, node: int) -> Floats:
    """The test's Fisher information about a node's trait. An item informs only those students who reach the node."""
    first = tree.chances(0, traits[:, 0])
    reach = (np.ones(first.shape), 1 - first, first)[node]
    return (reach * tree.node(node).information(traits[:, node]).T).sum(axis=1)


def _weigh_shard(tree: Tree, alpha: float, shard: tuple[Floats, Integers]) -> tuple[Floats, Floats]:
    trait, outcomes = shard
    corrected = outcomes == WR
    wrong = corrected | (outcomes == WW)
    return generalized_binomial_tail(tree.chances(1, trait)[wrong], wrong.sum(axis=1), corrected.sum(axis=1), alpha)


def _total_shard(tree: Tree, shard: tuple[Floats, Integers]) -> tuple[Floats, Floats]:
    traits, answered = shard
    own = benefits(tree, traits) * answered
    return own.sum(axis=1), own.sum(axis=0)
