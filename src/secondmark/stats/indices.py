"""The published erasure indices. Each compares erased answers with what the student's other answers predict."""

import math
from dataclasses import dataclass, fields

import numpy as np

from secondmark.stats.ability import BOUNDS, estimate_abilities
from secondmark.stats.arrays import Booleans, Floats, Integers, compiled, group_sums, ratio
from secondmark.stats.models import MISSING, Items
from secondmark.stats.shards import shard_slices

CONTINUITY_CORRECTION = -0.5


@dataclass(frozen=True)
class StudentEvidence:
    """One value a student. The sums run over erased items and are zero for a student without an ability."""

    theta: Floats
    tested_erasures: Floats
    ended_right: Floats
    edi_expected: Floats
    edi_variance: Floats
    ability_variance: Floats
    exact_p: Floats
    l_index: Floats


def weigh_erasures(items: Items, responses: Integers, erased: Booleans, method: str) -> StudentEvidence:
    """Estimate abilities from the unerased cells and test the erased ones. Both arrays are students x items."""
    students = [_weigh_shard(items, responses[rows], erased[rows], method) for rows in shard_slices(len(responses))]
    columns = (np.concatenate([getattr(part, field.name) for part in students]) for field in fields(StudentEvidence))
    return StudentEvidence(*columns)


def chances_at(items: Items, item: Integers, theta: Floats) -> Floats:
    """The P of the EDI: for each pair of an item and an ability, the chance of a right answer."""
    parts = (items.take(item[rows]).right_chances(theta[rows, None])[0] for rows in shard_slices(len(item)))
    return np.minimum(np.concatenate(list(parts)), 1)


def edi(ended_right: Floats, expected: Floats, variance: Floats, correction: float = 0.0) -> Floats:
    """The erasure detection index of a student (Wollack, Cohen & Eckerly 2015) or, from sums, of a group.

    Adding the ability variance to `variance` gives the Taylor version (Sinharay 2018).
    """
    return ratio(ended_right - expected + correction, np.sqrt(variance))


def state_z(wrong_to_right: Floats, test: Integers, unit: Integers, units: int) -> Floats:
    """The states' count rule: (unit's mean - state's mean) / (state's SD / sqrt(n)), each test on its own norm."""
    sheets = np.bincount(test)
    deviation = wrong_to_right - ratio(np.bincount(test, wrong_to_right), sheets)[test]
    variance = ratio(np.bincount(test, deviation**2), sheets)[test]
    return ratio(group_sums(unit, deviation, units), np.sqrt(group_sums(unit, variance, units)))


def state_flagged(z: Floats, limit: float, of_sheets: bool) -> Booleans:
    """A sheet must pass its limit, and a group reach it. A count exactly on a limit must not cross it by rounding."""
    return z.round(9) > limit if of_sheets else z.round(9) >= limit


def l_index(items: Items, responses: Integers, erased: Booleans) -> Floats:
    """Signed root of the likelihood ratio of two abilities, erased and other items, against one.

    Sinharay, Duong & Wood (2017). NaN unless the student answered items of both kinds.
    """
    on_erased, erased_fit = estimate_abilities(items, np.where(erased, responses, MISSING), "ml")
    on_others, others_fit = estimate_abilities(items, np.where(erased, MISSING, responses), "ml")
    _, joint_fit = estimate_abilities(items, responses, "ml")
    return np.sign(on_erased - on_others) * np.sqrt(2 * np.maximum(erased_fit + others_fit - joint_fit, 0))


@compiled
def generalized_binomial_tail(
    chances: Floats, counts: Integers, successes: Integers, alpha: float
) -> tuple[Floats, Floats]:
    """For each run of `counts` chances: Pr(at least `successes`), and the least number with a tail of `alpha` or less.

    Both are NaN for an empty run. `alpha` is 1e-9 or more.
    """
    tails, critical, start = np.full(len(counts), math.nan), np.full(len(counts), math.nan), 0
    at_least = np.zeros(counts.max() + 2 if len(counts) else 0)
    for student in range(len(counts)):
        own, mean = chances[start : start + counts[student]], 0.0
        start += counts[student]
        for chance in own:
            mean += chance
        # Beyond this the tail is too small to matter to either result.
        most = min(len(own) + 1, max(successes[student], int(mean + 6 * math.sqrt(mean)) + 8))
        at_least[0], at_least[1 : most + 1] = 1.0, 0.0
        for trial, chance in enumerate(own):
            for total in range(min(trial + 1, most), 0, -1):
                at_least[total] += chance * (at_least[total - 1] - at_least[total])
        if len(own):
            least = 0
            while least < most and at_least[least] > alpha:
                least += 1
            tails[student], critical[student] = at_least[successes[student]], least
    return tails, critical


def _weigh_shard(items: Items, responses: Integers, erased: Booleans, method: str) -> StudentEvidence:
    students = len(responses)
    unerased = np.where(erased, MISSING, responses)
    theta, _ = estimate_abilities(items, unerased, method)

    student, item = np.nonzero(erased)
    tested = ~np.isnan(theta[student])
    student, item = student[tested], item[tested]
    cells, at, final = items.take(item), theta[student, None], responses[student, item]
    chances = chances_at(items, item, theta[student])
    gradient = group_sums(student, cells.of_right_answer(cells.derivatives(at))[:, 0], students)
    counts = np.bincount(student, minlength=students)
    ended_right = group_sums(student, (final >= 0) & items.right[item, final], students)

    who = np.flatnonzero(counts)
    ability_variance, signed_root = np.zeros(students), np.full(students, np.nan)
    ability_variance[who] = gradient[who] ** 2 / _information(items, unerased[who] >= 0, theta[who])
    signed_root[who] = l_index(items, responses[who], erased[who])
    return StudentEvidence(
        theta=theta,
        tested_erasures=counts.astype(float),
        ended_right=ended_right,
        edi_expected=group_sums(student, chances, students),
        edi_variance=group_sums(student, chances * (1 - chances), students),
        ability_variance=ability_variance,
        exact_p=generalized_binomial_tail(chances, counts, ended_right.astype(np.int64), 1.0)[0],
        l_index=signed_root,
    )


def _information(items: Items, answered: Booleans, theta: Floats) -> Floats:
    """The information in each student's answered items at their ability, interpolated in a fine table."""
    grid = np.linspace(-1, 1, 1025) * (BOUNDS["map"] + 0.01)
    table = items.information(grid).T
    below = np.searchsorted(grid, theta) - 1
    low, high = (np.einsum("ji,ji->j", table[node], answered) for node in (below, below + 1))
    return np.maximum(low + (high - low) * (theta - grid[below]) / (grid[1] - grid[0]), 1e-12)
