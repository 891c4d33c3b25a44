"""Marginal maximum likelihood for the tree, over shards of students."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.special import logit

from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.ascent import Point, ascend
from secondmark.stats.calibration import MAX_ITERATIONS, Criteria
from secondmark.stats.likelihood import Patterns
from secondmark.stats.matching import find_matching
from secondmark.stats.parameters import GUESSING_LOGIT_SD, INTERCEPT_SD, SLOPE_SD, TYPICAL_GUESSING
from secondmark.stats.shards import ShardMap, shard_slices
from secondmark.stats.tree.information import observed_information, rough_information, score_products, standard_errors
from secondmark.stats.tree.model import BRANCHES, RR, RW, WR, Layout, Tree
from secondmark.stats.tree.objective import Objective

# Normal priors keep an item without changes finite, and point each trait towards right answers. The intercepts' is
# centred on their node's overall log-odds, and the last is for the transformed partial correlations.
SLOPE_MEAN, _CORRELATION_SD = 1.0, 2.0
# Above the first number of students, the information comes from an even sample, and the start from a part of that.
_WHOLE, _SAMPLE, _THINNING, _CHANGES_AN_ITEM = 10_000, 30_000, 4, 25
# Twice the gain that one more step would bring: on the sample alone; and at the end, for each student.
_ROUGH, _TOLERANCE = 30.0, 5e-7
# The form with equal items is dear to evaluate and falls behind by about 2 a student, so a large test stops sooner.
_EQUAL_ITEMS_STUDENTS = 500
_FEWEST_STUDENTS, _FEWEST_CHANGES, _FEWEST_ITEMS, _MOST_ITEMS = 100, 20, 5, 300
# The strength of a Matching above which a start from the shares right may lead to a false peak.
_MOST_MATCHING = 0.5
_LONGEST_STEP, _RENEWAL_ALONE, _RENEWAL = 1.0, 4, 12
_Factors = tuple[Floats, Integers]


@dataclass(frozen=True)
class TreeFit(Criteria):
    """A fitted form of the tree. `standard_errors` has NaN for what was not estimated, or cannot be."""

    form: str
    parameters: Tree
    standard_errors: Tree
    log_likelihood: float
    parameter_count: int
    students: int
    iterations: int
    converged: bool
    objective: Objective = field(repr=False)
    item_names: tuple[Hashable, ...] = ()

    def traits(self, outcomes: Integers) -> Floats:
        """Students x nodes: the posterior mean of each node's trait."""
        return np.concatenate(list(map(self.objective.traits, _pack(outcomes))))


@dataclass(frozen=True)
class _Problem:
    layout: Layout
    mean: Floats
    precision: Floats
    start: Floats
    tolerance: float
    max_iterations: int


@dataclass
class _Steering:
    """Divides by the information, which is dear, and so is renewed only every so many steps."""

    compute: Callable[[Objective], _Factors]
    period: int
    factors: _Factors | None = None
    age: int = 0

    def __call__(self, objective: Objective, step: Floats) -> Floats:
        if self.factors is None or self.age == self.period:
            self.factors, self.age = self.compute(objective), 0
        self.age += 1
        return lu_solve(self.factors, step, check_finite=False)


class _Climb(NamedTuple):
    vector: Floats
    log_likelihood: float
    iterations: int
    converged: bool


def obstacle(outcomes: Integers) -> str | None:
    """Why no tree can be fitted, if so."""
    students, items = np.count_nonzero((outcomes >= 0).any(axis=1)), outcomes.shape[1]
    corrected, spoiled = (np.count_nonzero(outcomes == outcome) for outcome in (WR, RW))
    if students < _FEWEST_STUDENTS:
        return f"it needs {_FEWEST_STUDENTS} students, and there are {students}"
    if not _FEWEST_ITEMS <= items <= _MOST_ITEMS:
        return f"it takes {_FEWEST_ITEMS} to {_MOST_ITEMS} items, and there are {items:,}"
    if min(corrected, spoiled) < _FEWEST_CHANGES:
        return f"it needs {_FEWEST_CHANGES} changes each way, and {corrected:,} went to right and {spoiled:,} to wrong"
    first_is_right = np.tile(np.isin(np.arange(4), (RW, RR)), (items, 1))
    if (matching := find_matching(outcomes, first_is_right)) and matching.strength > _MOST_MATCHING:
        return "it does not allow for items that were matched to ability, as in an adaptive test"
    return None


def fit_forms(
    outcomes: Integers,
    forms: Sequence[str],
    guessing: bool = False,
    map_shards: ShardMap = map,
    max_iterations: int = MAX_ITERATIONS,
) -> list[TreeFit]:
    """`outcomes` is students x items: WW, WR, RW, RR or MISSING."""
    counts, students = branch_counts(outcomes), len(outcomes)
    problems = [_pose(Layout.of(form, outcomes.shape[1], guessing), counts, students, max_iterations) for form in forms]
    sample = outcomes[np.linspace(0, students - 1, min(students, _SAMPLE)).astype(int)]
    if students <= _WHOLE:
        return list(map_shards(partial(_fit_whole, sample), problems))

    weight, shards = students / len(sample), _pack(outcomes)
    rough = list(map_shards(partial(_approach, sample, weight), problems))
    climbs = []
    for problem, (start, factors) in zip(problems, rough, strict=True):
        steering = _Steering(partial(_factored_information, problem, sample, weight), _RENEWAL, factors)
        climbs.append(_climb(problem, start, shards, map_shards, steering, problem.tolerance))
    return list(map_shards(partial(_conclude, sample, students), list(zip(problems, climbs, strict=True))))


