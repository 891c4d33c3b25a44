"""The simulation study of Wollack, Cohen & Eckerly (2015)."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from secondmark.stats.ability import estimate_abilities
from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.indices import edi
from secondmark.stats.models import Items
from secondmark.stats.shards import ShardMap
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import PAPER, Design, Tampering
from secondmark.stats.simulation.population import draw_items
from secondmark.stats.study.examination import examine

_VICTIM_SHARE = 5_000 / 250_000
CONDITIONS = {
    **{str(changes): Tampering("student", changes=changes) for changes in (5, 10, 15)},
    "score_based": Tampering("student", score_based=True),
}


@dataclass(frozen=True)
class Outcomes:
    """One value a simulated student. An error is the estimated ability less the true one."""

    quintile: Integers
    oddity: Integers
    changes: Integers
    erasures: Floats
    purified_error: Floats
    all_items_error: Floats
    uncorrected_p: Floats
    corrected_p: Floats
    screen_p: Floats


def run_paper_study(students: int, seed: int, map_shards: ShardMap = map) -> dict[str, Outcomes]:
    """One data set for each of CONDITIONS, all on one item bank."""
    population, random = replace(PAPER.population, students=students), np.random.default_rng(seed)
    items, victims = draw_items(random, population), round(_VICTIM_SHARE * students)
    designs = [
        (Design(population, PAPER.erasing, (replace(plan, units=victims),)), int(random.integers(2**62)))
        for plan in CONDITIONS.values()
    ]
    return dict(zip(CONDITIONS, map_shards(partial(_run_condition, items), iter(designs)), strict=True))


def critical_chance(erasures: int, alpha: float, correction: float) -> float:
    """The chance of a right answer below which so many erasures, all wrong-to-right, give a significant EDI."""

    def excess(chance: float) -> float:
        expected = np.array(erasures * chance)
        return float(edi(np.array(erasures), expected, expected * (1 - chance), correction) + ndtri(alpha))

    return brentq(excess, 1e-6, 1 - 1e-6)


def _run_condition(items: Items, seeded: tuple[Design, int]) -> Outcomes:
    world = simulate(*seeded, items)
    found, theta = examine(items, world.roster, world.final, world.erased), world.roster.theta
    students = found.students
    return Outcomes(
        quintile=world.roster.quintile + 1,
        oddity=world.oddity,
        changes=world.changes,
        erasures=students.tested_erasures,
        purified_error=students.theta - theta,
        all_items_error=estimate_abilities(items, world.final, "map")[0] - theta,
        uncorrected_p=ndtr(-edi(students.ended_right, students.edi_expected, students.edi_variance)),
        corrected_p=ndtr(-found.edi[0]),
        screen_p=found.p_values[0],
    )
