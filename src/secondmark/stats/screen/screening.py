"""Screen one test: learn its norm, weigh every unit against it, and take p-values."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from secondmark.stats.arrays import Booleans, Floats
from secondmark.stats.screen.evidence import Evidence, weigh
from secondmark.stats.screen.norm import Norm, fit_norm
from secondmark.stats.screen.replicas import p_values
from secondmark.stats.screen.sheets import ERASED, RIGHT, WRONG, Sheets
from secondmark.stats.screen.verdicts import UNSHOWN_P, recentre

# Sheets and classes with a log likelihood ratio above these do not shape the norm.
_SUSPECT_SHEET, _SUSPECT_CLASS = 5.0, 3.0
# Where tampering is common, neither does a class whose odds of it are above this.
_SUSPECT_ODDS = 0.3
_PREVALENCES = np.geomspace(0.005, 0.3, 19)
# Sheets with very many changes may be the only ones with top scores, and would pass as the norm for those. So the first
# round leaves out any whose erasures favour right answers by this share of the items.
_BLATANT_SHARE = 0.15
# No norm is exact, so each level's p-values are multiplied by a margin. It is least sure of the heaviest erasers, who
# make the tail for single sheets.
_MARGINS = (1.5, 1.2, 1.2, 1.2)
_STANDOUT_P = (0.01, 0.001)
_MOST_ROUNDS, _SETTLED_SHARE = 8, 0.02


@dataclass(frozen=True)
class Screened:
    norm: Norm
    evidence: Evidence
    p_values: list[Floats]
    shifts: list[float]
    """For each level, how far the p-values were recentred."""
    suspects: list[Booleans]
    """The sheets, and the classes, that were left out of the norm."""
    standout: list[Booleans]
    """For each sheet, whether it stands out, and whether its class does."""


def screen(sheets: Sheets, guessing_odds: Floats, supplied: Norm | None = None) -> Screened:
    """`guessing_odds` is as in Slips."""
    if supplied:
        norm, evidence, suspects = supplied, weigh(sheets, supplied), _nobody(sheets)
    else:
        norm, evidence, suspects = _learn(sheets)
    recentred, shifts = zip(*map(recentre, p_values(sheets, norm, evidence)), strict=True)
    final = [np.minimum(margin * own, 1) for margin, own in zip(_MARGINS, recentred, strict=True)]
    final[0] = np.maximum(final[0], guessing_odds)

    surplus = evidence.tally.ended_right - evidence.tally.right_exposure
    standout: list[Booleans] = []
    for level, unit in enumerate(sheets.members):
        shown = np.any(
            [np.bincount(unit, surplus * part) > 0 for part in (np.ones(len(unit), bool), *standout)], axis=0
        )
        final[level] = np.maximum(final[level], np.where(shown, 0, UNSHOWN_P))
        standout += [final[level][unit] <= limit for limit in _STANDOUT_P[level : level + 1]]
    return Screened(norm, evidence, final, list(shifts), suspects, standout)


def _learn(sheets: Sheets) -> tuple[Norm, Evidence, list[Booleans]]:
    """Start from nearly everyone, which errs towards a wide norm, and leave out the suspects until they settle."""
    erased_right, erased_wrong = (np.count_nonzero(sheets.cells == ERASED + end, axis=1) for end in (RIGHT, WRONG))
    found = [_above(erased_right - erased_wrong, _BLATANT_SHARE * sheets.cells.shape[1]), _nobody(sheets)[1]]
    for _ in range(_MOST_ROUNDS):
        suspects = found
        norm = fit_norm(sheets, ~suspects[0] & ~suspects[1][sheets.parents[0]])
        evidence = weigh(sheets, norm)
        of_sheets, of_classes, *_ = evidence.log_ratios
        # The suspect classes, like the suspect sheets, never make up more than half of the sheets.
        class_limit = max(_class_limit(of_classes), float(np.median(of_classes[sheets.parents[0]])))
        found = [_above(of_sheets, _SUSPECT_SHEET), of_classes > class_limit]
        if all((new != old).sum() <= _SETTLED_SHARE * new.sum() for new, old in zip(found, suspects, strict=True)):
            break
    return norm, evidence, suspects


def _class_limit(log_ratios: Floats) -> float:
    """The prior odds are those of the share of tampered classes that best explains all the ratios."""
    fits = [np.logaddexp(np.log1p(-share), np.log(share) + log_ratios).sum() for share in _PREVALENCES]
    return min(_SUSPECT_CLASS, np.log(_SUSPECT_ODDS) - logit(_PREVALENCES[np.argmax(fits)]))


def _above(values: Floats, limit: float) -> Booleans:
    """Never more than half of the sheets."""
    return values > max(limit, float(np.median(values)))


def _nobody(sheets: Sheets) -> list[Booleans]:
    return [np.zeros(count, bool) for count in sheets.counts[:2]]
