"""Simulated administrations: honest erasing that varies by student, class and school, and planted tampering."""

from dataclasses import dataclass

import numpy as np

from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.models import MISSING, Items
from secondmark.stats.shards import shard_slices


@dataclass(frozen=True)
class Design:
    schools: int = 120
    schools_in_district: int = 8
    items: int = 40
    options: int = 4
    erasures_per_student: float = 1.2
    lean: float = 0.5
    """Log-odds by which an honest change ends right more often than the student's other answers."""
    lean_sd: float = 0.12
    """How much classes differ in that lean, and schools likewise."""
    tampered_schools: int = 3
    tampered_share: float = 0.3
    """The share of students, the weakest first, whose sheets are changed in a tampered school."""
    changed_answers: int = 6


@dataclass(frozen=True)
class Simulation:
    """Marks are students x items, options from 0; `erased` is MISSING where nothing was erased."""

    items: Items
    key: Integers
    theta: Floats
    final: Integers
    erased: Integers
    classroom: Integers
    school: Integers
    district: Integers
    tampered_schools: Integers


def simulate(design: Design, seed: int) -> Simulation:
    random = np.random.default_rng(seed)
    school_of_class = np.repeat(np.arange(design.schools), random.integers(2, 7, design.schools))
    classroom = np.repeat(np.arange(len(school_of_class)), random.integers(15, 31, len(school_of_class)))
    school = school_of_class[classroom]

    def variation(student_sd: float, class_sd: float, school_sd: float) -> Floats:
        by_class = random.normal(0, class_sd, len(school_of_class))
        by_school = random.normal(0, school_sd, design.schools)
        return random.normal(0, student_sd, len(school)) + by_class[classroom] + by_school[school]

    items = _item_bank(random, design)
    key, theta = items.right.argmax(axis=1), variation(0.9, 0.2, 0.39)
    habit, lean = np.exp(variation(0.7, 0.2, 0.2)), np.exp(design.lean + variation(0, design.lean_sd, design.lean_sd))
    rate = habit / habit.mean() * design.erasures_per_student / design.items
    parts = [_answer(random, items, theta[rows], rate[rows], lean[rows]) for rows in shard_slices(len(theta))]
    final, erased = (np.concatenate(part) for part in zip(*parts, strict=True))

    tampered = np.sort(random.choice(design.schools, design.tampered_schools, replace=False))
    for members in (np.flatnonzero(school == chosen) for chosen in tampered):
        for student in members[np.argsort(theta[members])][: round(design.tampered_share * len(members))]:
            changed = random.permutation(np.flatnonzero(final[student] != key))[: design.changed_answers]
            erased[student, changed], final[student, changed] = final[student, changed], key[changed]
    return Simulation(
        items, key, theta, final, erased, classroom, school, school // design.schools_in_district, tampered
    )


def _item_bank(random: np.random.Generator, design: Design) -> Items:
    right = np.eye(design.options, dtype=bool)[random.integers(design.options, size=design.items)]
    slope = np.where(right, random.uniform(0.7, 1.7, right.shape), random.uniform(-0.35, 0.35, right.shape))
    intercept = np.where(right, random.normal(1.5, 0.9, right.shape), random.normal(0, 0.5, right.shape))
    return Items.nominal(slope, intercept, right)


def _answer(
    random: np.random.Generator, items: Items, theta: Floats, rate: Floats, lean: Floats
) -> tuple[Integers, Integers]:
    """Final answers from the model; where one was changed, a first answer from among the other options."""
    probabilities = items.probabilities(theta).transpose(2, 0, 1)
    final = _choose(random, probabilities)
    is_right = items.right[np.arange(final.shape[1]), final]
    propensity = np.where(is_right, lean[:, None], 1.0)
    changed = random.random(final.shape) < rate[:, None] * propensity / propensity.mean()
    erased = np.full(final.shape, MISSING, np.int8)
    erased[changed] = _choose(random, probabilities[changed] * (1 - np.eye(items.right.shape[1])[final[changed]]))
    return final, erased


def _choose(random: np.random.Generator, weights: Floats) -> Integers:
    cumulative = weights.cumsum(axis=-1)
    return (cumulative < random.random((*weights.shape[:-1], 1)) * cumulative[..., -1:]).sum(axis=-1, dtype=np.int8)
