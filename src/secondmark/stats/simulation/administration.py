"""A whole simulated administration."""

from dataclasses import dataclass

import numpy as np

from secondmark.stats.arrays import Integers
from secondmark.stats.models import Items
from secondmark.stats.simulation.design import Design
from secondmark.stats.simulation.erasing import erase_honestly
from secondmark.stats.simulation.population import Roster, draw_answers, draw_items, draw_roster
from secondmark.stats.simulation.tampering import tamper


@dataclass(frozen=True)
class Simulation:
    """Marks are students x items, options from 0; `erased` is MISSING where nothing was erased."""

    items: Items
    roster: Roster
    final: Integers
    erased: Integers
    oddity: Integers
    """Each student's place in ODDITIES."""
    changes: Integers
    """How many of each student's answers were tampered with."""
    plan: Integers
    """Which of the design's tampering plans took each student, or -1."""

    @property
    def key(self) -> Integers:
        return self.items.right.argmax(axis=1)


def simulate(design: Design, seed: int, items: Items | None = None) -> Simulation:
    """With the same seed, designs that differ only in their tampering have the same honest marks."""
    random = np.random.default_rng(seed)
    roster, items = draw_roster(random, design.population), items or draw_items(random, design.population)
    answers = draw_answers(random, items, roster.theta)
    final, erased, oddity = erase_honestly(random, design.erasing, items, roster, answers)
    return Simulation(
        items, roster, final, erased, oddity, *tamper(random, design.tampering, items, roster, final, erased)
    )
