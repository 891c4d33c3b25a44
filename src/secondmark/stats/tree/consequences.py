"""What a fitted tree says about students and items: the benefit of changing, information, and unusual corrections."""

from dataclasses import dataclass

import numpy as np

from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.indices import generalized_binomial_tail
from secondmark.stats.shards import shard_slices
from secondmark.stats.tree.model import WR, WW, Tree

# Few enough students for their chances to stay in the processor's cache.
_BATCH = 512


@dataclass(frozen=True)
class Corrections:
    """The generalized binomial test of each student's wrong-to-right changes. NaN without a wrong first answer."""

    p: Floats
    critical: Floats
    """The least number of them whose upper tail is at most alpha."""


def weigh_corrections(tree: Tree, trait: Floats, outcomes: Integers, alpha: float) -> Corrections:
    """Each first answer that is wrong is a trial, with node 2's chance at the student's `trait`."""
    corrected = outcomes == WR
    wrong = corrected | (outcomes == WW)
    trials = tree.chances(1, trait)[wrong], wrong.sum(axis=1), corrected.sum(axis=1)
    return Corrections(*generalized_binomial_tail(*trials, alpha))


def benefits(tree: Tree, traits: Floats) -> Floats:
    """Students x items: the expected final score less the expected first score. `traits` is students x nodes."""
    first, corrected, kept = (tree.chances(node, traits[:, node]) for node in range(3))
    return (1 - first) * corrected - first * (1 - kept)


def total_benefits(tree: Tree, traits: Floats, outcomes: Integers) -> tuple[Floats, Floats]:
    """Over the answered cells: each student's sum, and each item's."""
    by_student, by_item = np.zeros(len(traits)), np.zeros(outcomes.shape[1])
    for rows in shard_slices(len(traits), _BATCH):
        own = benefits(tree, traits[rows]) * (outcomes[rows] >= 0)
        by_student[rows] = own.sum(axis=1)
        by_item += own.sum(axis=0)
    return by_student, by_item


def information(tree: Tree, traits: Floats, node: int) -> Floats:
    """The test's Fisher information about a node's trait. An item informs only those students who reach the node."""
    first = tree.chances(0, traits[:, 0])
    reach = (np.ones(first.shape), 1 - first, first)[node]
    return (reach * tree.node(node).information(traits[:, node]).T).sum(axis=1)
