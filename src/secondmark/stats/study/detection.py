"""What the screen could find on a given test: its items, its classes and its norm, with tampering planted."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr

from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.indices import state_flagged, state_z
from secondmark.stats.models import MISSING, Items, score_marks
from secondmark.stats.screen.norm import Norm
from secondmark.stats.screen.replicas import draw_honest
from secondmark.stats.screen.sheets import ERASED
from secondmark.stats.screen.verdicts import judge
from secondmark.stats.shards import ShardMap
from secondmark.stats.simulation.design import Erasing, Tampering
from secondmark.stats.simulation.erasing import erase_honestly, other_answers
from secondmark.stats.simulation.population import Roster, draw_answers
from secondmark.stats.simulation.tampering import tamper
from secondmark.stats.study.examination import examine, sheets_of

CASES = ((0, 0), (2, 5), (3, 5), (5, 5), (10, 1), (10, 3), (3, 10))
"""Sheets tampered with in a class, and answers changed on each. The first case is the honest one."""
MEASURES = ("units", "flagged", "significant", "edi_significant", "state_flagged")
TAMPERED_SHARE, _MOST_REPLICATES, _ALPHA = 0.05, 300, 0.001


@dataclass(frozen=True)
class Setting:
    items: Items
    roster: Roster
    norm: Norm | None
    """Without one, honest erasing is the simulator's realistic preset."""
    norm_supplied: bool
    false_discovery_rate: float
    state_sds: tuple[float, float]
    """For students and for groups."""


def measure_detection(setting: Setting, classes: int, seed: int, map_shards: ShardMap = map) -> Floats:
    """Counts, students to schools x CASES x MEASURES, with about `classes` classes tampered with in each way."""
    each_time = max(round(TAMPERED_SHARE * (setting.roster.classroom[-1] + 1)), 1)
    replicates = min(-(-classes * (len(CASES) - 1) // each_time), _MOST_REPLICATES)
    turns = np.arange(replicates * each_time).reshape(replicates, each_time) % (len(CASES) - 1)
    return np.sum(list(map_shards(partial(_replicate, setting, seed), enumerate(turns))), axis=0)


def _replicate(setting: Setting, seed: int, numbered_turns: tuple[int, Integers]) -> Floats:
    (number, turns), items, roster = numbered_turns, setting.items, setting.roster
    random = np.random.default_rng([seed, number])
    final, erased = _honest_marks(random, setting)
    plans = [
        Tampering("class", int((turns == turn).sum()), students=sheets, changes=changes)
        for turn, (sheets, changes) in enumerate(CASES[1:])
    ]
    changes, plan = tamper(random, plans, items, roster, final, erased)
    found = examine(items, roster, final, erased, setting.norm if setting.norm_supplied else None)
    wrong_to_right = ((score_marks(erased, items.right) == 0) & (score_marks(final, items.right) == 1)).sum(axis=1)

    counts = np.zeros((3, len(CASES), len(MEASURES)))
    for level, unit in enumerate(list(roster.levels.values())[: len(counts)]):
        p_values, units = found.p_values[level], unit[-1] + 1
        in_case = np.zeros((len(CASES), units))
        in_case[plan[changes > 0] + 1, unit[changes > 0]] = 1
        in_case[0] = ~in_case.any(axis=0)
        z = state_z(wrong_to_right, np.zeros_like(unit), unit, units)
        measures = (
            np.ones(units),
            judge(p_values, setting.false_discovery_rate).flagged,
            p_values <= _ALPHA,
            ndtr(-found.edi[level]) <= _ALPHA,
            state_flagged(z, setting.state_sds[level > 0], of_sheets=not level),
        )
        counts[level] = in_case @ np.column_stack(measures)
    return counts


def _honest_marks(random: np.random.Generator, setting: Setting) -> tuple[Integers, Integers]:
    items, roster = setting.items, setting.roster
    answers = draw_answers(random, items, roster.theta)
    if setting.norm is None:
        return erase_honestly(random, Erasing(), items, roster, answers)[:2]
    unerased, _ = sheets_of(items, roster, answers, np.full_like(answers, MISSING), roster.theta)
    changed = (draw_honest(random, unerased, setting.norm).cells & ERASED) > 0
    return answers, other_answers(random, items, roster.theta, answers, changed)
