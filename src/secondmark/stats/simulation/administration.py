"""A whole simulated administration."""

from dataclasses import dataclass

import numpy as np

from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.models import Items
from secondmark.stats.simulation.design import Design
from secondmark.stats.simulation.erasing import erase_honestly
from secondmark.stats.simulation.population import Roster, draw_answers, draw_items, draw_roster
from secondmark.stats.simulation.tampering import tamper
from secondmark.stats.simulation.tree import draw_outcomes, draw_traits, draw_tree, mark_outcomes
from secondmark.stats.tree.model import Tree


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
    tree: Tree | None
    traits: Floats | None
    """Students x nodes, if the marks were drawn from a tree."""

    @property
    def key(self) -> Integers:
        return self.items.right.argmax(axis=1)


def simulate(design: Design, seed: int, items: Items | None = None, test: int = 0, cohort: int = 0) -> Simulation:
    """With the same seed, designs that differ only in their tampering have the same honest marks.

    Each `test` from 1 on is another one in the same schools, with their habits and with tampering in the same units.
    Tests of one `cohort` share the habits of students and classes too.
    """
    random = np.random.default_rng(seed)
    roster, tree, traits = draw_roster(random, design.population), None, None
    people = (random, random)
    if test:
        people, random = (np.random.default_rng([seed, 0, cohort + 1]), random), np.random.default_rng([seed, test])
    if design.tree.draw:
        tree = draw_tree(random, design.tree, design.population.items)
        traits = draw_traits(random, tree, roster.theta)
        oddity: Integers = np.zeros(len(traits), np.int8)
        items, final, erased = mark_outcomes(
            random, tree, draw_outcomes(random, tree, traits), design.population.options
        )
    else:
        items = items or draw_items(random, design.population)
        answers = draw_answers(random, items, roster.theta)
        final, erased, oddity = erase_honestly(random, design.erasing, items, roster, answers, people)
    changes, plan = tamper(people[1], design.tampering, items, roster, final, erased)
    return Simulation(items, roster, final, erased, oddity, changes, plan, tree, traits)
