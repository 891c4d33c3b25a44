"""The integral over the three traits.

Each node has one trait, so a student's likelihood is the product of three curves, one for each trait's grid. The
curves lie side by side in one row, as do the posterior's three margins.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from secondmark.stats.arrays import Floats, Integers, compiled
from secondmark.stats.likelihood import Patterns
from secondmark.stats.shards import shard_slices
from secondmark.stats.tree.model import BRANCHES, PAIRS, Layout

_PRODUCTS = ((0, 0), (1, 1), (2, 2), *PAIRS)
_BATCH = 8_192
# Nodes of the first trait with a likelihood below this share of its peak are passed over.
_NEGLIGIBLE = 1e-6
_STEP = 1e-5


@dataclass(frozen=True)
class Posteriors:
    patterns: Patterns
    log_likelihood: float
    margins: Floats
    """Students x the three grids."""
    correlation_scores: Floats
    """Students x correlation parameters: the gradient of each one's log-likelihood."""


@dataclass(frozen=True)
class Integrand:
    log_chances: Floats
    """Items x outcomes x the three grids."""
    grids: tuple[Floats, ...]
    weights: Floats
    """The first grid x the other two, flattened."""
    weight_slopes: Floats
    """_PRODUCTS of two traits x correlation parameters: how the log weight depends on each through the product."""
    prior_moments: Floats

    @classmethod
    def at(cls, layout: Layout, vector: Floats) -> Self:
        tree, grids = layout.tree(vector), layout.grids
        by_trait = [np.zeros((len(tree.guessing), 4, len(grid))) for grid in grids]
        for node, trait in enumerate(layout.traits):
            passes = BRANCHES[node] >= 0
            by_trait[trait][:, passes] += np.log(tree.node(node).probabilities(grids[trait]))[:, BRANCHES[node, passes]]

        def coefficients(at: Floats) -> Floats:
            precision = np.linalg.inv(layout.correlation_matrix(at))
            return np.array([-precision[a, b] / (1 + (a == b)) for a, b in _PRODUCTS])

        points = np.meshgrid(*grids, indexing="ij")
        products = np.array([(points[a] * points[b]).ravel() for a, b in _PRODUCTS])
        weights = np.exp(np.maximum(coefficients(vector) @ products, -200))
        weights /= weights.sum()
        steps = _STEP * np.eye(layout.size)[layout.item_size :]
        slopes = np.array([coefficients(vector + step) - coefficients(vector - step) for step in steps]) / (2 * _STEP)
        return cls(
            np.concatenate(by_trait, axis=2),
            tuple(grids),
            weights.reshape(len(grids[0]), -1),
            slopes.reshape(-1, len(_PRODUCTS)).T,
            products @ weights,
        )

    def part(self, trait: int) -> slice:
        """Where a trait's grid lies in a row."""
        start = sum(map(len, self.grids[:trait]))
        return slice(start, start + len(self.grids[trait]))

    def posteriors(self, patterns: Patterns) -> Iterator[Posteriors]:
        """A batch of students at a time."""
        for rows, peaks, curves in self._curves(patterns, _BATCH):
            total, moments = _integrate(curves, self.weights, *self.grids)
            yield Posteriors(
                patterns.take(rows), peaks + total, curves, (moments - self.prior_moments) @ self.weight_slopes
            )

    def pair_margins(self, patterns: Patterns, batch: int) -> Iterator[tuple[slice, dict[tuple[int, int], Floats]]]:
        """For each batch of students and each of PAIRS of traits, the posterior: students x one grid x the other."""
        weights = self.weights.reshape([len(grid) for grid in self.grids])
        for rows, _, curves in self._curves(patterns, batch):
            own, margins = [curves[:, self.part(trait)] for trait in range(3)], {}
            for a, b in PAIRS:
                joint = np.tensordot(own[3 - a - b], weights, (1, 3 - a - b)) * own[a][:, :, None] * own[b][:, None, :]
                margins[a, b] = joint / joint.sum(axis=(1, 2), keepdims=True)
            yield rows, margins

    def _curves(self, patterns: Patterns, batch: int) -> Iterator[tuple[slice, float, Floats]]:
        """Each batch's rows, the sum of the logs of its curves' peaks, and the curves as shares of their peaks."""
        edges, rows = np.cumsum([0, *map(len, self.grids)]), shard_slices(len(patterns.codes), batch)
        for own, curves in zip(rows, patterns.sums(self.log_chances, batch), strict=True):
            yield own, _lower_peaks(curves, edges), np.exp(curves, out=curves)


