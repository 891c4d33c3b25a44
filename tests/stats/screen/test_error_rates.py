"""The whole screen on simulated administrations. benchmarks/error_rates.py measures the same more finely."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from secondmark.stats.screen.verdicts import judge
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import PAPER, Design, Erasing, Population, Tampering
from secondmark.stats.study.examination import examine


def screened(*tampering, students=30_000, items=40, outlying=0, **erasing):
    """A table for each level, over three administrations, since the items and districts of one move all its units."""
    levels = [[], [], [], []]
    for seed in (1, 2, 3):
        truth = simulate(
            Design(Population(students, items, outlying_schools=outlying), Erasing(**erasing), tampering), seed
        )
        found = examine(truth.items, truth.roster, truth.final, truth.erased)
        for parts, p_values, unit in zip(levels, found.p_values, truth.roster.levels.values(), strict=True):
            known = {"tampered": np.bincount(unit, truth.changes) > 0, "odd": np.bincount(unit, truth.oddity) > 0}
            known |= {"sheets": np.bincount(unit), "ability": np.bincount(unit, truth.roster.theta) / np.bincount(unit)}
            parts.append(pd.DataFrame(vars(judge(p_values, 0.05)) | known))
    return list(map(pd.concat, levels))


def in_classes(units, students=5, changes=6, **how):
    return Tampering("class", units, students=students, changes=changes, **how)


@pytest.mark.parametrize(
    "world",
    [
        {},
        {"lean": -1, "rate": 0.06},
        {"smudges": 0.05},
        {"second_thoughts": True, "lean": 1.5, "rate": 0.1},
        {"lean_sds": (0.6, 0.3, 0.3, 0.2)},
        {"items": 15},
        {"items": 150, "rate": 0.1, "students": 15_000},
    ],
    ids=str,
)
def test_honest_units_keep_the_stated_rate(world):
    verdicts = screened(**world)
    assert sum(level.flagged.sum() for level in verdicts) <= 2
    for level in verdicts[:3]:
        p_values = level.p_value.dropna()
        assert np.mean(p_values <= 0.01) <= 0.01 + 3 * np.sqrt(0.01 / len(p_values))
        assert np.mean(p_values <= 0.2) > 0.1, "a screen that never fires would pass the rest"


@pytest.mark.parametrize(("items", "rate"), [(3, 0.1), (8, 0.1), (15, 0.2)])
def test_very_able_and_very_weak_schools_are_not_flagged_on_a_short_test(items, rate):
    verdicts = screened(students=10_000, items=items, outlying=0.05, rate=rate)
    assert sum(level.flagged.sum() for level in verdicts) <= 2
    for level in verdicts[1:3]:
        for outlying in (level[level.ability > 1.5], level[level.ability < -1.5]):
            assert len(outlying) > 10 and not outlying.flagged.any()
            assert np.mean(outlying.p_value <= 0.05) <= 0.05 + 3 * np.sqrt(0.05 / len(outlying))


def test_a_p_value_means_the_same_for_small_and_large_units():
    """A group's p-value is its rank, which is uniform, times a margin of 1.2."""
    chance = 0.3 / 1.2
    for level in screened()[1:]:
        for third in np.array_split(level.sort_values("sheets").p_value.dropna().to_numpy(), 3):
            standard_error = np.sqrt(chance * (1 - chance) / len(third))
            assert np.mean(third <= 0.3) == pytest.approx(chance, abs=3 * standard_error)


def test_innocent_oddness_is_not_flagged():
    verdicts = screened(misaligned=0.02, string_end=0.02, heavy_erasers=0.005, checking_classes=0.1)
    assert verdicts[1].odd.mean() > 0.5
    assert [level.flagged.sum() for level in verdicts] == [0] * 4


@pytest.mark.parametrize(
    ("plan", "world"),
    [
        (in_classes(130), {}),
        (Tampering("district", 1, class_share=0.5), {}),
        (Tampering("district", 1, class_share=0.5), {"students": 600}),
        (in_classes(40, last_items=10, students=6), {}),
        (in_classes(40, students=6), {"smudges": 0.04}),
        (in_classes(40, students=3, changes=40), {}),
        (in_classes(10, students=40, changes=150), {"students": 3_000, "items": 150}),
        (Tampering("school", 2, students=40, changes=20), {"students": 3_000, "items": 20}),
    ],
    ids=[
        "a tenth of classes",
        "half a district",
        "half a small run",
        "last page",
        "smudges",
        "wholesale",
        "whole classes",
        "whole schools on a short test",
    ],
)
def test_tampering_cannot_hide(plan, world):
    classes = screened(plan, **world)[1]
    assert classes.flagged[classes.tampered].mean() >= 0.7
    assert (classes.flagged & ~classes.tampered).sum() <= 1 + 0.08 * classes.flagged.sum()


def test_half_a_district_flags_that_district_alone():
    districts = screened(Tampering("district", 1, class_share=0.5))[3]
    assert list(districts.flagged) == list(districts.tampered)


def test_power_for_single_sheets_in_the_papers_design():
    plans = (Tampering("student", 250, changes=5), Tampering("student", 250, changes=10))
    truth = simulate(Design(replace(PAPER.population, students=60_000), PAPER.erasing, plans), 1)
    significant = examine(truth.items, truth.roster, truth.final, truth.erased).p_values[0] <= 0.001
    assert significant[truth.plan == 0].mean() >= 0.55 and significant[truth.plan == 1].mean() >= 0.8
    assert significant[truth.plan < 0].mean() <= 0.001
