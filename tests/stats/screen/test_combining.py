import numpy as np
import pytest
from scipy.special import ndtr

from secondmark.stats.screen.combining import ByTest, combine, simes

UNITS, TESTS = 4_000, 12


def by_test(shared, shift=0.0, units=UNITS):
    """Each unit's tests have the correlation `shared`. The first 20 units are `shift` SDs higher on every test."""
    random = np.random.default_rng(0)
    z = np.sqrt(shared) * random.normal(size=(units, 1)) + np.sqrt(1 - shared) * random.normal(size=(units, TESTS))
    z[:20] += shift
    sheets, (unit, test) = np.repeat(random.integers(10, 200, units), TESTS), np.indices(z.shape).reshape(2, -1)
    return ByTest(unit, test, ndtr(-z.ravel()), sheets + np.sqrt(sheets) * z.ravel(), sheets, z.ravel())


@pytest.mark.parametrize("shared", [0, 0.3, 0.95])
def test_the_error_rate_holds_however_alike_the_tests_are(shared):
    combined = combine(by_test(shared), UNITS)
    assert 0.002 < np.mean(combined.summed_p <= 0.01) <= 0.012
    assert np.mean(combined.p_value <= 0.01) <= 0.012 and np.mean(combined.p_value <= 0.001) <= 0.002


def test_moderate_evidence_everywhere_is_not_lost():
    combined = combine(by_test(0.05, shift=1.7), UNITS)
    assert np.median(combined.p_value[:20]) < 2e-4 and np.median(combined.strongest_p[:20]) > 2e-3


def test_too_few_units_to_rank_leave_simes_alone():
    parts = by_test(0.0, units=40)
    combined = combine(parts, 40)
    assert np.isnan(combined.summed_p).all() and np.array_equal(combined.p_value, simes(parts.p_value, parts.unit, 40))
