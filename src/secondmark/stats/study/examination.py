"""Put simulated marks through the published indices and the screen, with the item parameters taken as known."""

from dataclasses import dataclass

import numpy as np

from secondmark.stats.arrays import Floats, Integers, group_sums
from secondmark.stats.indices import CONTINUITY_CORRECTION, StudentEvidence, edi, weigh_erasures
from secondmark.stats.models import Items
from secondmark.stats.screen.cells import read_cells
from secondmark.stats.screen.norm import Norm
from secondmark.stats.screen.screening import screen
from secondmark.stats.screen.sheets import Sheets, nest
from secondmark.stats.simulation.population import Roster


@dataclass(frozen=True)
class Examination:
    """The lists have an entry for each level. p-values are NaN at a level with too few units."""

    students: StudentEvidence
    edi: list[Floats]
    p_values: list[Floats]


def examine(items: Items, roster: Roster, final: Integers, erased: Integers, norm: Norm | None = None) -> Examination:
    students = weigh_erasures(items, final, erased >= 0, "map")
    screened = screen(*sheets_of(items, roster, final, erased, students.theta), norm)

    def group_edi(unit: Integers) -> Floats:
        parts = (students.ended_right, students.edi_expected, students.edi_variance)
        right, expected, variance = (group_sums(unit, part, unit[-1] + 1) for part in parts)
        return edi(right, expected, variance, CONTINUITY_CORRECTION)

    levels = zip(screened.p_values, np.isnan(screened.norm.lean_sds), strict=True)
    p_values = [np.where(too_few, np.nan, p_values) for p_values, too_few in levels]
    return Examination(students, list(map(group_edi, roster.levels.values())), p_values)


def sheets_of(items: Items, roster: Roster, final: Integers, erased: Integers, theta: Floats) -> tuple[Sheets, Floats]:
    """The screen's sheets, and their guessing odds."""
    every_item = np.arange(final.shape[1])
    reading = read_cells(items, final, theta, (final, erased), every_item, every_item, items.right.shape[1])
    units = (roster.classroom, roster.school, roster.district)
    return Sheets(reading.cells, reading.ability_node, reading.chances, nest(units)), reading.guessing_odds
