from dataclasses import replace
from itertools import combinations
from math import comb, factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import betabinom, nbinom

from secondmark.stats.screen.classes import RATE_REACH, Answers, Honesty, Tampering, weigh_classes
from secondmark.stats.screen.evidence import weigh
from secondmark.stats.screen.habits import LOG_MEANS, Habits
from secondmark.stats.screen.norm import Norm, fit_norm
from secondmark.stats.screen.replicas import draw_honest
from secondmark.stats.screen.sheets import ERASED, IGNORED, RIGHT, WRONG, Sheets, nest, tally
from secondmark.stats.screen.tampering import CHANGE_CHANCES

NORM = Norm(
    np.array([[-3.8, -3.2], [-0.3, -0.2], [0.2, 0.3], [0.1, -0.2], [0, 0]]),
    0.0,
    Habits(-0.3, 0.7, 0.005),
    0.3,
    np.array([0.5, 0.3, 0.2, 0.1]),
)


def unerased(students, class_size=20, items=30):
    random, student = np.random.default_rng(0), np.arange(students)
    chances = 1 / (1 + np.exp(np.linspace(-1.5, 1.5, items) - np.linspace(-1.2, 1.2, 9)[:, None]))
    profile = random.integers(9, size=students)
    cells = (random.random((students, items)) < chances[profile]).astype(np.int8)
    return Sheets(cells, profile, chances, nest([student // (class_size * size) for size in (1, 4, 20)]))


@given(st.lists(st.sampled_from([WRONG, RIGHT, ERASED + WRONG, ERASED + RIGHT, IGNORED]), min_size=8, max_size=8))
def test_a_sheets_ratio_equals_the_sum_over_every_set_of_changes(states):
    cells, random = np.array([[*states, ERASED + RIGHT]], np.int8), np.random.default_rng(1)
    odds, rates, share, variance = random.uniform(0.2, 4, (1, 9)), random.uniform(0.01, 0.1, (1, 9, 2)), 0.6, 0.3
    counts = tally(Sheets(cells, np.zeros(1, int), odds, []), rates)
    count_chances = np.tile(nbinom.pmf(np.arange(10), 2, 0.6)[:, None], len(LOG_MEANS))
    ratio, *_ = weigh_classes(
        np.array([0, 1]),
        Answers(cells, np.zeros(1, int), odds, rates[:, :, RIGHT].copy()),
        counts,
        Honesty(
            count_chances, np.log(count_chances), np.array([RATE_REACH]), np.array([share]), *np.ones((2, 2)), variance
        ),
        Tampering(CHANGE_CHANCES, counts.ended_right, np.full((1, 1), 0.5), np.ones(1), np.array([99]), np.ones(1)),
    )

    erased_right, other = set(np.flatnonzero(cells[0] == ERASED + RIGHT)), (cells == ERASED + WRONG).sum()

    def honest(right):
        total, size = len(right) + other, 1 / (variance * share * (1 - share))
        kinds = betabinom.pmf(len(right), total, size * share, size * (1 - share)) / comb(total, len(right))
        places = np.prod(rates[0, list(right), RIGHT] / counts.right_exposure[0])
        return count_chances[total, 0] * factorial(total) * kinds * places

    expected = 0.0
    for k in range(1, len(erased_right) + 1):
        weights = {
            frozenset(chosen): odds[0, chosen].prod() for chosen in combinations(np.flatnonzero(cells[0] & RIGHT), k)
        }
        before = sum(
            weight * honest(erased_right - chosen) for chosen, weight in weights.items() if chosen <= erased_right
        )
        expected += CHANGE_CHANCES[:, k].mean() * before / sum(weights.values()) / honest(erased_right)
    assert ratio[0] == pytest.approx(expected)


def test_the_norm_is_recovered_from_its_own_erasures():
    sheets = draw_honest(np.random.default_rng(2), unerased(200_000), NORM)
    fit = fit_norm(sheets, np.ones(len(sheets.cells), bool))
    np.testing.assert_allclose(fit.rates(sheets.chances), NORM.rates(sheets.chances), rtol=0.15)
    assert (fit.habits.sd, fit.class_rate_sd) == pytest.approx((0.7, 0.3), abs=0.05)
    assert fit.lean_sds == pytest.approx(NORM.lean_sds, abs=0.06)
    np.testing.assert_array_equal(Norm.from_parameters(fit.parameters).parameters, fit.parameters)


@pytest.mark.parametrize("class_size", [1, 20, 2_500])
def test_honest_ratios_obey_markovs_bound_in_groups_of_any_size(class_size):
    sheets = draw_honest(np.random.default_rng(3), unerased(100_000, class_size), NORM)
    for log_ratios in weigh(sheets, NORM).log_ratios:
        assert all(np.mean(log_ratios >= np.log(ratio)) <= 1 / ratio for ratio in (5, 30, 300))


@pytest.mark.parametrize("class_size", [1, 3, 10, 25, 60, 400])
def test_no_one_sheet_can_carry_a_class(class_size):
    sheets = unerased(class_size, class_size)
    sheets.cells[0] = ERASED + RIGHT
    sheets.cells[0, :8] = RIGHT
    assert weigh(sheets, NORM).log_ratios[1][0] < np.log(15)


def test_erasing_more_and_scoring_higher_are_no_evidence():
    sheets, random = unerased(20_000), np.random.default_rng(4)
    checking = draw_honest(random, sheets, replace(NORM, log_rates=NORM.log_rates + np.log(4) * np.eye(5, 1)))
    gifted = draw_honest(random, replace(sheets, cells=sheets.cells | (random.random(sheets.cells.shape) < 0.8)), NORM)
    for odd in (checking, gifted):
        assert np.mean(weigh(odd, NORM).log_ratios[1] > np.log(20)) < 0.01


@pytest.mark.parametrize("items", [3, 8, 40])
def test_perfect_sheets_obey_markovs_bound_where_they_are_ordinary(items):
    sheets = unerased(20_000, items=items)
    sheets.cells[:2_000] = RIGHT
    heavy = replace(NORM, log_rates=NORM.log_rates + np.log(3) * np.eye(5, 1))
    of_classes = weigh(draw_honest(np.random.default_rng(5), sheets, heavy), heavy).log_ratios[1]
    assert np.mean(of_classes[:100] >= np.log(20)) <= 1 / 20


def test_a_unit_is_weighed_on_condition_that_tampering_reached_it():
    """A class of one sheet was reached only if that sheet was, and likewise a school of one class."""
    sheets = replace(unerased(300), parents=nest([np.arange(300)] * 3))
    one_lean = replace(NORM, lean_sds=np.array([0.5, 0, 0, 0]))
    of_sheets, *of_groups = weigh(draw_honest(np.random.default_rng(6), sheets, one_lean), one_lean).log_ratios
    below_the_cap = (of_sheets > -5) & (of_sheets < -2)
    assert below_the_cap.sum() > 10
    for log_ratios in of_groups:
        np.testing.assert_allclose(log_ratios[below_the_cap], of_sheets[below_the_cap], atol=1e-3)


def test_units_without_ids_get_parents_of_their_own():
    classroom, school, district = [-1, -1, 0, 1, -1, 2], [-1, -1, -1, -1, 0, 0], [-1] * 6
    assert [list(parent) for parent in nest(np.array([classroom, school, district]))] == [
        [0, 0, 1, 2, 3, 4],
        [0, 1, 2, 3, 3],
        [0, 1, 2, 3],
    ]
