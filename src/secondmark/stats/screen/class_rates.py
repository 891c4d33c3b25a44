"""How much each class erases, as a multiple of the norm's rate. Arrays have one value a sheet."""

import numpy as np

from secondmark.stats.arrays import Floats, Integers

# The squared coefficient of variation of students' habits, roughly. It only sets how far a class's rate is shrunk.
_HABIT_VARIATION = 1.0


def fit_class_rate_sd(erasures: Integers, exposure: Floats, classes: Integers) -> float:
    """From the products of the counts of two sheets in one class, with every class weighed by its size."""
    sizes = np.bincount(classes)
    observed, expected = (
        ((np.bincount(classes, values) ** 2 - np.bincount(classes, np.square(values, dtype=float))) / sizes).sum()
        for values in (erasures, exposure * erasures.sum() / exposure.sum())
    )
    return float(np.sqrt(np.log(observed / expected))) if observed > expected > 0 else 0.0


def class_rates(erasures: Integers, exposure: Floats, classes: Integers, class_sd: float) -> Floats:
    """The rate of each sheet's class, shrunk towards the norm's."""
    observed, expected = (np.bincount(classes, part)[classes].astype(float) for part in (erasures, exposure))
    return _posterior(observed, expected, exposure, class_sd)[0]


def classmates_rates(erasures: Integers, exposure: Floats, classes: Integers, class_sd: float) -> tuple[Floats, Floats]:
    """The same from the sheet's classmates alone, and the variance of the log rate that they leave."""
    observed, expected = (np.maximum(np.bincount(classes, part)[classes] - part, 0) for part in (erasures, exposure))
    return _posterior(observed, expected, exposure, class_sd)


def _posterior(observed: Floats, expected: Floats, exposure: Floats, class_sd: float) -> tuple[Floats, Floats]:
    """With a gamma prior, and counts discounted for the students' habits."""
    prior, dispersion = 1 / max(np.expm1(class_sd**2), 1e-6), 1 + _HABIT_VARIATION * exposure.mean()
    shape = prior + observed / dispersion
    return shape / (prior + expected / dispersion), np.log1p(1 / shape)
