import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import binom

from secondmark.stats.norm import Erasures, Tally, fit_norm
from secondmark.stats.screen import funnel_limits, judge, pool


def erasures_of(seed, schools=200, lean=0.0, class_sd=0.0, school_sd=0.0, tampered=0, chance_matters=1.0):
    """Four classes of 20 students a school, and about two erasures a student. The first schools are tampered with."""
    random = np.random.default_rng(seed)
    student = np.repeat(np.arange(schools * 80), random.poisson(2, schools * 80))
    units = [student, student // 20, student // 80]
    theta = (random.normal(0, 0.8, schools * 80) + np.repeat(random.normal(0, 0.6, schools), 80))[student]
    chance = expit(theta + random.normal(0, 0.7, len(student)))
    shift = lean + random.normal(0, class_sd, schools * 4)[units[1]] + random.normal(0, school_sd, schools)[units[2]]
    ended_right = random.random(len(student)) < expit(
        chance_matters * logit(chance) + shift + 2.5 * (units[2] < tampered)
    )
    return Erasures(chance, theta, np.ones(len(theta)), ended_right, units), [schools * 80, schools * 4, schools]


@pytest.mark.parametrize(
    "world",
    [
        {},
        {"lean": 0.8},
        {"lean": -1.0},
        {"lean": 0.5, "class_sd": 0.3, "school_sd": 0.3},
        {"lean": 0.4, "chance_matters": 0},
    ],
    ids=str,
)
def test_honest_units_keep_the_stated_rate(world):
    runs = [fit_norm(*erasures_of(seed, **world)) for seed in range(8)]
    for level in range(3):
        verdicts = [judge(run[level].tally, 0.05) for run in runs]
        p_values = np.concatenate([verdict.p_value for verdict in verdicts])
        assert np.mean(p_values <= 0.01) < 0.015
        assert sum(verdict.flagged.sum() for verdict in verdicts) <= 2
        assert level == 0 or np.mean(p_values <= 0.1) > 0.05, "a screen that never fires would pass the rest"


def test_variation_between_schools_is_measured():
    levels = fit_norm(*erasures_of(1, schools=600, class_sd=0.4, school_sd=0.3))
    assert [level.log_odds_sd for level in levels] == pytest.approx([0.5, 0.5, 0.3], abs=0.08)


def test_many_tampered_schools_do_not_hide_each_other():
    flagged = judge(fit_norm(*erasures_of(1, schools=40, lean=0.3, school_sd=0.15, tampered=6))[2].tally, 0.05).flagged
    assert list(np.flatnonzero(flagged)) == list(range(6))


def test_too_few_units_or_erasures_give_no_tally():
    assert [level.tally is None for level in fit_norm(*erasures_of(1, schools=9))] == [False, False, True]
    assert [level.tally is None for level in fit_norm(*erasures_of(1, schools=1))] == [True, True, True]


def test_students_without_a_class_still_count_in_their_school():
    erasures, counts = erasures_of(1, schools=20)
    erasures.units[1][:] = np.where(erasures.units[0] % 2, -1, erasures.units[0] // 20)
    _, classes, schools = fit_norm(erasures, counts)
    assert classes.tally.erasures.sum() == (erasures.units[1] >= 0).sum()
    assert schools.tally.erasures.sum() == len(erasures.chance)
    assert schools.tally.chance_variance.sum() > 1.9 * classes.tally.chance_variance.sum()


def tally(erasures, right, chance, extra=0.0):
    erasures, right = np.atleast_1d(erasures).astype(float), np.atleast_1d(right).astype(float)
    variance = erasures * chance * (1 - chance)
    return Tally(erasures, right, erasures * chance, variance, variance + extra, np.full(len(erasures), 1e6))


@given(st.integers(1, 200), st.floats(0.02, 0.9), st.floats(0, 1))
def test_p_value_is_close_to_the_binomial_tail_and_rarely_below(erasures, chance, share):
    right = round(share * erasures)
    exact, (p_value,) = binom.sf(right - 1, erasures, chance), tally(erasures, right, chance).p_values()
    assert 0.7 * exact <= p_value <= max(3 * exact, 0.1)


def test_q_values_by_hand():
    verdicts = judge(tally([0, 100, 100, 100], [0, 70, 50, 61], 0.5), 0.05)
    np.testing.assert_allclose(verdicts.q_value, verdicts.p_value * [np.nan, 3, 1, 1.5])
    assert list(verdicts.flagged) == [False, True, False, True]


def test_pooling_takes_tests_as_correlated():
    pooled = pool(tally([100, 100, 0], [60, 70, 0], 0.5, extra=np.array([9, 16, 0])), np.array([0, 0, 0]), 1)
    assert (pooled.ended_right, pooled.expected, pooled.variance) == (130, 100, 50 + (3 + 4) ** 2)
    assert pooled.degrees_of_freedom == 1e6


def test_funnel_limits_follow_the_units_variances():
    erasures = np.array([10.0, 100, 1000])
    sizes, limits = funnel_limits(erasures, np.sqrt(0.2 * erasures + 0.01 * erasures**2), [0.025])
    np.testing.assert_allclose(limits[:, 0], 1.96 * np.sqrt(0.2 / sizes + 0.01), rtol=1e-3)
