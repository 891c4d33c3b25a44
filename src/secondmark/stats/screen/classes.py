"""The likelihoods of one class after another, with and without tampering.

A class's rate of erasing and its lean are unknown, so each is a set of nodes. Under the norm a sheet's likelihood has
three factors: its number of erasures, which depends on the rate; how many of them end right, which depends on the lean;
and where they lie. With k changes, it is the likelihood of the sheet before them, summed over which k they were.
"""

import math
from typing import NamedTuple

import numpy as np

from secondmark.stats.arrays import Floats, Integers, compiled_strictly
from secondmark.stats.screen.habits import STEP
from secondmark.stats.screen.sheets import ERASED, RIGHT, Tally

RATE_REACH = 56
"""How many steps of LOG_MEANS a class's rate may lie from the norm's."""
_LOG_RATES = np.arange(-RATE_REACH, RATE_REACH + 1) * STEP
# Above the norm's rate the prior is nearly flat, so that erasing a lot is no evidence. Below, it falls, so that a few
# erasures cannot be read as tampering in a class that would otherwise have had next to none.
_RATE_LOG_PRIOR = -0.5 * (_LOG_RATES / np.where(_LOG_RATES > 0, 3, 0.5)) ** 2
_RATE_NODES = 7
# These keep products and ratios within the range of a float.
_RESCALE_AFTER, _LARGE, _HUGE = 16, 1e100, 1e150


class Answers(NamedTuple):
    cells: Integers
    profile: Integers
    wrong_odds: Floats
    """Profiles x items: the odds of a wrong answer, on any scale."""
    right_rates: Floats
    """Profiles x items: the honest rate of erasing where the answer ends right."""


class Honesty(NamedTuple):
    count_chances: Floats
    log_count_chances: Floats
    log_mean: Integers
    """Each sheet's column of those two, in a class with the norm's rate."""
    share: Floats
    lean_odds: Floats
    lean_prior: Floats
    student_lean_variance: float


class Tampering(NamedTuple):
    change_chances: Floats
    most_changes: Integers
    sheet_shares: Floats
    sheet_caps: Floats
    wholesale_from: Integers
    wholesale_odds: Floats


@compiled_strictly
def weigh_classes(
    starts: Integers, answers: Answers, counts: Tally, honesty: Honesty, tampering: Tampering
) -> tuple[Floats, Floats, Floats]:
    """Each sheet's likelihood ratio, and the log-likelihoods, classes x leans, without tampering and with it."""
    (ranges, changes), shares = tampering.change_chances.shape, tampering.sheet_shares.shape[1]
    classes, leans = len(starts) - 1, len(honesty.lean_odds)
    sheet_ratios, honest, tampered = np.zeros(starts[-1]), np.zeros((classes, leans)), np.zeros((classes, leans))
    # A node is a rate and a lean, and an alternative is a range of changes and a share of the sheets.
    by_changes, ratios = np.zeros((changes, leans)), np.zeros((ranges, _RATE_NODES * leans))
    products, log_scales = np.zeros((ranges * shares, _RATE_NODES * leans)), np.zeros((ranges * shares, leans))
    for unit in range(classes):
        first, last = starts[unit], starts[unit + 1]
        lowest, spacing, rate_weights = _rate_nodes(first, last, counts, honesty)
        _add_lean_fit(first, last, counts, honesty, honest[unit])
        posterior = _posterior(rate_weights, honest[unit], honesty.lean_prior)
        products.fill(1.0)
        for alternative in range(len(products)):
            log_scales[alternative].fill(
                (last - first) * math.log1p(-tampering.sheet_shares[unit, alternative % shares])
            )

        weighed = 0
        for sheet in range(first, last):
            most = tampering.most_changes[sheet]
            if not most:
                continue
            _undo_changes(sheet, most, answers, counts, honesty, by_changes)
            column = honesty.log_mean[sheet] + lowest
            for size in range(
                _sheet_ratios(sheet, by_changes, most, column, spacing, counts, honesty, tampering, ratios)
            ):
                ratio, mean, cap = ratios[size], 0.0, tampering.sheet_caps[unit]
                for node in range(len(ratio)):
                    mean += posterior[node] * ratio[node]
                sheet_ratios[sheet] += mean / ranges
                for which in range(shares):
                    product, share = products[size * shares + which], tampering.sheet_shares[unit, which]
                    odds = share / (1 - share)
                    for node in range(len(ratio)):
                        product[node] *= 1 + odds * min(ratio[node], cap)
            weighed += 1
            if weighed % _RESCALE_AFTER == 0:
                _rescale(products, log_scales)
        for lean in range(leans):
            tampered[unit, lean] = honest[unit, lean] + _log_mean_product(products, log_scales, rate_weights, lean)
    return sheet_ratios, honest, tampered


