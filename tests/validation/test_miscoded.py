"""Sheets that name another form or test than the one that was sat."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondmark.stats.forms import find_miscoded
from tests.support import analyse, simulated, validate

ROTATE = dict(zip("ABCD", "BCDA", strict=True))
CLASS = "00003"


def two_forms(column="form_id", items=24):
    """The classes with odd numbers sat Y, whose options are in another order."""
    extract, key = simulated(students=900, items=items)
    sat_y = extract.class_id.astype(int) % 2 == 1
    extract.loc[sat_y] = extract[sat_y].replace(ROTATE)
    extract[column] = np.where(sat_y, "Y", "X")
    return extract, pd.concat([key.assign(**{column: "X"}), key.replace(ROTATE).assign(**{column: "Y"})])


@pytest.mark.parametrize("kind", ["form", "test"])
def test_a_class_under_the_wrong_code_is_named_and_gets_no_verdict(tmp_path, kind):
    extract, key = two_forms(f"{kind}_id")
    assert validate(tmp_path, extract, key).warnings == []
    in_class = extract.class_id == CLASS
    extract.loc[in_class, f"{kind}_id"] = "X"
    tables = analyse(tmp_path, extract, key)
    warning = tables["warnings"].message[0]
    assert f'class "{CLASS}", coded as {kind} "X"' in warning and f'the key of {kind} "Y"' in warning
    assert list(tables["exclusions"].student_id) == list(extract.student_id[in_class])
    assert CLASS not in set(tables["classes"].class_id)


def test_a_form_that_no_sheet_names_is_tried_too(tmp_path):
    extract, key = two_forms()
    extract = extract[(extract.form_id == "X") | (extract.class_id == CLASS)].assign(form_id="X")
    read = validate(tmp_path, extract, key, validation={"max_excluded_share": 0.2})
    assert set(read.exclusions.class_id) == {CLASS} and 'the key of form "Y"' in read.warnings[0]


@pytest.mark.parametrize("step", [2, 100])
def test_half_a_class_takes_the_rest_with_it_and_one_sheet_does_not(tmp_path, step):
    extract, key = two_forms(items=100)
    classmates = extract[extract.class_id == "00002"]
    ablest_first = (classmates[key.item_id[:100]] == list(key.key[:100])).sum(axis=1).sort_values(ascending=False)
    rows = ablest_first.index[::step]
    extract.loc[rows] = extract.loc[rows].replace(ROTATE)
    expected = classmates if len(rows) > 1 else classmates.loc[rows]
    assert list(validate(tmp_path, extract, key).exclusions.student_id) == list(expected.student_id)


def test_forms_with_the_same_items_in_another_order_are_compared_by_position(tmp_path):
    extract, key = simulated(students=900, items=24)
    in_class = extract.class_id == CLASS
    extract.loc[in_class, key.item_id] = extract.loc[in_class, key.item_id[::-1]].to_numpy()
    key = pd.concat([key.assign(form_id="X", position=key.index + 1), key.assign(form_id="Y", position=24 - key.index)])
    assert set(validate(tmp_path, extract.assign(form_id="X"), key).exclusions.class_id) == {CLASS}


@given(st.integers(0, 10**6), st.integers(4, 60), st.sampled_from(["guessing", "one letter", "tempting"]))
def test_classes_that_merely_do_badly_are_left_alone(seed, items, habit):
    random = np.random.default_rng(seed)
    keys = random.integers(4, size=(6, items))
    marks = random.integers(4, size=(600, items))
    if habit == "one letter":
        marks[:] = 2
    if habit == "tempting":
        marks[:, :4] = keys[1, :4]
    right = np.eye(4, dtype=bool)[keys]
    assert not list(find_miscoded(marks, right[0], right[1:], np.arange(600) // 30))
