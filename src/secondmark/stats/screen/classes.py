"""The likelihoods of one class after another, with and without tampering.

A class's rate of erasing and its lean are unknown, so each is a set of nodes. Under the norm a sheet's likelihood has
three factors: its number of erasures, which depends on the rate; how many of them end right, which depends on the lean;
and where they lie. With k changes, it is the likelihood of the sheet before them, summed over which k they were.
"""

import math
from typing import NamedTuple

import numpy as np

from secondmark.stats.arrays import Floats, Integers, compiled
from secondmark.stats.screen.habits import STEP
from secondmark.stats.screen.sheets import ERASED, RIGHT, Tally

RATE_REACH = 56
"""How many steps of LOG_MEANS a class's rate may lie from the norm's."""
# The prior is nearly flat, so that erasing a lot is no evidence.
_RATE_LOG_PRIOR = -0.5 * (np.arange(-RATE_REACH, RATE_REACH + 1) * STEP / 3) ** 2
_RATE_NODES = 7
_RESCALE_AFTER, _HUGE = 16, 1e150


class Answers(NamedTuple):
    cells: Integers
    profile: Integers
    wrong_odds: Floats
    """Profiles x items: the odds of a wrong answer."""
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
    sheet_shares: Floats
    sheet_caps: Floats
    wholesale_from: Integers
    wholesale_odds: float


@compiled
def weigh_classes(
    starts: Integers, answers: Answers, counts: Tally, honesty: Honesty, tampering: Tampering
) -> tuple[Floats, Floats, Floats]:
    """Each sheet's likelihood ratio, and the log-likelihoods, classes x leans, without tampering and with it."""
    change_chances = tampering.change_chances
    classes, leans, ranges = len(starts) - 1, len(honesty.lean_odds), len(change_chances)
    sheet_ratios, honest, tampered = np.zeros(starts[-1]), np.zeros((classes, leans)), np.zeros((classes, leans))
    by_changes, ratios = np.zeros((change_chances.shape[1], leans)), np.zeros((ranges, _RATE_NODES * leans))
    products = np.zeros((ranges, tampering.sheet_shares.shape[1], _RATE_NODES * leans))
    for unit in range(classes):
        first, last = starts[unit], starts[unit + 1]
        sheet_shares, cap = tampering.sheet_shares[unit], tampering.sheet_caps[unit]
        offsets, rate_weights = _rate_nodes(first, last, counts, honesty)
        _add_lean_fit(first, last, counts, honesty, honest[unit])
        lean_weights = np.exp(honest[unit] - honest[unit].max()) * honesty.lean_prior
        posterior = np.outer(rate_weights, lean_weights / lean_weights.sum()).ravel()

        products[:], log_scales, weighed = 1.0, np.zeros(products.shape[:2]), 0
        for sheet in range(first, last):
            if not counts.ended_right[sheet]:
                continue
            most = _undo_changes(sheet, answers, counts, honesty, by_changes)
            by_changes[tampering.wholesale_from[sheet] : most + 1] *= tampering.wholesale_odds
            possible = _sheet_ratios(sheet, by_changes[: most + 1], offsets, counts, honesty, change_chances, ratios)
            for size in range(possible):
                ratio, mean = ratios[size], 0.0
                for node in range(len(ratio)):
                    mean += posterior[node] * ratio[node]
                sheet_ratios[sheet] += mean / ranges
                for which, share in enumerate(sheet_shares):
                    product, odds = products[size, which], share / (1 - share)
                    for node in range(len(ratio)):
                        product[node] *= 1 + odds * min(ratio[node], cap)
            weighed += 1
            if weighed % _RESCALE_AFTER == 0:
                _rescale(products, log_scales)
        for which, share in enumerate(sheet_shares):
            log_scales[:, which] += (last - first) * math.log1p(-share)
        tampered[unit] = honest[unit] + _log_mean_product(products, log_scales, rate_weights)
    return sheet_ratios, honest, tampered