@compiled_strictly
def _rate_nodes(first: int, last: int, counts: Tally, honesty: Honesty) -> tuple[int, int, Floats]:
    """The lowest node and the nodes' spacing, in steps of LOG_MEANS from the norm's rate, and their posterior.

    Most lie below the class's own rate, where undoing changes leads. In a very large group they all coincide.
    """
    fit = np.zeros(len(_RATE_LOG_PRIOR))
    for sheet in range(first, last):
        row = honesty.log_count_chances[counts.erasures[sheet], honesty.log_mean[sheet] - RATE_REACH :]
        for node in range(len(fit)):
            fit[node] += row[node]
    mode = 1
    for node in range(len(fit)):
        fit[node] += _RATE_LOG_PRIOR[node]
    for node in range(1, len(fit) - 1):
        mode = node if fit[node] > fit[mode] else mode
    bend = max(2 * fit[mode] - fit[mode - 1] - fit[mode + 1], 1e-9)
    spacing = min(round(1.4 / math.sqrt(bend)), 12)
    lowest = min(max(mode - 4 * spacing, 0), len(fit) - 1 - (_RATE_NODES - 1) * spacing)
    weights = np.zeros(_RATE_NODES)
    for node in range(_RATE_NODES):
        weights[node] = math.exp(min(fit[lowest + node * spacing] - fit[mode], 0.0))
    return lowest - RATE_REACH, spacing, _normalised(weights)


@compiled_strictly
def _posterior(rate_weights: Floats, lean_fit: Floats, lean_prior: Floats) -> Floats:
    leans, best = len(lean_fit), -math.inf
    for fit in lean_fit:
        best = max(best, fit)
    weights = np.zeros(_RATE_NODES * leans)
    for lean in range(leans):
        weight = math.exp(lean_fit[lean] - best) * lean_prior[lean]
        for rate in range(_RATE_NODES):
            weights[rate * leans + lean] = rate_weights[rate] * weight
    return _normalised(weights)


@compiled_strictly
def _normalised(weights: Floats) -> Floats:
    total = 1e-300
    for weight in weights:
        total += weight
    for node in range(len(weights)):
        weights[node] /= total
    return weights


@compiled_strictly
def _urn(share: float, lean_odds: float, student_variance: float) -> tuple[float, float]:
    """A beta-binomial as Polya's urn: the chance of ending right, and how much each erasure adds to its own kind."""
    chance = share * lean_odds / (1 - share + share * lean_odds)
    return chance, student_variance * chance * (1 - chance)


@compiled_strictly
def _add_lean_fit(first: int, last: int, counts: Tally, honesty: Honesty, log_likelihood: Floats) -> None:
    for node, lean_odds in enumerate(honesty.lean_odds):
        likelihood = 1.0
        for sheet in range(first, last):
            right = counts.ended_right[sheet]
            chance, added = _urn(honesty.share[sheet], lean_odds, honesty.student_lean_variance)
            for drawn in range(counts.erasures[sheet]):
                own_kind = chance + drawn * added if drawn < right else 1 - chance + (drawn - right) * added
                likelihood *= own_kind / (1 + drawn * added)
                if likelihood < 1e-200:
                    log_likelihood[node] += math.log(likelihood)
                    likelihood = 1.0
        log_likelihood[node] += math.log(likelihood)


