"""p-values, from the likelihood ratios of honest copies of the administration."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from secondmark.stats.arrays import Booleans, Floats, Integers, compiled
from secondmark.stats.screen.class_rates import class_rates
from secondmark.stats.screen.evidence import Evidence, weigh
from secondmark.stats.screen.leans import draw_leans, own_sds
from secondmark.stats.screen.norm import Norm
from secondmark.stats.screen.sheets import ERASED, IGNORED, RIGHT, Sheets, tally

_SEED = 2015
_SHEETS_WANTED, _MOST_CELLS, _MOST_COPIES, _SHEETS_IN_BATCH = 500_000, 40_000_000, 60, 100_000
# Units are compared with copies that have about as many wrong answers, in bands of at least this many copies.
_MOST_BANDS, _FEWEST_IN_BAND = 5, 20_000
# The copies' tail is trusted down to this many of them.
_FEWEST_IN_TAIL = 50


def p_values(sheets: Sheets, norm: Norm, evidence: Evidence) -> list[Floats]:
    """For each level, how often an honest unit with erasures has as high a ratio. NaN for a unit without erasures."""
    random, size = np.random.default_rng(_SEED), len(sheets.cells)
    copies = min(-(-_SHEETS_WANTED // size), -(-_MOST_CELLS // sheets.cells.size), _MOST_COPIES)
    batches = -(-copies // max(_SHEETS_IN_BATCH // size, 1))
    batch = sheets.repeated(-(-copies // batches))
    rates = class_rates(evidence.tally.erasures, evidence.tally.exposure, sheets.parents[0], norm.class_rate_sd)
    rates = np.resize(rates, len(batch.cells))
    honest = [_units(batch, weigh(draw_honest(random, batch, norm, rates), norm)) for _ in range(batches)]
    return [
        _banded_tails(own, np.concatenate(parts, axis=1))
        for own, *parts in zip(_units(sheets, evidence), *honest, strict=True)
    ]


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


def tail(log_ratios: Floats, honest: Floats) -> Floats:
    """The share of `honest` log ratios that is as high.

    Where they run out, the tail falls in proportion to the ratio. That holds for any likelihood ratio whose
    alternative is spread widely, from a ratio of about 1 on.
    """
    honest = np.sort(honest)
    if not len(honest):
        return np.exp(-np.maximum(log_ratios, 0))
    anchor = max(honest[max(len(honest) - _FEWEST_IN_TAIL, 0)], 1.0)
    beyond = len(honest) - np.searchsorted(honest, np.minimum(log_ratios, anchor) - 1e-9)
    share = np.minimum((beyond + np.sqrt(beyond + 1) + 1) / (len(honest) + 1), 1)
    return share * np.exp(-np.maximum(log_ratios - anchor, 0))


def _units(sheets: Sheets, evidence: Evidence) -> list[Floats]:
    """For each level, two rows: the units' log ratios, NaN without erasures, and their numbers of wrong answers."""
    counts = evidence.tally
    return [
        np.stack(
            [np.where(np.bincount(unit, counts.erasures) > 0, ratios, np.nan), np.bincount(unit, counts.wrong_answers)]
        )
        for unit, ratios in zip(sheets.members, evidence.log_ratios, strict=True)
    ]


def _banded_tails(own: Floats, honest: Floats) -> Floats:
    honest = honest[:, ~np.isnan(honest[0])]
    bands = min(honest.shape[1] // _FEWEST_IN_BAND, _MOST_BANDS)
    edges = np.unique(np.quantile(honest[1], np.arange(1, bands) / bands) if bands > 1 else np.zeros(0))
    band, honest_band = np.searchsorted(edges, own[1]), np.searchsorted(edges, honest[1])
    tails = np.full(own.shape[1], np.nan)
    for number in range(len(edges) + 1):
        chosen: Booleans = (band == number) & ~np.isnan(own[0])
        tails[chosen] = tail(own[0, chosen], honest[0, honest_band == number])
    return tails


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
