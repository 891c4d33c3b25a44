import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from secondmark.stats.screen.slips import find_slips

ITEMS = 40
FINAL = np.resize([0, 1, 2, 3, 1], ITEMS).astype(np.int8)


def slips(erased, right, chance=0.5):
    """`erased` maps items to their erased marks, and `right` says which final answers are right."""
    marks, scores = np.full((1, ITEMS), -1, np.int8), np.isin(np.arange(ITEMS), list(right)).astype(np.int8)
    marks[0, list(erased)] = list(erased.values())
    chances = np.full((1, ITEMS), chance)
    found = find_slips((FINAL[None], marks), np.arange(ITEMS), scores[None], chances, np.zeros(1, int), 4)
    return set(np.flatnonzero(found.shifted)), set(np.flatnonzero(found.redone)), found.guessing_odds[0]


def not_a_neighbour(items):
    return {item: min({0, 1, 2, 3} - set(FINAL[max(item - 1, 0) : item + 2])) for item in items}


@given(st.integers(1, 25), st.integers(1, 14), st.sampled_from([-1, 1]))
def test_a_shift_of_four_rows_or_more_is_found_in_either_direction(start, length, source):
    run = range(start, start + length)
    shifted, redone, _ = slips({item: FINAL[item + source] for item in run}, range(0, ITEMS, 2))
    assert (shifted, redone) == (set(run) if length >= 4 else set(), set())


def test_a_guessed_ending_is_excused_and_the_rest_of_the_sheet_is_not():
    erased = not_a_neighbour([3, 30, 31, 33, 34, 35, 36, 38, 39])
    assert slips(erased, range(0, ITEMS, 2)) == (set(), set(range(30, 40)), 0)


def test_a_last_page_changed_to_right_is_not_excused():
    shifted, redone, odds = slips(not_a_neighbour([30, 31, 33, 35, 36, 38, 39]), range(30, 40), chance=0.3)
    assert (shifted, redone) == (set(), set()) and 0 < odds < 0.05


def test_erasing_throughout_is_no_slip():
    assert slips(not_a_neighbour(range(1, ITEMS, 2)), range(0, ITEMS, 3)) == (set(), set(), 0)
