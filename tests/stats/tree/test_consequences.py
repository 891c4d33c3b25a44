import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit
from scipy.stats import binom

from secondmark.stats.simulation.design import TreeDesign
from secondmark.stats.simulation.tree import draw_outcomes, draw_traits, draw_tree
from secondmark.stats.tree.consequences import information, total_benefits, weigh_corrections
from secondmark.stats.tree.description import describe_changes
from secondmark.stats.tree.model import RR, RW, WR, WW, Tree, outcomes_of
from secondmark.stats.tree.two_stage import fit_two_stage

# At traits of 0, a first answer is right with chance 0.6, corrected with 0.1, and kept with 0.95.
TREE = Tree(np.full((3, 30), 2.0), np.tile(logit([[0.6], [0.1], [0.95]]), 30), np.zeros(30), np.zeros(3))


def test_blanks_in_outcomes():
    assert list(outcomes_of(np.array([-1, -1, 0, 1, 0, 1]), np.array([-1, 1, -1, -1, 1, 1]))) == [
        -1,
        -1,
        WW,
        RW,
        WR,
        RR,
    ]


def test_benefit_and_information_by_hand():
    outcomes = np.array([[WW] * 10 + [-1] * 20])
    by_student, by_item = total_benefits(TREE, np.zeros((1, 3)), outcomes)
    assert (by_student[0], by_item[0]) == pytest.approx((10 * (0.4 * 0.1 - 0.6 * 0.05), 0.01))
    found = [information(TREE, np.zeros((1, 3)), node)[0] for node in range(3)]
    assert found == pytest.approx([120 * 0.24, 120 * 0.4 * 0.09, 120 * 0.6 * 0.0475])


@pytest.mark.parametrize("alpha", [0.05, 0.001, 1e-9])
def test_corrections_are_binomial_where_the_items_are_alike(alpha):
    outcomes = np.array([[WR] * 6 + [WW] * 14 + [RW] * 10, [WW] + [RR] * 29, [RR] * 30])
    found = weigh_corrections(TREE, np.zeros(3), outcomes, alpha)
    np.testing.assert_allclose(found.p, [binom.sf(5, 20, 0.1), 1, np.nan])
    np.testing.assert_array_equal(found.critical, [binom.isf(alpha, 20, 0.1) + 1, 2, np.nan])


def test_description_by_hand():
    found = describe_changes(np.array([[WR, WR, RR], [RW, WW, WW], [RR, WW, -1], [RR, RR, RR], [-1, -1, -1]]))
    names = ("changers", "keepers", "changers_first_mean", "changers_final_mean", "changers_gain_sd", "keepers_mean")
    assert [found[name] for name in names] == pytest.approx([2, 2, 1, 1.5, 3 / np.sqrt(2), 2])


def test_the_second_stage_is_a_logistic_regression_on_fixed_abilities():
    random = np.random.default_rng(1)
    truth = draw_tree(random, TreeDesign(corrected=0.1), 20)
    outcomes = draw_outcomes(random, truth, draw_traits(random, truth, random.standard_normal(8_000)))
    tree, ability = fit_two_stage(outcomes)
    wrong = outcomes[:, 0] <= WR
    sign = np.where(outcomes[wrong, 0] == WR, 1, -1)
    plain = minimize(lambda values: -log_expit(sign * (values[0] * ability[wrong] + values[1])).sum(), [0, 0]).x
    assert (tree.slope[1, 0], tree.intercept[1, 0]) == pytest.approx(plain, abs=0.005)
    assert expit(tree.intercept[0]) == pytest.approx(expit(truth.intercept[0]), abs=0.025)