def branch_counts(outcomes: Integers) -> Floats:
    """Nodes x items x branches."""
    counts = np.column_stack([np.count_nonzero(outcomes == outcome, axis=0) for outcome in range(4)])
    return counts @ (BRANCHES[:, :, None] == np.arange(2)).astype(float)


def _pack(outcomes: Integers) -> list[Patterns]:
    return [Patterns.pack(outcomes[rows], 4) for rows in shard_slices(len(outcomes))]


def _pose(layout: Layout, counts: Floats, students: int, max_iterations: int) -> _Problem:
    centres = logit((counts[:, :, 1].sum(axis=1) + 0.5) / (counts.sum(axis=(1, 2)) + 1))[:, None]
    log_odds = np.log((counts[:, :, 1] + 0.5) / (counts[:, :, 0] + 0.5))
    # With equal items, only steep slopes and opposed traits can make both kinds of change rare.
    equal = layout.form == "equal_items"
    slope, scale, correlations = (3.0, 1.5, [0.3, 0.0, -1.5]) if equal else (SLOPE_MEAN, 1.12, [0.6, 0.4, 0.0])
    start = layout.vector(slope, scale * log_odds, logit(TYPICAL_GUESSING / 2), 0.0)
    start[layout.item_size :] = correlations[: layout.size - layout.item_size]
    return _Problem(
        layout,
        layout.vector(SLOPE_MEAN, centres, logit(TYPICAL_GUESSING), 0.0),
        layout.vector(SLOPE_SD, INTERCEPT_SD, GUESSING_LOGIT_SD, _CORRELATION_SD) ** -2,
        start,
        students * _TOLERANCE * (max(students / _EQUAL_ITEMS_STUDENTS, 1) if equal else 1),
        max_iterations,
    )


def _climb_alone(problem: _Problem, sample: Integers, tolerance: float) -> _Climb:
    factored = partial(_factored_information, problem, sample, 1.0)
    return _climb(problem, problem.start, _pack(sample), map, _Steering(factored, _RENEWAL_ALONE), tolerance)


def _fit_whole(outcomes: Integers, problem: _Problem) -> TreeFit:
    return _conclude(outcomes, len(outcomes), (problem, _climb_alone(problem, outcomes, problem.tolerance)))


def _approach(sample: Integers, weight: float, problem: _Problem) -> tuple[Floats, _Factors]:
    """A start for the fit on everyone, and the information there."""
    thinning = np.clip(np.count_nonzero(sample == RW) // (_CHANGES_AN_ITEM * sample.shape[1]), 1, _THINNING)
    vector = _climb_alone(problem, sample[::thinning], _ROUGH).vector
    return vector, _factored_information(problem, sample, weight, Objective(problem.layout, vector))


def _conclude(sample: Integers, students: int, climbed: tuple[_Problem, _Climb]) -> TreeFit:
    problem, (vector, log_likelihood, iterations, converged) = climbed
    layout, objective = problem.layout, Objective(problem.layout, vector)
    whole = students <= _WHOLE
    information = (
        observed_information(objective, sample)
        if whole
        else students / len(sample) * score_products(objective, sample)[0]
    )
    errors = standard_errors(objective, information + np.diag(problem.precision))
    summary = (log_likelihood, layout.size, students, iterations, converged)
    return TreeFit(layout.form, layout.tree(vector), errors, *summary, objective)


def _climb(
    problem: _Problem,
    start: Floats,
    shards: list[Patterns],
    map_shards: ShardMap,
    steering: _Steering,
    tolerance: float,
) -> _Climb:
    def evaluate(vector: Floats) -> Point[float]:
        objective, offset = Objective(problem.layout, vector), vector - problem.mean
        log_likelihood, gradient = objective.log_likelihood(shards, map_shards)
        value = log_likelihood - float(problem.precision @ offset**2) / 2
        return Point(vector, value, gradient - problem.precision * offset, partial(steering, objective), log_likelihood)

    def move(vector: Floats, step: Floats) -> Floats:
        return vector + step / max(1.0, np.abs(step).max() / _LONGEST_STEP)

    point, iterations, converged = ascend(evaluate, move, start, problem.max_iterations, tolerance, np.inf)
    return _Climb(point.position, point.detail, iterations, converged)


def _factored_information(problem: _Problem, sample: Integers, weight: float, objective: Objective) -> _Factors:
    return lu_factor(weight * rough_information(objective, sample) + np.diag(problem.precision))