@compiled_strictly
def _undo_changes(sheet: int, most: int, answers: Answers, counts: Tally, honesty: Honesty, by_changes: Floats) -> None:
    """Fill `by_changes`, changes x leans, with the ratio's factors other than the count."""
    right, total, profile = counts.ended_right[sheet], counts.erasures[sheet], answers.profile[sheet]
    # Given the final answers, k right ones are the changed ones in proportion to the product of their odds of having
    # been wrong. Each sum runs over every k of them: all in the first, the erased in the second.
    usual_rate = counts.right_exposure[sheet] / counts.answers[sheet]
    any_k, erased_k = by_changes[:, 0], by_changes[:, 1]
    for k in range(most + 1):
        any_k[k] = erased_k[k] = k == 0
    for item in range(answers.cells.shape[1]):
        state, odds = answers.cells[sheet, item], answers.wrong_odds[profile, item]
        for k in range(most if state & RIGHT else 0, 0, -1):
            any_k[k] += any_k[k - 1] * odds
            if state & ERASED:
                erased_k[k] += erased_k[k - 1] * odds * usual_rate / answers.right_rates[profile, item]
    placing = 1.0
    for k in range(1, most + 1):
        placing *= counts.answers[sheet] / (total - k + 1)
        by_changes[k].fill(placing * (erased_k[k] / max(any_k[k], 1e-300)))
    for node, lean_odds in enumerate(honesty.lean_odds):
        chance, added = _urn(honesty.share[sheet], lean_odds, honesty.student_lean_variance)
        undrawn = 1.0
        for k in range(1, most + 1):
            undrawn *= (1 + (total - k) * added) / (chance + (right - k) * added)
            by_changes[k, node] = min(by_changes[k, node] * min(undrawn, _HUGE), _HUGE)


@compiled_strictly
def _sheet_ratios(
    sheet: int,
    by_changes: Floats,
    most: int,
    column: int,
    spacing: int,
    counts: Tally,
    honesty: Honesty,
    tampering: Tampering,
    ratios: Floats,
) -> int:
    """Fill `ratios`, ranges of changes x nodes. Returns how many of the ranges the sheet allows."""
    total, leans, size = counts.erasures[sheet], by_changes.shape[1], -1
    for k in range(1, most + 1):
        if size < 0 or not tampering.change_chances[size, k]:
            size += 1
            ratios[size].fill(0.0)
        prior = tampering.change_chances[size, k] * (
            tampering.wholesale_odds[sheet] if k >= tampering.wholesale_from[sheet] else 1
        )
        for rate in range(_RATE_NODES):
            at = column + rate * spacing
            fewer = prior * honesty.count_chances[total - k, at] / honesty.count_chances[total, at]
            for lean in range(leans):
                ratios[size, rate * leans + lean] += fewer * by_changes[k, lean]
    return size + 1


@compiled_strictly
def _rescale(products: Floats, log_scales: Floats) -> None:
    leans = log_scales.shape[1]
    for alternative in range(len(products)):
        for lean in range(leans):
            largest = 0.0
            for rate in range(_RATE_NODES):
                largest = max(largest, products[alternative, rate * leans + lean])
            if largest > _LARGE:
                log_scales[alternative, lean] += math.log(largest)
                for rate in range(_RATE_NODES):
                    products[alternative, rate * leans + lean] /= largest


@compiled_strictly
def _log_mean_product(products: Floats, log_scales: Floats, rate_weights: Floats, lean: int) -> float:
    """The mean over the alternatives and the rates."""
    leans, top, mean = log_scales.shape[1], -math.inf, 1e-300
    for alternative in range(len(products)):
        top = max(top, log_scales[alternative, lean])
    for alternative in range(len(products)):
        scale = math.exp(log_scales[alternative, lean] - top) / len(products)
        for rate in range(_RATE_NODES):
            mean += scale * rate_weights[rate] * products[alternative, rate * leans + lean]
    return top + math.log(mean)