@compiled
def _lower_peaks(curves: Floats, edges: Integers) -> float:
    """Lower each log curve until its peak is 0, and return the sum of the peaks."""
    total = 0.0
    for student in range(len(curves)):
        for trait in range(3):
            curve, peak = curves[student, edges[trait] : edges[trait + 1]], -math.inf
            for value in curve:
                peak = value if value > peak else peak
            for node in range(len(curve)):
                curve[node] -= peak
            total += peak
    return total


@compiled
def _integrate(curves: Floats, weights: Floats, first: Floats, second: Floats, third: Floats) -> tuple[float, Floats]:
    """Replace the curves by the posterior's margins. Returns the log-likelihood, and the means of _PRODUCTS."""
    moments, total, width = np.zeros((len(curves), 6)), 0.0, len(third)
    pair, plain, tilted = np.zeros(weights.shape[1]), np.zeros(weights.shape[1]), np.zeros(weights.shape[1])
    for student in range(len(curves)):
        row = curves[student]
        one, two, three = row[: len(first)], row[len(first) : len(row) - width], row[len(row) - width :]
        for b in range(len(second)):
            for c in range(width):
                pair[b * width + c] = two[b] * three[c]
        plain.fill(0.0)
        tilted.fill(0.0)
        mass = xx = yy = zz = xy = xz = yz = 0.0
        # Four nodes of the first trait at once, which spares most of the loads and stores.
        for a in range(0, len(first), 4):
            l0, l1, l2, l3 = one[a], one[a + 1], one[a + 2], one[a + 3]
            s0 = s1 = s2 = s3 = 0.0
            if l0 + l1 + l2 + l3 > _NEGLIGIBLE:
                x0, x1, x2, x3 = l0 * first[a], l1 * first[a + 1], l2 * first[a + 2], l3 * first[a + 3]
                for node in range(len(pair)):
                    w0, w1, w2, w3 = weights[a, node], weights[a + 1, node], weights[a + 2, node], weights[a + 3, node]
                    s0, s1, s2, s3 = (
                        s0 + w0 * pair[node],
                        s1 + w1 * pair[node],
                        s2 + w2 * pair[node],
                        s3 + w3 * pair[node],
                    )
                    plain[node] += l0 * w0 + l1 * w1 + l2 * w2 + l3 * w3
                    tilted[node] += x0 * w0 + x1 * w1 + x2 * w2 + x3 * w3
            one[a], one[a + 1], one[a + 2], one[a + 3] = l0 * s0, l1 * s1, l2 * s2, l3 * s3
        for a in range(len(first)):
            mass += one[a]
            xx += one[a] * first[a] ** 2
        three.fill(0.0)
        for b in range(len(second)):
            margin = with_x = with_z = 0.0
            for c in range(width):
                node = b * width + c
                joint, joint_x = plain[node] * pair[node], tilted[node] * pair[node]
                three[c] += joint
                margin += joint
                with_x += joint_x
                with_z += joint * third[c]
                xz += joint_x * third[c]
            two[b] = margin
            yy += margin * second[b] ** 2
            xy += with_x * second[b]
            yz += with_z * second[b]
        for c in range(width):
            zz += three[c] * third[c] ** 2
        scale = 1 / mass
        for node in range(len(row)):
            row[node] *= scale
        for which, moment in enumerate((xx, yy, zz, xy, xz, yz)):
            moments[student, which] = moment * scale
        total += math.log(mass)
    return total, moments
