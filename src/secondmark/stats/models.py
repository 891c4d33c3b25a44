"""Item response functions. One form covers the nominal, 3PL, 2PL and Rasch models."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from secondmark.stats.arrays import Booleans, Floats, Integers

MODELS = ("nrm", "3pl", "2pl", "rasch")
MOST_ITEMS, MOST_OPTIONS = 2_000, 12
MISSING = -1
WRONG_OR_RIGHT = (False, True)
# Keeps logarithms and quotients finite for supplied parameters of any steepness.
_SMALLEST_PROBABILITY = 1e-150
# Far enough below any real option to have no chance at any ability.
_ABSENT_INTERCEPT = -1e4


@dataclass(frozen=True)
class Items:
    """P(option k) = (1 - guessing) softmax(slope * theta + intercept)[k] + guessing * right[k].

    With no guessing this is Bock's (1972) nominal model. The logistic models have two options, wrong and right,
    the first fixed at zero. `slope`, `intercept` and `right` are items x options; `guessing` has one value an item.

    Methods take `theta` as a vector of points shared by all items, or as items x points,
    and return items x options x points unless they say otherwise.
    """

    slope: Floats
    intercept: Floats
    guessing: Floats
    right: Booleans

    @classmethod
    def nominal(cls, slope: Floats, intercept: Floats, right: Booleans) -> Self:
        """An option whose parameters are NaN is never chosen."""
        return cls(np.nan_to_num(slope), np.nan_to_num(intercept, nan=_ABSENT_INTERCEPT), np.zeros(len(slope)), right)

    @classmethod
    def logistic(cls, a: Floats, b: Floats, c: Floats) -> Self:
        """P(right) = c + (1 - c) / (1 + exp(-a (theta - b)))."""
        right = np.tile(WRONG_OR_RIGHT, (len(a), 1))
        return cls(right * a[:, None], right * (-a * b)[:, None], c, right)

    def take(self, items: Integers) -> "Items":
        return Items(self.slope[items], self.intercept[items], self.guessing[items], self.right[items])

    def _softmax_and_probabilities(self, theta: Floats) -> tuple[Floats, Floats]:
        logits = self.slope[:, :, None] * np.atleast_2d(theta)[:, None, :] + self.intercept[:, :, None]
        softmax = np.exp(logits - logits.max(axis=1, keepdims=True))
        softmax /= softmax.sum(axis=1, keepdims=True)
        guessing = self.guessing[:, None, None]
        probabilities = (1 - guessing) * softmax + guessing * self.right[:, :, None]
        return softmax, np.maximum(probabilities, _SMALLEST_PROBABILITY)

    def probabilities(self, theta: Floats) -> Floats:
        return self._softmax_and_probabilities(theta)[1]

    def derivatives(self, theta: Floats) -> Floats:
        """dP/dtheta."""
        softmax, _ = self._softmax_and_probabilities(theta)
        slope = self.slope[:, :, None]
        return (1 - self.guessing[:, None, None]) * softmax * (slope - (softmax * slope).sum(axis=1, keepdims=True))

    def information(self, theta: Floats) -> Floats:
        """Fisher information about theta, items x points."""
        return (self.derivatives(theta) ** 2 / self.probabilities(theta)).sum(axis=1)

    def of_right_answer(self, by_option: Floats) -> Floats:
        """Sum probabilities or their derivatives over the right options, giving items x points."""
        return (by_option * self.right[:, :, None]).sum(axis=1)

    def right_chances(self, theta: Floats) -> Floats:
        """The chance of a right answer, points x items."""
        return self.of_right_answer(self.probabilities(theta)).T

    def scores(self, theta: Floats) -> Floats:
        """d log P / d (slopes, intercepts, logit of guessing), as items x options x parameters x points."""
        softmax, probabilities = self._softmax_and_probabilities(theta)
        guessing = self.guessing[:, None, None]
        unguessed = (1 - guessing) * softmax / probabilities
        by_logit = unguessed[:, :, None] * (np.eye(softmax.shape[1])[:, :, None] - softmax[:, None])
        by_guessing = guessing * (1 - guessing) * (self.right[:, :, None] - softmax) / probabilities
        return np.concatenate([by_logit * theta, by_logit, by_guessing[:, :, None]], axis=2)

    def discrimination(self) -> Floats:
        """How much likelier a right answer is at theta = 1 than at theta = -1, for each item."""
        low, high = self.right_chances(np.array([-1.0, 1.0]))
        return high - low


def score_marks(marks: Integers, right: Booleans) -> Integers:
    """Turn chosen options (students x items) into 1 for right and 0 for wrong. Negative codes become MISSING."""
    right_bits = (right @ 2 ** np.arange(right.shape[1])).astype(np.int16)
    return ((right_bits >> np.maximum(marks, 0)) & 1).astype(np.int8) | (marks < 0) * np.int8(MISSING)
