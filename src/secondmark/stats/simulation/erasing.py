"""Honest erasures. Marks are students x items, and `erased` is MISSING where nothing was erased."""

import numpy as np

from secondmark.stats.arrays import Booleans, Floats, Integers
from secondmark.stats.models import MISSING, Items, score_marks
from secondmark.stats.shards import shard_slices
from secondmark.stats.simulation.design import Erasing
from secondmark.stats.simulation.population import Roster, choose

ODDITIES = ("", "misaligned", "string_end", "heavy_eraser", "checking_class")
_MISALIGNED, _STRING_END, _HEAVY_ERASER, _CHECKING_CLASS = range(1, 5)
# The paper's slips: a quarter of the test is misaligned on average, and the last 12 of 50 items are guessed.
_MISALIGNED_SHARE, _GUESSED_SHARE = 0.25, 12 / 50
_HEAVY_RATE, _CHECKING_FACTOR, _SMUDGE_SCHOOL_SD = 0.35, 3.5, 0.4


def erase_honestly(
    random: np.random.Generator,
    erasing: Erasing,
    items: Items,
    roster: Roster,
    answers: Integers,
    people: tuple[np.random.Generator, np.random.Generator] | None = None,
) -> tuple[Integers, Integers, Integers]:
    """The final marks, the erased marks, and each student's place in ODDITIES.

    If given, `people` draw the habits: the first those of students and classes, the second of schools and districts.
    """
    cohort, schools = people or (random, random)
    by_level = (cohort, cohort, schools, schools)
    students, classes = len(answers), roster.classroom[-1] + 1
    oddity = np.zeros(students, np.int8)
    oddity[np.isin(roster.classroom, cohort.permutation(classes)[: round(erasing.checking_classes * classes)])] = (
        _CHECKING_CLASS
    )
    counts = [round(share * students) for share in (erasing.misaligned, erasing.string_end, erasing.heavy_erasers)]
    odd = roster.pick_evenly(cohort, sum(counts))
    oddity[odd] = np.repeat([_MISALIGNED, _STRING_END, _HEAVY_ERASER], counts)[: len(odd)]

    habit = np.exp(roster.effects(by_level, erasing.rate_sds))
    rate = erasing.rate * habit / habit.mean() * np.where(oddity == _CHECKING_CLASS, _CHECKING_FACTOR, 1)
    rate[oddity == _HEAVY_ERASER] = _HEAVY_RATE
    rate[np.isin(oddity, (_MISALIGNED, _STRING_END))] = 0
    lean = np.exp(erasing.lean + roster.effects(by_level, erasing.lean_sds))
    changed = _changed_cells(random, erasing, items, roster.theta, answers, rate, lean)

    if erasing.second_thoughts:
        new = other_answers(random, items, roster.theta, answers, changed)
        final, erased = np.where(changed, new, answers), np.where(changed, answers, MISSING)
    else:
        final, erased = answers, other_answers(random, items, roster.theta, answers, changed)
    _slip(random, final, erased, oddity, items.right.shape[1])
    _smudge(random, final, erased, erasing.smudges, roster, items.right.shape[1])
    return final, erased, oddity


def other_answers(
    random: np.random.Generator, items: Items, theta: Floats, answers: Integers, cells: Booleans
) -> Integers:
    """In the given cells, a second answer from the item model that differs from the first; elsewhere MISSING."""
    others = np.full(answers.shape, MISSING, np.int8)
    for rows in shard_slices(len(answers)):
        student, item = np.nonzero(cells[rows])
        weights = items.take(item).probabilities(theta[rows][student, None])[:, :, 0]
        weights[np.arange(len(item)), answers[rows][student, item]] = 0
        others[rows][student, item] = choose(random, weights)
    return others


def _changed_cells(
    random: np.random.Generator,
    erasing: Erasing,
    items: Items,
    theta: Floats,
    answers: Integers,
    rate: Floats,
    lean: Floats,
) -> Booleans:
    """The lean favours cells that end right or, with second thoughts, cells that start wrong."""
    grid = np.linspace(-4, 4, 81)
    proneness = np.exp(
        random.normal(0, erasing.item_sd, answers.shape[1]) - erasing.difficulty_effect * items.right_chances(grid)
    )
    node, changed = np.searchsorted(grid[:-1], theta), np.zeros(answers.shape, bool)
    favoured = score_marks(answers, items.right) != erasing.second_thoughts

    def weights(rows: slice) -> Floats:
        return proneness[node[rows]] * np.where(favoured[rows], lean[rows, None], 1)

    shards = shard_slices(len(theta))
    mean = sum(weights(rows).sum() for rows in shards) / answers.size
    for rows in shards:
        changed[rows] = random.random(changed[rows].shape) < rate[rows, None] * weights(rows) / mean
    return changed


def _slip(random: np.random.Generator, final: Integers, erased: Integers, oddity: Integers, options: int) -> None:
    items = final.shape[1]

    def remark(student: np.integer, cells: Integers, first: Integers) -> None:
        erased[student, cells] = np.where(first == final[student, cells], MISSING, first)

    for student in np.flatnonzero(oddity == _MISALIGNED):
        length, source = min(max(random.binomial(items, _MISALIGNED_SHARE), 1), items - 1), random.choice([-1, 1])
        cells = np.arange(length) + random.integers(items - length) + (source < 0)
        remark(student, cells, final[student, cells + source])
    cells = np.arange(items - round(_GUESSED_SHARE * items), items)
    for student in np.flatnonzero(oddity == _STRING_END):
        remark(student, cells, random.integers(options, size=len(cells)))


def _smudge(
    random: np.random.Generator, final: Integers, erased: Integers, rate: float, roster: Roster, options: int
) -> None:
    """A stray mark lies on any option, and is read as an erasure unless it lies under the answer."""
    factor = np.exp(roster.effects([random] * 4, (0, 0, _SMUDGE_SCHOOL_SD, 0)))
    student = np.repeat(np.arange(len(final)), random.poisson(rate * final.shape[1] * factor / factor.mean()))
    item, option = random.integers(final.shape[1], size=len(student)), random.integers(options, size=len(student))
    seen = (option != final[student, item]) & (erased[student, item] == MISSING)
    erased[student[seen], item[seen]] = option[seen]
