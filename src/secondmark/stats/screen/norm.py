"""What honest erasing looks like on one test, learnt from the sheets that are trusted."""

from dataclasses import astuple, dataclass

import numpy as np
from scipy.special import expit, logit

from secondmark.stats.arrays import Booleans, Floats, Integers, compiled
from secondmark.stats.screen.class_rates import classmates_rates, fit_class_rate_sd
from secondmark.stats.screen.habits import Habits, fit_habits
from secondmark.stats.screen.leans import fit_lean_sds
from secondmark.stats.screen.sheets import ERASED, IGNORED, LEVELS, RIGHT, WRONG, Sheets, Tally, tally

RATE_TERMS = ("constant", "log_chance_right", "log_chance_wrong", "expected_score", "expected_score_squared")
PARAMETERS = {
    **{f"{end}_rate_{term}": (-50.0, 50.0) for end in ("wrong", "right") for term in RATE_TERMS},
    "heavy_lean": (-10.0, 10.0),
    "habit_centre": (-5.0, 5.0),
    "habit_sd": (0.04, 5.0),
    "heavy_share": (0.001, 0.5),
    "class_rate_sd": (0.0, 5.0),
    **{f"{level}_lean_sd": (0.0, 5.0) for level in LEVELS},
}
"""A norm's numbers by name, each with the range in which it makes sense."""
# The slopes of the log rates have a normal prior with this SD, which keeps them finite on a very small test.
_SLOPE_SD = 3.0
# Tampered sheets are heavily erased too, and without a bound they could pass their lean off as the norm.
_MOST_HEAVY_LEAN = 2.0


@dataclass(frozen=True)
class Norm:
    """Nothing here belongs to a particular item or ability scale, so a norm can serve another administration."""

    log_rates: Floats
    """RATE_TERMS x 2: the coefficients of the log rate of erasing, in cells that end wrong and that end right."""
    heavy_lean: float
    """How much further a wholly erased sheet leans towards right answers than an ordinary one."""
    habits: Habits
    class_rate_sd: float
    lean_sds: Floats
    """For each level, the SD of the lean that the erasures of one unit share. NaN where the units were too few."""

    @classmethod
    def from_parameters(cls, values: Floats) -> "Norm":
        log_rates, (heavy_lean, *habits, class_rate_sd), lean_sds = np.split(
            values, [2 * len(RATE_TERMS), -len(LEVELS)]
        )
        return cls(log_rates.reshape(2, -1).T, heavy_lean, Habits(*habits), class_rate_sd, lean_sds)

    @property
    def parameters(self) -> Floats:
        """In the order of PARAMETERS."""
        habits = astuple(self.habits)
        return np.array([*self.log_rates.T.ravel(), self.heavy_lean, *habits, self.class_rate_sd, *self.lean_sds])

    def rates(self, chances: Floats) -> Floats:
        return np.exp(_terms(chances) @ self.log_rates)

    def shares(self, counts: Tally) -> Floats:
        """For each sheet, the share of its erasures that is expected to end right."""
        return expit(logit(counts.right_share) + self.heavy_lean * counts.heaviness(counts.erasures))


def fit_norm(sheets: Sheets, trusted: Booleans) -> Norm:
    states, terms = _count_states(sheets.cells, sheets.profile, trusted, len(sheets.chances)), _terms(sheets.chances)
    log_rates = np.column_stack(
        [_fit_log_rate(terms, states[..., ERASED + end], states[..., end]) for end in (WRONG, RIGHT)]
    )
    counts = tally(sheets, np.exp(terms @ log_rates))
    erasures, ended_right = counts.erasures * trusted, counts.ended_right * trusted

    lean, heavy_lean, share = _fit_lean(ended_right, erasures, counts)
    log_rates[0] += lean * (np.array([WRONG, RIGHT]) - ended_right.sum() / max(erasures.sum(), 1))
    # A share rests partly on the sheet's own erasures, which widens the residuals by this much.
    residual = (ended_right - erasures * share) * np.sqrt(1 - 1 / np.maximum(counts.answers, 2))
    exposure, classes = counts.exposure * trusted, sheets.parents[0]
    class_rate_sd = fit_class_rate_sd(erasures, exposure, classes)
    rate, doubt = (values[trusted] for values in classmates_rates(erasures, exposure, classes, class_rate_sd))
    return Norm(
        log_rates,
        heavy_lean,
        fit_habits(erasures[trusted], exposure[trusted] * rate, float(np.average(doubt, weights=rate))),
        class_rate_sd,
        fit_lean_sds(residual, erasures, share, sheets.parents),
    )


def _terms(chances: Floats) -> Floats:
    expected_score = np.broadcast_to(np.nanmean(chances, axis=1, keepdims=True) - 0.5, chances.shape)
    right = np.nan_to_num(chances, nan=0.5)
    terms = np.ones(right.shape), np.log(2 * right), np.log(2 - 2 * right), expected_score, expected_score**2
    return np.stack(terms, axis=-1)


def _fit_log_rate(terms: Floats, erased: Floats, kept: Floats) -> Floats:
    """Poisson regression by Newton's method."""
    exposure = kept + erased / 2
    seen = exposure > 0
    terms, erased, exposure = terms[seen], erased[seen], exposure[seen]
    start = np.eye(len(RATE_TERMS))[0] * np.log((erased.sum() + 0.5) / (exposure.sum() + 1))
    coefficients, pull = start.copy(), _SLOPE_SD**-2
    for _ in range(50):
        expected = exposure * np.exp(terms @ coefficients)
        information = (terms.T * expected) @ terms + pull * np.eye(len(start))
        step = np.linalg.solve(information, terms.T @ (erased - expected) - pull * (coefficients - start))
        coefficients += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            break
    return coefficients


def _fit_lean(ended_right: Integers, erasures: Integers, counts: Tally) -> tuple[float, float, Floats]:
    """Logistic regression of the sheets' shares on their heaviness: its two coefficients and its fit."""
    terms = np.stack([np.ones(len(erasures)), counts.heaviness(counts.erasures)])
    log_odds, coefficients = logit(counts.right_share), np.zeros(2)
    for _ in range(3):
        share = expit(log_odds + coefficients @ terms)
        information = (terms * (erasures * share * (1 - share))) @ terms.T + np.eye(2)
        score = terms @ (ended_right - erasures * share) - coefficients
        slope = np.clip(coefficients[1] + np.linalg.solve(information, score)[1], -_MOST_HEAVY_LEAN, _MOST_HEAVY_LEAN)
        step = (score[0] - information[0, 1] * (slope - coefficients[1])) / information[0, 0]
        coefficients = np.array([coefficients[0] + np.clip(step, -1, 1), slope])
    return coefficients[0], coefficients[1], expit(log_odds + coefficients @ terms)


@compiled
def _count_states(cells: Integers, profile: Integers, trusted: Booleans, profiles: int) -> Floats:
    counts = np.zeros((profiles, cells.shape[1], IGNORED + 1))
    for sheet in np.flatnonzero(trusted):
        own = counts[profile[sheet]]
        for item in range(cells.shape[1]):
            own[item, cells[sheet, item]] += 1
    return counts
