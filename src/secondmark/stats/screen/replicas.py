"""p-values, from the likelihood ratios of honest copies of the administration."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from secondmark.stats.arrays import Floats, Integers, compiled
from secondmark.stats.screen.class_rates import class_rates
from secondmark.stats.screen.evidence import Evidence, weigh
from secondmark.stats.screen.leans import draw_leans, own_sds
from secondmark.stats.screen.norm import Norm
from secondmark.stats.screen.ranking import PeerGroups, rank_among_peers
from secondmark.stats.screen.sheets import ERASED, IGNORED, RIGHT, Sheets, Tally, tally

_SEED = 2015
_SHEETS_WANTED, _MOST_CELLS, _MOST_COPIES, _SHEETS_IN_BATCH = 500_000, 40_000_000, 60, 100_000


def p_values(sheets: Sheets, norm: Norm, evidence: Evidence) -> list[Floats]:
    """For each level, how often an honest unit like each one has as high a ratio. NaN for a unit without erasures."""
    counts = evidence.tally
    by_level = zip(sheets.members, _tested_ratios(sheets, evidence), _honest_ratios(sheets, norm, counts), strict=True)
    found = []
    for unit, log_ratios, honest in by_level:
        peers = PeerGroups.of(
            np.bincount(unit), np.bincount(unit, counts.answers), np.bincount(unit, counts.wrong_answers)
        )
        found.append(rank_among_peers(log_ratios, honest, peers))
    return found


def _honest_ratios(sheets: Sheets, norm: Norm, counts: Tally) -> list[Floats]:
    """For each level, copies x units. Each class keeps its own rate of erasing in the copies."""
    random = np.random.default_rng(_SEED)
    size = len(sheets.cells)
    copies = min(math.ceil(_SHEETS_WANTED / size), math.ceil(_MOST_CELLS / sheets.cells.size), _MOST_COPIES)
    batches = math.ceil(copies / max(_SHEETS_IN_BATCH // size, 1))
    batch = sheets.repeated(math.ceil(copies / batches))
    rates = class_rates(counts.erasures, counts.exposure, sheets.parents[0], norm.class_rate_sd)
    rates = np.resize(rates, len(batch.cells))
    by_batch = [_tested_ratios(batch, weigh(draw_honest(random, batch, norm, rates), norm)) for _ in range(batches)]
    return [np.concatenate(parts).reshape(-1, units) for units, *parts in zip(sheets.counts, *by_batch, strict=True)]


def draw_honest(random: np.random.Generator, sheets: Sheets, norm: Norm, class_rate: Floats | None = None) -> Sheets:
    """The same final answers, with erasures drawn from the norm. So is the rate of each sheet's class, unless given."""
    kept = replace(sheets, cells=sheets.cells & (RIGHT | IGNORED))
    rates = norm.rates(sheets.chances)
    counts, classes = tally(kept, rates), sheets.parents[0]
    if class_rate is None:
        class_rate = random.lognormal(-(norm.class_rate_sd**2) / 2, norm.class_rate_sd, classes[-1] + 1)[classes]
    log_rate = norm.habits.draw(random, len(classes)) + np.log(class_rate)
    lean = np.sum(
        [
            draw_leans(random, sd, unit[-1] + 1)[unit]
            for sd, unit in zip(own_sds(norm.lean_sds), sheets.members, strict=True)
        ],
        axis=0,
    )
    erasures = -counts.answers * np.expm1(-np.exp(log_rate) * counts.exposure / np.maximum(counts.answers, 1))
    usual = counts.right_share
    share = expit(logit(usual) + norm.heavy_lean * counts.heaviness(erasures) + lean)
    factors = np.exp(log_rate)[:, None] * np.column_stack([(1 - share) / (1 - usual), share / usual])
    _erase(random, kept.cells, sheets.profile, rates, factors)
    return kept


def _tested_ratios(sheets: Sheets, evidence: Evidence) -> list[Floats]:
    """For each level, the units' log ratios, and NaN for a unit without erasures."""
    return [
        np.where(np.bincount(unit, evidence.tally.erasures) > 0, log_ratios, np.nan)
        for unit, log_ratios in zip(sheets.members, evidence.log_ratios, strict=True)
    ]


@compiled
def _erase(random: np.random.Generator, cells: Integers, profile: Integers, rates: Floats, factors: Floats) -> None:
    """A cell is erased if a Poisson process along the sheet has an event in it."""
    for sheet in range(len(cells)):
        wait, own = -np.log1p(-random.random()), rates[profile[sheet]]
        for item in range(cells.shape[1]):
            state = cells[sheet, item]
            if state != IGNORED:
                wait -= own[item, state] * factors[sheet, state]
                if wait < 0:
                    cells[sheet, item], wait = ERASED + state, -np.log1p(-random.random())
