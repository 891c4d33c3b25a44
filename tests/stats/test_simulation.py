from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondmark.errors import InputError
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import PAPER, Design, Erasing, Population, Tampering
from secondmark.stats.simulation.erasing import ODDITIES
from tests.support import world

PLAIN = {"misaligned": 0, "string_end": 0, "heavy_erasers": 0, "checking_classes": 0}


def paper(*plans):
    return simulate(Design(replace(PAPER.population, students=25_000), PAPER.erasing, plans), 1)


def test_the_papers_honest_erasures():
    truth = paper()
    erasures, kind = (truth.erased >= 0).sum(axis=1), np.array(ODDITIES)[truth.oddity]
    assert truth.items.right_chances(np.array([-0.126])).sum() == pytest.approx(26.66)
    assert (erasures[kind == ""].mean(), erasures[kind == ""].var()) == pytest.approx((1, 0.98), abs=0.04)
    for slip in ("misaligned", "string_end"):
        assert list(np.bincount(truth.roster.quintile[kind == slip])) == [20] * 5
    assert (truth.erased[kind == "string_end", :38] < 0).all()
    assert erasures[kind == "string_end"].mean() == pytest.approx(12 * 0.8, abs=0.4)
    final, erased = truth.final[kind == "misaligned"], truth.erased[kind == "misaligned"]
    down, up = (((erased < 0) | (erased == np.roll(final, step, axis=1))).all(axis=1) for step in (1, -1))
    assert (down | up).all() and min(down.sum(), up.sum()) > 30


def test_score_based_tampering_has_the_papers_amounts():
    truth = paper(Tampering("student", 500, score_based=True))
    by_quintile = [truth.changes[(truth.changes > 0) & (truth.roster.quintile == fifth)] for fifth in range(5)]
    assert list(map(len, by_quintile)) == [100, 100, 100, 0, 0]
    assert [np.median(changes) for changes in by_quintile[:3]] == pytest.approx([13, 5, 2], abs=1)


@given(
    st.sampled_from(["student", "class", "school", "district"]),
    st.integers(1, 15),
    st.integers(0, 14),
    st.integers(2, 6),
    st.booleans(),
)
def test_tampering_changes_wrong_answers_to_the_key_and_nothing_else(
    level, changes, last_items, options, second_thoughts
):
    design = Design(Population(1_500, 12, options), Erasing(second_thoughts=second_thoughts, smudges=0.02))
    before = simulate(design, 2)
    after = simulate(replace(design, tampering=(Tampering(level, 1, changes=changes, last_items=last_items),)), 2)
    changed = after.final != before.final
    np.testing.assert_array_equal(changed.sum(axis=1), after.changes)
    np.testing.assert_array_equal(after.erased, np.where(changed, before.final, before.erased))
    assert (after.final == after.key)[changed].all() and (after.erased != after.final).all()
    assert after.changes.max() <= changes and not changed[:, : -last_items or 0].any()
    assert len(np.unique(after.roster.levels[level][after.plan == 0])) == 1


def test_realistic_erasing_is_over_dispersed_clustered_and_leans():
    def ending_right(**erasing):
        truth = world(students=20_000, items=40, **PLAIN, **erasing)
        return (truth.final == truth.key)[truth.erased >= 0].mean()

    truth = world(students=20_000, items=40, **PLAIN)
    erasures = (truth.erased >= 0).sum(axis=1)
    assert erasures.mean() == pytest.approx(1.2, rel=0.06) and erasures.var() > 2 * erasures.mean()
    assert np.corrcoef(erasures[1:], erasures[:-1])[0, 1] > 0.02, "neighbours share a class"
    assert ending_right(lean=-1) + 0.2 < ending_right() > ending_right(smudges=0.1) + 0.02


def test_more_units_than_there_are_is_refused():
    with pytest.raises(InputError, match="cannot be planted in 99 units of level school"):
        world(tampering=(Tampering("school", 99),))
