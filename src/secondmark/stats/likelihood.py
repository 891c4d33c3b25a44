"""Students' likelihoods over a grid of abilities.

Neighbouring items are packed into blocks, and a table holds the likelihood of every pattern of answers to a block.
A student then costs one row of the table a block.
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
# The loops take so many blocks at once, which spares loads and stores. Their tables end with spare blocks for that.
_ADDED, _MULTIPLIED = 6, 5
# A block's likelihood, and the product so far, are kept above these shares of their peaks, so that nothing underflows.
_FLOOR, _CURVE_FLOOR = 1e-40, 1e-100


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
        table = np.pad(self._table(by_option), ((0, _ADDED - 1), (0, 0), (0, 0)))
        for start in range(0, len(self.codes), batch):
            yield _sum_rows(self.codes[start : start + batch], table)

    def expected_counts(self, log_probabilities: Floats, log_weights: Floats) -> tuple[float, Floats]:
        """The marginal log-likelihood, and how many students at each node chose each option (the E step)."""
        table = self._table(log_probabilities)
        peaks, likelihoods = table.max(axis=2, keepdims=True), np.ones((len(table) + _MULTIPLIED - 1, *table.shape[1:]))
        np.maximum(np.exp(table - peaks), _FLOOR, out=likelihoods[: len(table)])
        total, by_pattern = _posterior_counts(self.codes, likelihoods, np.exp(log_weights))
        total += float((by_pattern * peaks).sum())
        return total, self._by_option(by_pattern)

    def totals(self, by_student: Floats) -> Floats:
        """Add up `by_student` (students x points) over those who chose each option, giving items x options x points."""
        return self._by_option(_scatter_rows(self.codes, by_student, len(_membership(self.options))))

    def take(self, students: slice) -> "Patterns":
        return Patterns(self.codes[students], self.items, self.options)

    def _by_option(self, by_pattern: Floats) -> Floats:
        return (_membership(self.options).T @ by_pattern).reshape(-1, self.options, by_pattern.shape[2])[: self.items]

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
    sums, last = np.zeros((codes.shape[0], table.shape[2])), codes.shape[1] - 1
    for student in range(codes.shape[0]):
        row, own = sums[student], codes[student]
        for block in range(0, last + 1, _ADDED):
            a, b = table[block, own[block]], table[block + 1, own[min(block + 1, last)]]
            c, d = table[block + 2, own[min(block + 2, last)]], table[block + 3, own[min(block + 3, last)]]
            e, f = table[block + 4, own[min(block + 4, last)]], table[block + 5, own[min(block + 5, last)]]
            for point in range(len(row)):
                row[point] += a[point] + b[point] + c[point] + d[point] + e[point] + f[point]
    return sums


@compiled
def _scatter_rows(codes: Integers, rows: Floats, patterns: int) -> Floats:
    table = np.zeros((codes.shape[1], patterns, rows.shape[1]))
    for student in range(codes.shape[0]):
        for block in range(codes.shape[1]):
            code = codes[student, block]
            for point in range(rows.shape[1]):
                table[block, code, point] += rows[student, point]
    return table


@compiled
def _posterior_counts(codes: Integers, table: Floats, weights: Floats) -> tuple[float, Floats]:
    """`table` holds likelihoods."""
    blocks, nodes = codes.shape[1], len(weights)
    counts, curve, total = np.zeros((blocks, table.shape[1], nodes)), np.zeros(nodes), 0.0
    for student in range(codes.shape[0]):
        for node in range(nodes):
            curve[node] = weights[node]
        scale, own, last = 1.0, codes[student], blocks - 1
        for block in range(0, blocks, _MULTIPLIED):
            a, b = table[block, own[block]], table[block + 1, own[min(block + 1, last)]]
            c, d = table[block + 2, own[min(block + 2, last)]], table[block + 3, own[min(block + 3, last)]]
            e, mass = table[block + 4, own[min(block + 4, last)]], 0.0
            for node in range(nodes):
                curve[node] = max(curve[node] * scale, _CURVE_FLOOR) * a[node] * b[node] * c[node] * d[node] * e[node]
                mass += curve[node]
            scale = 1 / mass
            total += math.log(mass)
        for block in range(blocks):
            row = counts[block, own[block]]
            for node in range(nodes):
                row[node] += curve[node] * scale
    return total, counts