@compiled
def _rate_nodes(first: int, last: int, counts: Tally, honesty: Honesty) -> tuple[Integers, Floats]:
    """Offsets in LOG_MEANS about the class's rate, and their posterior. Most lie lower, where undoing changes leads."""
    fit = _RATE_LOG_PRIOR.copy()
    for sheet in range(first, last):
        row = honesty.log_count_chances[counts.erasures[sheet], honesty.log_mean[sheet] - RATE_REACH :]
        for node in range(len(fit)):
            fit[node] += row[node]
    mode = min(max(fit.argmax(), 1), len(fit) - 2)
    bend = max(2 * fit[mode] - fit[mode - 1] - fit[mode + 1], 1e-9)
    spacing = min(max(round(1.4 / math.sqrt(bend)), 1), 12)
    lowest = min(max(mode - 4 * spacing, 0), len(fit) - 1 - (_RATE_NODES - 1) * spacing)
    nodes = lowest + spacing * np.arange(_RATE_NODES)
    weights = np.exp(fit[nodes] - fit[nodes].max())
    return nodes - RATE_REACH, weights / weights.sum()


@compiled
def _urn(share: float, lean_odds: float, student_variance: float) -> tuple[float, float]:
    """A beta-binomial as Polya's urn: the chance of ending right, and how much each erasure adds to its own kind."""
    chance = share * lean_odds / (1 - share + share * lean_odds)
    return chance, student_variance * chance * (1 - chance)


@compiled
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


@compiled
def _undo_changes(sheet: int, answers: Answers, counts: Tally, honesty: Honesty, by_changes: Floats) -> int:
    """Fill `by_changes`, changes x leans, with the ratio's factors other than the count. Returns the most changes."""
    right, total, profile = counts.ended_right[sheet], counts.erasures[sheet], answers.profile[sheet]
    most = min(right, len(by_changes) - 1)
    # Given the final answers, k right ones are the changed ones in proportion to the product of their odds of having
    # been wrong. Each sum runs over every k of them: all in the first, the erased in the second.
    usual_rate = counts.right_exposure[sheet] / counts.answers[sheet]
    any_k, erased_k = by_changes[:, 0], by_changes[:, 1]
    by_changes[0], by_changes[1 : most + 1] = 1.0, 0.0
    for item in range(answers.cells.shape[1]):
        state, odds = answers.cells[sheet, item], answers.wrong_odds[profile, item]
        for k in range(most if state & RIGHT else 0, 0, -1):
            any_k[k] += any_k[k - 1] * odds
            if state & ERASED:
                erased_k[k] += erased_k[k - 1] * odds * usual_rate / answers.right_rates[profile, item]
    placing = 1.0
    for k in range(1, most + 1):
        placing *= counts.answers[sheet] / (total - k + 1)
        by_changes[k] = placing * (erased_k[k] / any_k[k])
    for node, lean_odds in enumerate(honesty.lean_odds):
        chance, added = _urn(honesty.share[sheet], lean_odds, honesty.student_lean_variance)
        undrawn = 1.0
        for k in range(1, most + 1):
            undrawn *= (1 + (total - k) * added) / (chance + (right - k) * added)
            by_changes[k, node] = min(by_changes[k, node] * min(undrawn, _HUGE), _HUGE)
    return int(most)


@compiled
def _sheet_ratios(
    sheet: int, by_changes: Floats, offsets: Integers, counts: Tally, honesty: Honesty, chances: Floats, ratios: Floats
) -> int:
    """Fill `ratios`, ranges of changes x (rates x leans). Returns how many of the ranges the sheet allows."""
    total, leans, size = counts.erasures[sheet], by_changes.shape[1], 0
    ratios[0] = 0.0
    for k in range(1, len(by_changes)):
        if not chances[size, k]:
            size += 1
            ratios[size] = 0.0
        for rate, offset in enumerate(offsets):
            column = honesty.log_mean[sheet] + offset
            fewer = chances[size, k] * honesty.count_chances[total - k, column] / honesty.count_chances[total, column]
            for lean in range(leans):
                ratios[size, rate * leans + lean] += fewer * by_changes[k, lean]
    return size + 1


@compiled
def _rescale(products: Floats, log_scales: Floats) -> None:
    for alternative in np.ndindex(log_scales.shape):
        largest = products[alternative].max()
        products[alternative] /= largest
        log_scales[alternative] += math.log(largest)


@compiled
def _log_mean_product(products: Floats, log_scales: Floats, rate_weights: Floats) -> Floats:
    """For each lean, the mean over the alternatives and the rates."""
    leans, top = products.shape[2] // len(rate_weights), log_scales.max()
    mean = np.full(leans, 1e-300)
    for alternative in np.ndindex(log_scales.shape):
        product, scale = products[alternative], math.exp(log_scales[alternative] - top) / log_scales.size
        for rate, weight in enumerate(rate_weights):
            for lean in range(leans):
                mean[lean] += scale * weight * product[rate * leans + lean]
    return top + np.log(mean)
