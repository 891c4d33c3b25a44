"""Students' likelihoods over a grid of abilities.

Neighbouring items are packed into blocks, and a table holds the sum for every pattern of answers to a block.
A student then costs one row of additions a block, and no logarithms.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from secondmark.stats.arrays import Floats, Integers, compiled

# Larger blocks push the tables out of the processor's cache.
_MOST_PATTERNS = 128
# A node this far below the peak of the log posterior holds under 1e-14 of its mass.
_NEGLIGIBLE = -33.0


@dataclass(frozen=True)
class Quadrature:
    """Equally spaced nodes for a standard normal ability."""

    nodes: Floats
    log_weights: Floats

    @classmethod
    def for_length(cls, items: int) -> Self:
        """Longer tests have narrower posteriors and need closer nodes."""
        nodes = np.linspace(-6, 6, 8 * max(6, math.ceil(0.84 * math.sqrt(items))))
        return cls(nodes, -(nodes**2) / 2 - np.log(np.exp(-(nodes**2) / 2).sum()))


@dataclass(frozen=True)
class Patterns:
    """Responses as one pattern number for each student and block."""

    codes: Integers
    items: int
    options: int

    @classmethod
    def pack(cls, responses: Integers, options: int) -> Self:
        """`responses` is students x items, each an option 0..options-1 or MISSING."""
        students, items = responses.shape
        width = _block_width(options)
        digits = np.zeros((students, -(-items // width) * width), np.uint8)
        digits[:, :items] = responses + 1
        codes = digits[:, ::width].copy()
        for place in range(1, width):
            codes += digits[:, place::width] * np.uint8((options + 1) ** place)
        return cls(codes, items, options)

    def sums(self, by_option: Floats, batch: int) -> Iterator[Floats]:
        """Add up `by_option` (items x options x points) over each student's options, `batch` students at a time."""
        table = self._table(by_option)
        for start in range(0, len(self.codes), batch):
            yield _sum_rows(self.codes[start : start + batch], table)

    def expected_counts(self, log_probabilities: Floats, log_weights: Floats) -> tuple[float, Floats]:
        """The marginal log-likelihood, and how many students at each node chose each option (the E step)."""
        total, by_pattern = _posterior_counts(self.codes, self._table(log_probabilities), log_weights)
        counts = _membership(self.options).T @ by_pattern
        return total, counts.reshape(-1, self.options, len(log_weights))[: self.items]

    def _table(self, by_option: Floats) -> Floats:
        blocks, points = self.codes.shape[1], by_option.shape[2]
        padded = np.zeros((blocks * _block_width(self.options), self.options, points))
        padded[: self.items] = by_option
        return _membership(self.options) @ padded.reshape(blocks, -1, points)


def _block_width(options: int) -> int:
    return max(1, int(math.log(_MOST_PATTERNS, options + 1)))


@cache
def _membership(options: int) -> Floats:
    """Patterns x (place in the block, option): one where the pattern has that option in that place."""
    base, width = options + 1, _block_width(options)
    digits = np.arange(base**width)[:, None] // base ** np.arange(width) % base
    return np.eye(base)[digits][:, :, 1:].reshape(base**width, -1)


@compiled
def _sum_rows(codes: Integers, table: Floats) -> Floats:
    sums = np.zeros((codes.shape[0], table.shape[2]))
    for student in range(codes.shape[0]):
        for block in range(codes.shape[1]):
            code = codes[student, block]
            for point in range(table.shape[2]):
                sums[student, point] += table[block, code, point]
    return sums


@compiled
def _posterior_counts(codes: Integers, table: Floats, log_weights: Floats) -> tuple[float, Floats]:
    blocks, patterns, nodes = table.shape
    counts, curve, total = np.zeros((blocks, patterns, nodes)), np.zeros(nodes), 0.0
    for student in range(codes.shape[0]):
        for node in range(nodes):
            curve[node] = log_weights[node]
        for block in range(blocks):
            code = codes[student, block]
            for node in range(nodes):
                curve[node] += table[block, code, node]
        peak, mass = curve[0], 0.0
        for node in range(nodes):
            peak = max(peak, curve[node])
        for node in range(nodes):
            curve[node] = math.exp(curve[node] - peak) if curve[node] - peak > _NEGLIGIBLE else 0.0
            mass += curve[node]
        total += peak + math.log(mass)
        for node in range(nodes):
            curve[node] /= mass
        for block in range(blocks):
            code = codes[student, block]
            for node in range(nodes):
                counts[block, code, node] += curve[node]
    return total, counts
