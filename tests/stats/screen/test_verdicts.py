import numpy as np
import pytest
from scipy.special import ndtr

from secondmark.stats.funnel import funnel_limits
from secondmark.stats.screen.combining import simes
from secondmark.stats.screen.verdicts import judge, recentre


def test_q_values_by_hand():
    verdicts = judge(np.array([np.nan, 0.001, 0.5, 0.02]), 0.05)
    np.testing.assert_allclose(verdicts.q_value, [np.nan, 0.003, 0.5, 0.03])
    assert list(verdicts.flagged) == [False, True, False, True]


def test_simes_by_hand():
    p_values, parent = np.array([0.04, 0.3, 0.03, np.nan, 0.05, 0.9, 0.001]), np.array([0, 1, 0, 2, 0, 3, 3])
    np.testing.assert_allclose(simes(p_values, parent, 4), [0.05, 0.3, np.nan, 0.002])


@pytest.mark.parametrize(("centre", "shift"), [(0.6, 0.6), (0, 0), (-0.5, 0)])
def test_recentring_undoes_a_narrow_norm_and_ignores_clear_cases(centre, shift):
    z = np.append(np.random.default_rng(1).normal(centre, size=50_000), np.full(5_000, 6.0))
    p_values, found = recentre(ndtr(-z))
    assert found == pytest.approx(shift, abs=0.04)
    assert np.mean(p_values[:50_000] <= 0.01) < 0.012 and (p_values[50_000:] < 1e-6).all()


def test_funnel_limits_follow_the_units_variances():
    erasures = np.array([10.0, 100, 1000])
    sizes, limits = funnel_limits(erasures, np.sqrt(0.2 * erasures + 0.01 * erasures**2), [0.025])
    np.testing.assert_allclose(limits[:, 0], 1.96 * np.sqrt(0.2 / sizes + 0.01), rtol=1e-3)
