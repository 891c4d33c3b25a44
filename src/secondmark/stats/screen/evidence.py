"""Likelihood ratios: how much likelier each unit's answers and erasures are with tampering than under the norm."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.screen.classes import RATE_REACH, Answers, Honesty, Tampering, weigh_classes
from secondmark.stats.screen.habits import nearest_log_mean
from secondmark.stats.screen.leans import lean_chances, lean_nodes, own_sds
from secondmark.stats.screen.norm import Norm
from secondmark.stats.screen.sheets import RIGHT, Sheets, Tally, tally
from secondmark.stats.screen.tampering import (
    CHANGE_CHANCES,
    CLASS_SHARES,
    most_changes,
    sheet_caps,
    sheet_shares,
    wholesale_from,
    wholesale_odds,
)

_LEAST_RATIO = 1e-30
# What is left of a ratio after a subtraction is rounding error below this share of it.
_LEAST_PART_LEFT = 1e-6


@dataclass(frozen=True)
class Evidence:
    tally: Tally
    log_ratios: list[Floats]
    """For each level, every unit's log likelihood ratio."""


def weigh(sheets: Sheets, norm: Norm) -> Evidence:
    rates, leans, own = norm.rates(sheets.chances), lean_nodes(norm.lean_sds), own_sds(norm.lean_sds)
    priors = [lean_chances(leans, np.zeros(1), sd) for sd in np.nan_to_num(norm.lean_sds)]
    counts, sizes = tally(sheets, rates), np.bincount(sheets.parents[0])
    count_chances = norm.habits.count_chances(int(counts.erasures.max()))
    # Scaled so that sums of their products stay within the range of a float, however long the test.
    wrong_odds = (1 / sheets.chances - 1) * (30 / np.nansum(1 - sheets.chances, axis=1, keepdims=True))
    shares_of_sheets = sheet_shares(sizes)
    sheet_ratios, honest, tampered = weigh_classes(
        np.append(0, sizes.cumsum()),
        Answers(sheets.cells, sheets.profile, wrong_odds, rates[:, :, RIGHT].copy()),
        counts,
        Honesty(
            count_chances,
            np.log(count_chances),
            nearest_log_mean(counts.exposure, RATE_REACH),
            norm.shares(counts),
            np.exp(leans),
            priors[1][0],
            float(own[0] ** 2),
        ),
        Tampering(
            CHANGE_CHANCES,
            most_changes(counts),
            shares_of_sheets,
            sheet_caps(sizes),
            wholesale_from(counts),
            wholesale_odds(counts, sheets.parents[0]),
        ),
    )
    by_lean = (tampered - honest).T
    tampered = honest + _given_any_reached(by_lean, shares_of_sheets, sizes).T
    log_ratios = [np.log(np.clip(sheet_ratios, _LEAST_RATIO, 1e300)), _log_ratio(honest, tampered[None], priors[1])]

    # From here on `tampered` has a first axis: the share of the classes that tampering reached.
    shares = CLASS_SHARES[:, None, None]
    tampered = np.logaddexp(np.log1p(-shares) + honest, np.log(shares) + tampered)
    classes: Integers = np.ones(len(sizes), int)
    for level, parent in enumerate(sheets.parents[1:], 2):
        about_parent, starts = lean_chances(leans, leans, own[level - 1]), np.unique(parent, return_index=True)[1]
        honest, tampered = (
            np.add.reduceat(_average(part, about_parent), starts, axis=-2) for part in (honest, tampered)
        )
        classes = np.add.reduceat(classes, starts)
        log_ratios.append(_given_any_reached(_log_ratio(honest, tampered, priors[level]), CLASS_SHARES, classes))
    return Evidence(counts, log_ratios)


def _given_any_reached(log_ratios: Floats, shares: Floats, members: Integers) -> Floats:
    """The log ratios of tampering that reached at least one of a unit's members, which are its sheets or its classes.

    `log_ratios`, whose last axis is the units, allow that it reached each member with one of `shares` as its chance,
    and so perhaps none. That is no tampering, and gives every unit a least ratio that tells only its size:

        none = mean over the shares of (1 - share) ^ members
        ratio given any = (ratio - none) / (1 - none)
    """
    log_none = logsumexp(np.log1p(-shares) * members[:, None], axis=1) - np.log(shares.shape[-1])
    part_left = np.maximum(-np.expm1(np.minimum(log_none - log_ratios, 0)), _LEAST_PART_LEFT)
    return log_ratios + np.log(part_left) - np.log(-np.expm1(log_none))


def _log_ratio(honest: Floats, tampered: Floats, prior: Floats) -> Floats:
    """From log-likelihoods by unit and lean. `tampered` has a first axis of alternatives that are equally likely."""
    return (logsumexp(_average(tampered, prior), axis=0) - np.log(len(tampered)) - _average(honest, prior))[:, 0]


def _average(log_likelihoods: Floats, chances: Floats) -> Floats:
    """Average the likelihoods over the last axis, with each row of `chances` in turn."""
    top = log_likelihoods.max(axis=-1, keepdims=True)
    return top + np.log(np.maximum(np.exp(log_likelihoods - top) @ chances.T, 1e-300))
