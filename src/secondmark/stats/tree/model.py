"""The tree, and which of its parameters each form estimates.

Node 1 is whether the first answer is right, node 2 whether a wrong one is changed to right, and node 3 whether a right
one stays right. Each node is a logistic item in its own trait.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from secondmark.stats.arrays import Booleans, Floats, Integers
from secondmark.stats.models import MISSING, WRONG_OR_RIGHT, Items

WW, WR, RW, RR = range(4)
BRANCHES = np.array([[0, 0, 1, 1], [0, 1, MISSING, MISSING], [MISSING, MISSING, 0, 1]])
"""Nodes x outcomes: the branch that the outcome takes there, if it passes that node."""

TRAITS = {"three_traits": (0, 1, 2), "two_traits": (0, 1, 1), "one_trait": (0, 0, 0), "equal_items": (0, 1, 2)}
"""For each form, the trait of each node."""
PAIRS = ((0, 1), (0, 2), (1, 2))
PAIR_NAMES = tuple(f"{a + 1}-{b + 1}" for a, b in PAIRS)

_REACH, _MOST_CORRELATION = 4.8, 0.98


@dataclass(frozen=True)
class Tree:
    """`slope` and `intercept` are nodes x items, `guessing` is node 1's, and `correlations` is by PAIRS of nodes."""

    slope: Floats
    intercept: Floats
    guessing: Floats
    correlations: Floats

    def node(self, number: int) -> Items:
        right = np.tile(WRONG_OR_RIGHT, (len(self.guessing), 1))
        slope, intercept = (right * values[number, :, None] for values in (self.slope, self.intercept))
        return Items(slope, intercept, self.guessing * (number == 0), right)

    def chances(self, node: int, trait: Floats) -> Floats:
        """Of the right branch at each value of the node's trait, points x items."""
        guessing = self.guessing * (node == 0)
        # In place, and with NumPy's exp, which is several times faster than expit.
        values = np.column_stack([trait, np.ones(len(trait))]) @ -np.array([self.slope[node], self.intercept[node]])
        np.exp(np.minimum(values, 700, out=values), out=values)
        values += 1
        np.divide(1 - guessing, values, out=values)
        values += guessing
        return values


@dataclass(frozen=True)
class Layout:
    """Maps a vector to a tree. `index` has, for each node, the places of its items' slope, intercept and any logit of
    guessing. The vector ends with the transformed partial correlations of the form's traits."""

    form: str
    index: list[Integers]

    @classmethod
    def of(cls, form: str, items: int, guessing: bool) -> Self:
        sets = 1 if form == "equal_items" else 3
        index: list[Integers] = [
            np.arange(2 * items).reshape(items, 2) + 2 * items * (node % sets) for node in range(3)
        ]
        if guessing:
            index[0] = np.column_stack([index[0], 2 * items * sets + np.arange(items)])
        return cls(form, index)

    @property
    def traits(self) -> tuple[int, ...]:
        return TRAITS[self.form]

    @property
    def item_size(self) -> int:
        return max(int(places.max()) for places in self.index) + 1

    @property
    def size(self) -> int:
        return self.item_size + math.comb(max(self.traits) + 1, 2)

    @property
    def grids(self) -> list[Floats]:
        """Each trait's quadrature nodes. Changes are rare, so their traits have wide posteriors and need few.

        The first grid's length is a multiple of four.
        """
        length, steep = math.sqrt(len(self.index[0])), self.form == "equal_items"
        first, change = 4 * max(8, math.ceil(1.1 * length)), 4 * max(4, math.ceil(0.5 * length))
        counts = (2 * first, 32, 32) if steep else (first, change, change)
        return [
            np.linspace(-_REACH, _REACH, count) if trait in self.traits else np.zeros(1)
            for trait, count in enumerate(counts)
        ]

    def tree(self, vector: Floats) -> Tree:
        slope, intercept = (np.array([vector[places[:, column]] for places in self.index]) for column in (0, 1))
        first, matrix = self.index[0], self.correlation_matrix(vector)
        guessing = expit(vector[first[:, 2]]) if first.shape[1] > 2 else np.zeros(len(first))
        return Tree(slope, intercept, guessing, np.array([matrix[self.traits[a], self.traits[b]] for a, b in PAIRS]))

    def vector(self, slope: Floats | float, intercept: Floats | float, guessing: float, correlation: float) -> Floats:
        """Where nodes share their items, node 1's values hold."""
        vector = np.full(self.size, correlation, float)
        for node in reversed(range(3)):
            for places, values in zip(self.index[node].T, (slope, intercept, guessing), strict=False):
                vector[places] = np.broadcast_to(values, (3, len(places)))[node]
        return vector

    def correlation_matrix(self, vector: Floats) -> Floats:
        """Of the traits. Any partial correlations make it positive definite."""
        partial = np.zeros(3)
        partial[: self.size - self.item_size] = _MOST_CORRELATION * np.tanh(vector[self.item_size :])
        second, third, between = partial
        between = second * third + between * math.sqrt((1 - second**2) * (1 - third**2))
        return np.array([[1, second, third], [second, 1, between], [third, between, 1]])


def outcomes_of(initial: Integers | Booleans, final: Integers | Booleans) -> Integers:
    """From scores of 1, 0 or MISSING. An answer that ends blank ends wrong, and one that began blank is missing."""
    return np.where(initial < 0, np.int8(MISSING), np.int8(2) * (initial > 0) + (final > 0)).astype(np.int8, copy=False)


def first_scores(outcomes: Integers) -> Integers:
    """1, 0 or MISSING."""
    return outcomes >> 1
