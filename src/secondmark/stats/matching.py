"""Tests whose items were matched to the students' abilities, as in an adaptive test.

There every item is right about half the time, so the shares right say little about difficulty. What still shows it is
which of their own items the students get right.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from secondmark.stats.arrays import Booleans, Floats, Integers
from secondmark.stats.models import score_marks
from secondmark.stats.shards import even_sample

_MOST_CELLS = 10**7
# Where students answer more than this share of the items, there is too little room for matching to mislead a fit.
_NEARLY_COMPLETE = 0.75
# Counted in answers. It settles the level of items that no student links to the others.
_RIDGE = 0.1
# The least strength that counts. In simulations an ordinary fit was still sound at 0.45.
_LEAST_STRENGTH = 0.3
# The students' mean difficulties must vary this many times as much as sampling error alone would make them.
_LEAST_VARIANCE_RATIO = 10.0
# The variance of an answer that is right half the time.
_ANSWER_VARIANCE = 0.25


@dataclass(frozen=True)
class Matching:
    """The least-squares fit of right(student, item) = ability(student) - difficulty(item), both as shares right.

    It assumes nothing about the distribution of ability, or about who was given which items.
    """

    rows: Integers
    """The sample of students that it was fitted to."""
    ability: Floats
    difficulty: Floats
    strength: float
    """The regression slope of the mean difficulty of a student's items on ability: 0 if items are given at random, and
    1 if they keep every student at the same share right."""

    def log_odds(self) -> Floats:
        """Roughly, of a right answer to each item by an average student, where the slope is 1."""
        return (self.ability.mean() - 0.5 - self.difficulty) / self.ability.std()


def find_matching(marks: Integers, right: Booleans) -> Matching | None:
    """None unless abler students were clearly given much harder items.

    `marks` is students x items, negative where there is no answer. `right` is items x options.
    """
    rows = even_sample(len(marks), _MOST_CELLS // len(right))
    answers = np.count_nonzero(marks[rows] >= 0, axis=1)
    rows = rows[answers > 1]
    if not len(rows) or answers[answers > 1].mean() > _NEARLY_COMPLETE * len(right):
        return None
    scores = score_marks(marks[rows], right)
    answered = scores >= 0
    weights = answered / answered.sum(axis=1, keepdims=True)
    share_right = np.count_nonzero(scores == 1, axis=1) / answered.sum(axis=1)

    # The normal equations for the difficulties, once ability = share right + mean difficulty is put into them.
    information = np.diag(answered.sum(axis=0)) - answered.T @ weights
    shortfall = share_right @ answered - np.count_nonzero(scores == 1, axis=0)
    inverse = linalg.inv(information + _RIDGE * np.eye(len(right)))
    difficulty = inverse @ shortfall
    mean_difficulty = weights @ difficulty
    ability = share_right + mean_difficulty

    covariance = np.mean((ability - ability.mean()) * mean_difficulty)
    if covariance <= _LEAST_STRENGTH * ability.var() or np.isclose(ability.var(), 0):
        return None
    error_covariance = _ANSWER_VARIANCE * inverse @ information @ inverse
    error_variance = np.sum(error_covariance * np.cov(weights, rowvar=False, bias=True))
    if mean_difficulty.var() <= _LEAST_VARIANCE_RATIO * error_variance:
        return None
    return Matching(rows, ability, difficulty, float(covariance / ability.var()))
