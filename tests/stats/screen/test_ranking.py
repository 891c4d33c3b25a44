import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondmark.stats.screen.ranking import PeerGroups, rank_among_peers, tail


def peers_of(sheets, share_wrong):
    sheets = np.array(sheets, float)
    return PeerGroups.of(sheets, 40 * sheets, 40 * sheets * share_wrong)


def test_the_tail_follows_the_copies_and_then_the_ratio():
    honest = np.random.default_rng(5).exponential(size=20_000) - 3
    at = np.array([-2.0, 0, 2, 6, 20])
    assert (tail(at, honest) / np.exp(-at - 3)).tolist() == pytest.approx([1.05] * 5, abs=0.25)


def test_the_circle_widens_to_the_nearest_group_until_twenty_copies_are_as_high():
    """Units of 20, 30 and 300 sheets, with 100 copies each."""
    honest = np.column_stack([np.arange(100.0), np.arange(100.0) + 10, np.arange(100.0) + 500])
    p_values = rank_among_peers(np.array([90, 80, np.nan]), honest, peers_of([20, 30, 300], 0.5))
    np.testing.assert_allclose(p_values, [(1 + 10 + 20) / 201, (1 + 30) / 101, np.nan])


@pytest.mark.parametrize("differ_in", ["size", "score"])
def test_ranks_are_uniform_within_each_kind_of_unit(differ_in):
    random = np.random.default_rng(1)
    kind = np.repeat([0, 1, 2], 2_000)
    peers = peers_of(10 * 3**kind, 0.5) if differ_in == "size" else peers_of(np.full(6_000, 20), 0.1 + 0.3 * kind)
    log_ratios, *honest = random.normal(-3 * kind, size=(11, len(kind)))
    p_values = rank_among_peers(log_ratios, np.array(honest), peers)
    for alike in p_values.reshape(3, -1):
        assert np.mean(alike <= 0.3) == pytest.approx(0.3, abs=3 * np.sqrt(0.3 * 0.7 / 2_000))


@given(st.lists(st.integers(1, 5_000), min_size=1, max_size=30), st.integers(1, 40), st.floats(0, 1))
def test_every_unit_with_a_ratio_gets_a_p_value_and_their_order_is_immaterial(sheets, copies, missing):
    random = np.random.default_rng(2)
    ratios = np.where(random.random((copies + 1, len(sheets))) < missing, np.nan, random.normal(size=len(sheets)))
    p_values = rank_among_peers(ratios[0], ratios[1:], peers_of(sheets, 0.4))
    assert list((p_values > 0) & (p_values <= 1)) == list(~np.isnan(ratios[0]))
    backwards = rank_among_peers(ratios[0, ::-1], ratios[1:, ::-1], peers_of(sheets[::-1], 0.4))
    np.testing.assert_array_equal(backwards[::-1], p_values)
