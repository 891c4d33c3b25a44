"""The tree's log-likelihood, its gradient and the traits, at one vector of parameters."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from secondmark.stats.arrays import Floats
from secondmark.stats.likelihood import Patterns
from secondmark.stats.shards import ShardMap
from secondmark.stats.tree.model import BRANCHES, Layout
from secondmark.stats.tree.posterior import Integrand

# The columns of Items.scores for a logistic item's slope, intercept and logit of guessing.
_COLUMNS = [1, 3, 4]


@dataclass(frozen=True)
class Objective:
    layout: Layout
    vector: Floats

    def log_likelihood(self, shards: Sequence[Patterns], map_shards: ShardMap) -> tuple[float, Floats]:
        """With its gradient."""
        totals, counts, by_correlation = zip(*map_shards(partial(_expect, self.integrand), shards), strict=True)
        gradient = np.append(np.zeros(self.layout.item_size), np.sum(by_correlation, axis=0))
        for places, scores, own in zip(self.layout.index, self.scores, self.by_branch(np.sum(counts, 0)), strict=True):
            gradient[places] += np.einsum("ibpq,ibq->ip", scores, own)
        return math.fsum(totals), gradient

    def traits(self, patterns: Patterns) -> Floats:
        """Students x nodes: the posterior mean of each node's trait."""
        parts = [(self.integrand.part(trait), self.integrand.grids[trait]) for trait in self.layout.traits]
        batches = self.integrand.posteriors(patterns)
        return np.concatenate(
            [np.column_stack([batch.margins[:, part] @ grid for part, grid in parts]) for batch in batches]
        )

    @cached_property
    def integrand(self) -> Integrand:
        return Integrand.at(self.layout, self.vector)

    @cached_property
    def scores(self) -> list[Floats]:
        """For each node, items x branches x parameters x its grid."""
        tree = self.layout.tree(self.vector)
        return [
            tree.node(node).scores(self.grid(node))[:, :, _COLUMNS[: places.shape[1]]]
            for node, places in enumerate(self.layout.index)
        ]

    def grid(self, node: int) -> Floats:
        return self.integrand.grids[self.layout.traits[node]]

    def by_branch(self, counts: Floats) -> Iterator[Floats]:
        """From items x outcomes x the three grids to, for each node, items x branches x its grid."""
        for node, trait in enumerate(self.layout.traits):
            yield (np.arange(2)[:, None] == BRANCHES[node]) @ counts[:, :, self.integrand.part(trait)]


def _expect(integrand: Integrand, patterns: Patterns) -> tuple[float, Floats, Floats]:
    """A shard's log-likelihood, its expected counts, and its gradient in the correlation parameters."""
    parts = [
        (batch.log_likelihood, batch.patterns.totals(batch.margins), batch.correlation_scores.sum(axis=0))
        for batch in integrand.posteriors(patterns)
    ]
    totals, counts, scores = zip(*parts, strict=True)
    return math.fsum(totals), np.sum(counts, axis=0), np.sum(scores, axis=0)
