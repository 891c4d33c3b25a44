"""How many erasures an honest sheet has: Poisson, with a mean that the student's habit of erasing multiplies."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import toeplitz
from scipy.optimize import minimize
from scipy.special import gammaln

from secondmark.stats.arrays import Floats, Integers

STEP = 1 / 16
LOG_MEANS = np.arange(-9, 10, STEP)
# Some students erase far more than any lognormal allows. Their log habit has this mean and SD.
HEAVY_CENTRE, HEAVY_SD = 1.0, 1.25
HEAVY_SHARES = (0.005, 0.05)
_SDS = (0.05, 2.0)


@dataclass(frozen=True)
class Habits:
    """The log habit is normal, except in a `heavy_share` of students."""

    centre: float
    sd: float
    heavy_share: float

    def count_chances(self, most_erasures: int) -> Floats:
        """The chance of each number of erasures (rows) at each of LOG_MEANS (columns)."""
        return self.mix(_poisson(most_erasures))

    def mix(self, poisson: Floats) -> Floats:
        def density(log_habit: Floats) -> Floats:
            ordinary = np.exp(-0.5 * ((log_habit - self.centre) / self.sd) ** 2) / self.sd
            heavy = np.exp(-0.5 * ((log_habit - HEAVY_CENTRE) / HEAVY_SD) ** 2) / HEAVY_SD
            return ((1 - self.heavy_share) * ordinary + self.heavy_share * heavy) * STEP / np.sqrt(2 * np.pi)

        steps = STEP * np.arange(len(LOG_MEANS))
        kernel = toeplitz(density(steps), density(-steps))
        return np.maximum(poisson @ (kernel / kernel.sum(axis=0)), 1e-100)

    def draw(self, random: np.random.Generator, students: int) -> Floats:
        heavy, normal = random.random(students) < self.heavy_share, random.standard_normal(students)
        return np.where(heavy, HEAVY_CENTRE + HEAVY_SD * normal, self.centre + self.sd * normal)


def nearest_log_mean(mean: Floats, margin: int = 0) -> Integers:
    steps = np.rint((np.log(mean) - LOG_MEANS[0]) / STEP).astype(np.int64)
    return np.clip(steps, margin, len(LOG_MEANS) - 1 - margin)


def fit_habits(erasures: Integers, exposure: Floats, exposure_variance: float) -> Habits:
    """Maximum likelihood. The variance of the errors in the log exposures is taken out of the habits'."""
    seen, row = np.unique(erasures, return_inverse=True)
    poisson = _poisson(int(seen[-1]))[seen]
    sheets = np.bincount(row * len(LOG_MEANS) + nearest_log_mean(exposure), minlength=poisson.size)

    def deviance(values: Floats) -> float:
        centre, variance, heavy_share = values
        chances = Habits(centre, np.sqrt(variance), heavy_share).mix(poisson)
        return -float(sheets @ np.log(chances).ravel()) / len(erasures)

    bounds = [(-3, 1), np.square(_SDS), HEAVY_SHARES]
    centre, variance, heavy_share = minimize(deviance, [-0.2, 0.4, 0.01], method="SLSQP", bounds=bounds, tol=1e-9).x
    own = max(variance - exposure_variance, _SDS[0] ** 2)
    return Habits(centre + (variance - own) / 2, np.sqrt(own), heavy_share)


def _poisson(most: int) -> Floats:
    count = np.arange(most + 1)[:, None]
    return np.exp(np.maximum(count * LOG_MEANS - np.exp(LOG_MEANS) - gammaln(count + 1), -200))
