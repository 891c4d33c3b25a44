"""Students in their classes, schools and districts, the items, and the answers that they give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import root
from scipy.special import ndtri

from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.models import Items
from secondmark.stats.shards import shard_slices
from secondmark.stats.simulation.design import Population

PROFICIENT_ABILITY = -0.126
# Two points of the test characteristic curve in Wollack, Cohen & Eckerly (2015): the true score at the cut is printed,
# and that of the lowest quintile's median follows from its 13 score-based changes.
_CURVE = {PROFICIENT_ABILITY: 26.66 / 50, ndtri(0.1): 14.5 / 50}
# How much the items differ is not printed. This spread gives the power of its Tables 7 and 8.
_EASINESS_SPREAD = 1.6
# The students of an outlying school are this many SDs above or below the others.
_OUTLYING_ABILITY = 2.5


@dataclass(frozen=True)
class Roster:
    """One value a student. Units are numbered from 0, and a unit's students are together."""

    theta: Floats
    classroom: Integers
    school: Integers
    district: Integers

    @property
    def levels(self) -> dict[str, Integers]:
        return {
            "student": np.arange(len(self.theta)),
            "class": self.classroom,
            "school": self.school,
            "district": self.district,
        }

    @property
    def quintile(self) -> Integers:
        """From 0 for the weakest."""
        return self.theta.argsort().argsort() * 5 // len(self.theta)

    def effects(self, randoms: Sequence[np.random.Generator], sds: Sequence[float]) -> Floats:
        """For each student, the sum of a normal effect at every level, each drawn by its own generator."""
        by_level = zip(randoms, sds, self.levels.values(), strict=True)
        return np.sum([random.normal(0, sd, unit[-1] + 1)[unit] for random, sd, unit in by_level], axis=0)

    def pick_evenly(self, random: np.random.Generator, count: int) -> Integers:
        """Students at random and in random order, such that any first few are spread evenly over the quintiles."""
        shuffled, quintile = random.permutation(len(self.theta)), self.quintile
        turn = np.empty(len(shuffled), int)
        for members in (shuffled[quintile[shuffled] == fifth] for fifth in range(5)):
            turn[members] = np.arange(len(members))
        return np.lexsort((quintile, turn))[:count]


def draw_roster(random: np.random.Generator, population: Population) -> Roster:
    def gather(members: int, size: int, variation: float) -> Integers:
        sizes = np.maximum(np.rint(random.gamma(variation**-2, size * variation**2, members)), 1).astype(int)
        return np.searchsorted(sizes.cumsum(), np.arange(members), "right")

    classroom = gather(population.students, population.class_size, 0.3)
    school = gather(classroom[-1] + 1, population.classes_in_school, 0.45)[classroom]
    district = gather(school[-1] + 1, population.schools_in_district, 0.8)[school]
    shared = population.school_ability_sd
    theta = shared * random.normal(size=school[-1] + 1)[school] + np.sqrt(1 - shared**2) * random.normal(
        size=len(school)
    )
    theta += _OUTLYING_ABILITY * outlying_schools(school[-1] + 1, population.outlying_schools)[school]
    return Roster(theta, classroom, school, district)


def outlying_schools(schools: int, share: float) -> Integers:
    """1 for each very able school, -1 for each very weak one, and otherwise 0. Each kind is `share` of the schools."""
    places = np.linspace(0, schools, 2 * round(share * schools), endpoint=False).astype(int)
    direction = np.zeros(schools, int)
    direction[places[0::2]] = 1
    direction[places[1::2]] = -1
    return direction


def draw_items(random: np.random.Generator, population: Population) -> Items:
    """Nominal items, with the right options scaled and shifted so that the test's curve is the paper's."""
    shape = (population.items, population.options)
    right = np.eye(population.options, dtype=bool)[random.integers(population.options, size=population.items)]
    slope = np.where(right, random.uniform(0.6, 1.4, shape), random.uniform(-0.55, 0.55, shape))
    intercept = np.where(
        right, random.uniform(-_EASINESS_SPREAD, _EASINESS_SPREAD, shape), random.normal(0, 0.6, shape)
    )

    def adjusted(change: Floats) -> Items:
        return Items.nominal(slope * (1 + right * change[0]), intercept + right * change[1], right)

    def miss(change: Floats) -> Floats:
        return adjusted(change).right_chances(np.array(list(_CURVE))).mean(axis=1) - list(_CURVE.values())

    return adjusted(root(miss, [0, 1]).x)


def draw_answers(random: np.random.Generator, items: Items, theta: Floats) -> Integers:
    """Students x items."""
    parts = (items.probabilities(theta[rows]).transpose(2, 0, 1) for rows in shard_slices(len(theta), 2_048))
    return np.concatenate([choose(random, probabilities) for probabilities in parts])


def choose(random: np.random.Generator, weights: Floats) -> Integers:
    """A position along the last axis, in proportion to its weight."""
    cumulative = weights.cumsum(axis=-1)
    return (cumulative < random.random((*weights.shape[:-1], 1)) * cumulative[..., -1:]).sum(axis=-1, dtype=np.int8)
