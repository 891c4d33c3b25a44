"""What honest erasing looks like on one test, learnt from the administration itself.

An erased answer ends right with a chance that is logistic in the item model's log-odds and in ability. Erasures of
the same student, class, school or district are correlated. docs/methods.md gives the reasoning.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import expit, logit, rel_entr, stdtr

from secondmark.stats.arrays import Booleans, Floats, Integers, group_sums, ratio

FEWEST_ERASURES, FEWEST_UNITS = 200, 10
# Units this extreme do not shape the norm, unless they are more than this share of their level.
_SUSPECT_P, _MOST_SUSPECT = 0.001, 0.2
_MOST_ROUNDS = 12
# Without a floor, one sheet with nearly every answer erased would drown the evidence of its whole school.
_LEAST_UNERASED_SHARE = 0.1
_CHANCE_RANGE = (0.01, 0.99)


@dataclass(frozen=True)
class Erasures:
    """One value an erased cell. `units` gives its student, class, school and district, each -1 if it has none."""

    chance: Floats
    theta: Floats
    unerased_share: Floats
    """The share of the student's answers on which the ability rests."""
    ended_right: Booleans
    units: Sequence[Integers]


@dataclass(frozen=True)
class Tally:
    """Each unit's erasures beside the norm. `variance` is all of it; `chance_variance` the binomial part."""

    erasures: Floats
    ended_right: Floats
    expected: Floats
    chance_variance: Floats
    variance: Floats
    degrees_of_freedom: Floats

    @classmethod
    def empty(cls, units: int) -> "Tally":
        return cls(*np.zeros((len(fields(cls)), units)))

    def place(self, units: Integers, part: "Tally") -> None:
        """Fill in these units from a tally of them alone."""
        for field in fields(self):
            getattr(self, field.name)[units] = getattr(part, field.name)

    def p_values(self) -> Floats:
        """Upper tail of the continuity-corrected binomial deviance residual, scaled by dispersion, in Student's t."""
        right = np.maximum(self.ended_right - 0.5, 0)
        deviance = 2 * (rel_entr(right, self.expected) + rel_entr(self.erasures - right, self.erasures - self.expected))

        def binomial_variance(mean: Floats) -> Floats:
            return ratio(mean * (self.erasures - mean), self.erasures)

        at_norm, halfway = binomial_variance(self.expected), binomial_variance((right + self.expected) / 2)
        # Units vary in log-odds, and a step in log-odds moves the count further as the share nears a half.
        beyond_chance = (self.variance - self.chance_variance) * np.maximum(ratio(halfway, at_norm), 1)
        # Very unequal chances shrink the variance but skew the count, so little credit is taken for them.
        dispersion = np.maximum(ratio(self.chance_variance + beyond_chance, at_norm), 0.5)
        residual = np.sign(right - self.expected) * np.sqrt(np.maximum(deviance, 0) / dispersion)
        tail = stdtr(self.degrees_of_freedom, -residual)
        return np.where(self.erasures > 0, np.where(self.ended_right > 0, tail, 1.0), np.nan)


@dataclass(frozen=True)
class Level:
    """The norm for one kind of unit. `tally` is None where the units are too few to show how they vary."""

    tally: Tally | None
    units: int
    suspects: int
    log_odds_sd: float


def fit_norm(erasures: Erasures, unit_counts: Sequence[int]) -> list[Level]:
    """Fit the norm, leave out the units that stand far above it, and repeat until the same units are left out.

    The first round allows no variation between groups. That errs towards leaving honest units out, and they come
    back in later rounds; starting from everyone would let several tampered units hide each other.
    """
    if len(erasures.chance) < FEWEST_ERASURES:
        return [Level(None, len(np.unique(unit[unit >= 0])), 0, np.nan) for unit in erasures.units]
    log_odds = logit(np.clip(erasures.chance, *_CHANCE_RANGE))
    design = np.column_stack([np.ones(len(log_odds)), log_odds, erasures.theta])
    trusted, coefficients = np.ones(len(log_odds), bool), np.array([0.0, 1.0, 0.0])
    for round_ in range(_MOST_ROUNDS):
        coefficients = _logistic_regression(design[trusted], erasures.ended_right[trusted], coefficients)
        chance = np.clip(expit(design @ coefficients), *_CHANCE_RANGE)
        levels, suspect = _fit_levels(erasures, unit_counts, chance, trusted, groups_vary=round_ > 0)
        if round_ and np.array_equal(~suspect, trusted):
            break
        trusted = ~suspect
    return levels


def _logistic_regression(design: Floats, outcome: Booleans, start: Floats) -> Floats:
    """Newton's method. A slight pull towards the item model keeps a constant covariate or outcome finite."""
    coefficients, anchor, pull = start, np.array([0.0, 1.0, 0.0]), 0.25
    for _ in range(50):
        chance = expit(design @ coefficients)
        information = (design.T * (chance * (1 - chance))) @ design + pull * np.eye(len(start))
        step = np.linalg.solve(information, design.T @ (outcome - chance) - pull * (coefficients - anchor))
        coefficients = coefficients + step / max(1.0, 2 * np.abs(step).max())
        if np.abs(step).max() < 1e-5:
            break
    return coefficients


