"""Wrong answers changed to the key after the test."""

from collections.abc import Sequence

import numpy as np

from secondmark.errors import InputError
from secondmark.phrases import counted
from secondmark.stats.arrays import Booleans, Integers
from secondmark.stats.models import Items, score_marks
from secondmark.stats.simulation.design import Tampering
from secondmark.stats.simulation.population import PROFICIENT_ABILITY, Roster


def tamper(
    random: np.random.Generator,
    plans: Sequence[Tampering],
    items: Items,
    roster: Roster,
    final: Integers,
    erased: Integers,
) -> tuple[Integers, Integers]:
    """Change the marks in place. Returns each student's number of changes, and their plan or -1.

    No plan takes a unit that an earlier plan has touched.
    """
    changes, plan_of = np.zeros(len(final), int), np.full(len(final), -1)
    key, wrong = items.right.argmax(axis=1), score_marks(final, items.right) == 0
    for number, plan in enumerate(plans):
        victims = _victims(random, plan, items, roster, plan_of >= 0)
        wanted = _shortfall(items, roster, victims) if plan.score_based else np.full(len(victims), plan.changes)
        first = max(final.shape[1] - plan.last_items, 0) if plan.last_items else 0
        for student, count in zip(victims, wanted, strict=True):
            cells = first + random.permutation(np.flatnonzero(wrong[student, first:]))[:count]
            erased[student, cells], final[student, cells] = final[student, cells], key[cells]
            changes[student] = len(cells)
        plan_of[victims[wanted > 0]] = number
    return changes, plan_of


def _shortfall(items: Items, roster: Roster, students: Integers) -> Integers:
    """The changes that lift a true score to one above the cut; none for a student who would pass anyway."""
    grid = np.linspace(-6, 6, 481)
    curve = items.right_chances(grid).sum(axis=1)
    cut, scores = (np.interp(at, grid, curve).astype(int) for at in (PROFICIENT_ABILITY, roster.theta[students]))
    return np.where(scores < cut, cut + 1 - scores, 0)


def _victims(random: np.random.Generator, plan: Tampering, items: Items, roster: Roster, taken: Booleans) -> Integers:
    unit = roster.levels[plan.level]
    free = np.setdiff1d(unit, unit[taken])
    if plan.units > len(free):
        raise InputError(
            f"Tampering cannot be planted in {plan.units:,} units of level {plan.level}: there is room for "
            f"{counted(len(free), 'unit')}. Ask for fewer, or simulate more students."
        )
    if plan.level == "student":
        order = roster.pick_evenly(random, len(unit))
        order = order[~taken[order]]
        if not plan.score_based:
            return order[: plan.units]
        failing = order[_shortfall(items, roster, order) > 0]
        quintile = roster.quintile[failing]
        return np.concatenate([failing[quintile == fifth][: plan.units // 5] for fifth in range(5)])

    def members(of: Integers, number: int) -> Integers:
        return np.arange(*np.searchsorted(of, [number, number + 1]))

    victims = [np.zeros(0, int)]
    for chosen in random.choice(free, plan.units, replace=False):
        classes = random.permutation(np.unique(roster.classroom[members(unit, chosen)]))
        for students in (
            members(roster.classroom, one) for one in classes[: max(round(plan.class_share * len(classes)), 1)]
        ):
            pool = max(plan.students, len(students) // 2) if plan.victims == "weaker" else len(students)
            victims.append(random.permutation(students[roster.theta[students].argsort()[:pool]])[: plan.students])
    return np.concatenate(victims)
