"""One test's answer sheets as the screen sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from secondmark.stats.arrays import Floats, Integers, compiled

LEVELS = ("students", "classes", "schools", "districts")
# A cell's state is IGNORED, or WRONG or RIGHT by its final answer, plus ERASED if a mark was erased there.
WRONG, RIGHT, ERASED, IGNORED = 0, 1, 2, 4


@dataclass(frozen=True)
class Sheets:
    """Sheets in order of their classes, classes in order of their schools, and so on. Every unit has a parent."""

    cells: Integers
    """Sheets x items: each cell's state."""
    profile: Integers
    """Each sheet's row of `chances`."""
    chances: Floats
    """The chance of a right answer to each item, a row for each form and ability. NaN where the form lacks it."""
    parents: Sequence[Integers]
    """Each sheet's class, each class's school and each school's district."""

    @property
    def counts(self) -> list[int]:
        """The number of units at each level."""
        return [len(self.cells), *(int(parent[-1]) + 1 for parent in self.parents)]

    @property
    def members(self) -> list[Integers]:
        """For each level, every sheet's unit."""
        return members_of(self.parents)

    def repeated(self, times: int) -> "Sheets":
        """Several copies, each with units of its own."""
        parents = [(parent + (parent[-1] + 1) * np.arange(times)[:, None]).ravel() for parent in self.parents]
        return Sheets(np.tile(self.cells, (times, 1)), np.tile(self.profile, times), self.chances, parents)


def members_of(parents: Sequence[Integers]) -> list[Integers]:
    sheets: Integers = np.arange(len(parents[0]))
    return list(accumulate(parents, lambda unit, parent: parent[unit], initial=sheets))


def nest(units: Sequence[Integers]) -> list[Integers]:
    """The parents, from each sheet's class, school and district, in their order and -1 where it has none.

    Sheets without a class form one with the rest of their school. A class without a school is alone in one, and so is
    a school without a district.
    """
    classroom, school, district = (np.diff(unit, prepend=-2) != 0 for unit in units)
    classroom |= school | district
    school |= district | (classroom & (units[1] < 0))
    district |= school & (units[2] < 0)
    return [np.cumsum(classroom) - 1, np.cumsum(school[classroom]) - 1, np.cumsum(district[school]) - 1]


class Tally(NamedTuple):
    """One value a sheet. An exposure is the number of such erasures that the norm expects of an average student."""

    ended_right: Integers
    erasures: Integers
    answers: Integers
    wrong_answers: Integers
    right_exposure: Floats
    exposure: Floats

    @property
    def right_share(self) -> Floats:
        return np.clip(self.right_exposure / self.exposure, 0.002, 0.998)

    def heaviness(self, erasures: Floats | Integers) -> Floats:
        """The share of each sheet's answers by which so many erasures exceed its exposure."""
        return np.maximum(erasures - self.exposure, 0) / np.maximum(self.answers, 1)


def tally(sheets: Sheets, rates: Floats) -> Tally:
    """`rates` is profiles x items x 2: how often a cell that ends wrong, and one that ends right, is erased."""
    counts, exposures = _tally(sheets.cells, sheets.profile, rates)
    return Tally(
        ended_right=counts[:, ERASED + RIGHT],
        erasures=counts[:, ERASED + RIGHT] + counts[:, ERASED + WRONG],
        answers=sheets.cells.shape[1] - counts[:, IGNORED],
        wrong_answers=counts[:, WRONG] + counts[:, ERASED + WRONG],
        right_exposure=exposures[:, RIGHT],
        exposure=np.maximum(exposures.sum(axis=1), 1e-9),
    )


@compiled
def _tally(cells: Integers, profile: Integers, rates: Floats) -> tuple[Integers, Floats]:
    counts, exposures = np.zeros((len(cells), IGNORED + 1), np.int32), np.zeros((len(cells), 2))
    for sheet in range(len(cells)):
        own, wrong, right = rates[profile[sheet]], 0.0, 0.0
        for item in range(cells.shape[1]):
            state = cells[sheet, item]
            counts[sheet, state] += 1
            # A cell shows one erasure at most, so an erased one was open to erasing for half the time, on average.
            wrong += own[item, WRONG] * ((state == WRONG) + 0.5 * (state == ERASED + WRONG))
            right += own[item, RIGHT] * ((state == RIGHT) + 0.5 * (state == ERASED + RIGHT))
        exposures[sheet, WRONG], exposures[sheet, RIGHT] = wrong, right
    return counts, exposures