@dataclass(frozen=True)
class _Sums:
    """Per unit: observed less expected, the binomial variance, and the variance with the correlations so far."""

    residual: Floats
    weight: Floats
    variance: Floats

    def rolled_up(self, parent: Integers, count: int) -> tuple["_Sums", Floats]:
        """The parents' sums, and the total of weight x weight over pairs of different children."""
        total = _Sums(*(group_sums(parent, part, count) for part in (self.residual, self.weight, self.variance)))
        return total, np.maximum(total.weight**2 - np.bincount(parent, self.weight**2, count), 0)

    def widened(self, extra: Floats) -> "_Sums":
        return _Sums(self.residual, self.weight, self.variance + extra)


def _fit_levels(
    erasures: Erasures, unit_counts: Sequence[int], chance: Floats, trusted: Booleans, groups_vary: bool
) -> tuple[list[Level], Booleans]:
    """Work up from students to districts. Also returns which erasures belong to a suspect unit."""
    residual, weight = erasures.ended_right - chance, chance * (1 - chance)
    everyone, honest = _Sums(residual, weight, weight), _Sums(residual * trusted, weight * trusted, weight * trusted)
    child: Integers = np.arange(len(chance))
    levels, suspect = [], np.zeros(len(chance), bool)
    for depth, (unit, count) in enumerate(zip(erasures.units, unit_counts, strict=True)):
        # A child that has no unit at this level passes up alone, numbered after the real units.
        parent = np.full(len(everyone.weight), -1)
        parent[child] = unit
        orphans = np.flatnonzero((parent < 0) & (everyone.weight > 0))
        parent[parent < 0] = count
        parent[orphans] += 1 + np.arange(len(orphans))
        everyone, pairs = everyone.rolled_up(parent, count + 1 + len(orphans))
        honest, honest_pairs = honest.rolled_up(parent, count + 1 + len(orphans))
        child = parent[child]
        if not depth:
            # The more of a sheet is erased, the fewer and the less typical are the answers left to judge ability by.
            doubt = np.ones(len(pairs))
            doubt[child] = np.maximum(erasures.unerased_share, _LEAST_UNERASED_SHARE) ** -2.0
            pairs, honest_pairs = pairs * doubt, honest_pairs * doubt

        covariance, error = _covariance(honest, honest_pairs) if groups_vary or not depth else (0.0, 0.0)
        everyone, honest = everyone.widened(covariance * pairs), honest.widened(covariance * honest_pairs)
        present = int(np.count_nonzero(everyone.weight[:count]))
        if present < FEWEST_UNITS:
            levels.append(Level(None, present, 0, np.nan))
            continue
        centre_variance = honest.variance.sum() / max(honest.weight.sum(), 1.0) ** 2
        variance = (everyone.variance + centre_variance * everyone.weight**2)[:count]
        tally = Tally(
            erasures=group_sums(unit, np.ones(len(unit)), count),
            ended_right=group_sums(unit, erasures.ended_right, count),
            expected=group_sums(unit, chance, count),
            chance_variance=everyone.weight[:count],
            variance=variance,
            # Satterthwaite's rule: the less sure the variance, the heavier the tail.
            degrees_of_freedom=np.clip(2 * (variance / np.maximum(error * pairs[:count], 1e-12)) ** 2, 1, 1e6),
        )
        outlying = _outlying(tally.p_values(), int(_MOST_SUSPECT * present))
        suspect |= np.isin(unit, outlying)
        levels.append(Level(tally, present, len(outlying), float(np.sqrt(covariance))))
    return levels, suspect


def _covariance(sums: _Sums, pairs: Floats) -> tuple[float, float]:
    """The covariance, in log-odds, of two children of one unit, and its standard error. Weighted least squares."""
    informative = pairs > 1e-9
    if informative.sum() < 2:
        return 0.0, 1.0
    base, pairs = sums.variance[informative], pairs[informative]
    # Fitting the centre used up one unit's worth of spread.
    excess = sums.residual[informative] ** 2 / (1 - 1 / max(int(np.count_nonzero(sums.weight)), 2)) - base
    covariance = 0.0
    for _ in range(8):
        weights = pairs / (base + covariance * pairs) ** 2
        covariance = max(weights @ excess / (weights @ pairs), 0.0)
    return covariance, float(np.sqrt(2 / (weights @ pairs)))


def _outlying(p_values: Floats, most: int) -> Integers:
    extreme = np.flatnonzero(p_values < _SUSPECT_P)
    return extreme[np.argsort(p_values[extreme], kind="stable")[:most]]
