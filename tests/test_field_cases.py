"""Inputs that have broken other programs of this kind."""

import numpy as np
import pandas as pd
import pytest

import secondmark
from tests.support import EXTRACT, HEADER, KEY, PARAMETERS, analyse, documents, problems, simulated, validate

SMALL = {"seed": 3, "students": 600, "items": 20}
NUMBERS = ["theta", "edi", "exact_p", "p_value"]


def report(tables):
    return documents(tables)["report/index.html"].decode().replace("&#34;", '"')


def test_an_option_that_is_only_erased_among_codes_with_gaps(tmp_path):
    extract, key = (table.replace(dict(zip("ABCD", "1357", strict=True))) for table in simulated(**SMALL))
    extract.loc[0, "q0_erased"] = "4"
    tables = analyse(tmp_path, extract, key)
    assert list(tables["item_parameters"].option[:5]) == [*"13457"]
    assert np.isfinite(tables["item_parameters"][["slope", "intercept"]]).all(axis=None)
    assert np.isfinite(tables["students"].query("screened_erasures > 0")[NUMBERS]).all(axis=None)


def test_items_that_all_get_right_or_nobody_answers_or_where_anything_counts(tmp_path):
    extract, key = simulated(**SMALL)
    extract[["q1", "q1_erased", "q2", "q2_erased"]] = key.key[1], "", "", ""
    key.loc[3, "key"] = "A|B|C|D"
    tables = analyse(tmp_path, extract, key)
    page = report(tables)
    assert all(words in page for words in ('("q1"): everyone', 'answers: 1 item ("q2")', 'right: 1 item ("q3")'))
    assert tables["fits"].converged[0] and tables["classes"].p_value.notna().any()


def test_a_miskeyed_item_is_named_and_keeps_its_key(tmp_path):
    extract, key = simulated(**SMALL)
    right, wrong = key.key[7], min({*"AB"} - {key.key[7]})
    key.loc[7, "key"] = wrong
    tables = analyse(tmp_path, extract, key)
    (warning,) = tables["warnings"].message
    assert warning.startswith(f'key.csv line 9: item "q7" may be miskeyed. Its key is "{wrong}", but')
    assert tuple(tables["items"].loc[7, ["key", "note"]]) == (
        wrong,
        f"stronger students choose {right}, so check the key",
    )


def test_a_change_between_two_right_answers_is_not_wrong_to_right(tmp_path):
    rows = "1,A,B,C,C,,\n2,A,B,C,B,,\n3,B,B,C,C,,\n4,,B,C,B,,\n"
    students = analyse(tmp_path, HEADER + rows, KEY.replace("q1,A", "q1,A|C"), PARAMETERS)["students"]
    kinds = students[["right_to_right", "wrong_to_right", "right_to_wrong", "wrong_to_wrong"]]
    assert kinds.values.tolist() == np.eye(4).tolist()


@pytest.mark.parametrize("ability", ["map", "ml"])
def test_perfect_zero_blank_and_wholly_erased_sheets(tmp_path, ability):
    rows = "perfect,A,B,C,,,\nblank,,,,,,\nzero,B,A,A,,,\nerased,A,B,C,B,A,A\nlast,A,A,C,,B,\n"
    tables = analyse(tmp_path, HEADER + rows, KEY, PARAMETERS, scoring={"ability": ability})
    students = tables["students"].set_index("student_id")
    assert students.source_line.to_dict() == {"perfect": 2, "zero": 4, "erased": 5, "last": 6}
    assert -4 <= students.theta["zero"] < 0 < students.theta["perfect"] <= 4
    assert np.isnan(students.theta["erased"]) and students.note["erased"].startswith("no ability")
    assert tables["exclusions"][["student_id", "reason"]].values.tolist() == [["blank", "the sheet is blank"]]


def test_a_school_of_one_with_supplied_parameters(tmp_path):
    tables = analyse(tmp_path, HEADER.replace("_id", "_id,school_id") + "1,s,A,B,D,,A,\n", KEY, PARAMETERS)
    assert tables["schools"].edi[0] == tables["students"].edi[0] and "nothing is cleared" in report(tables)


def test_a_thousand_items(tmp_path):
    tables = analyse(tmp_path, *simulated(students=120, items=1_000), calibration={"model": "2pl"})
    assert tables["fits"].converged[0] and -120_000 < tables["fits"].log_likelihood[0] < -10_000
    assert np.isfinite(tables["students"].query("screened_erasures > 0")[NUMBERS]).all(axis=None)


def test_items_named_differently(tmp_path):
    (problem,) = problems(tmp_path, EXTRACT.replace("q2", "Item 2"))
    assert 'Only in the key: "q2". Only in the extract: "Item 2", "Item 2_erased".' in problem


def test_ids_are_text_and_empty_ones_join_nothing(tmp_path):
    rows = "007,NA,A,B,C,,,\n7,NA,A,B,C,,,\nNA,,A,B,C,,,\n8,,A,B,C,,,\n,NA,A,B,C,,,\n,NA,A,B,C,,,\n"
    tables = analyse(tmp_path, HEADER.replace("_id", "_id,class_id") + rows, KEY, PARAMETERS)
    assert list(tables["students"].student_id) == ["007", "7", "NA", "8"]
    assert tables["classes"][["class_id", "students"]].values.tolist() == [["NA", 2]]
    assert list(tables["exclusions"].reason) == ["the student_id is empty"] * 2


def test_sheets_scanned_twice(tmp_path):
    exclusions = validate(tmp_path, EXTRACT + "001,A,B,C,,A,\n002,B,B,D,,,\n").exclusions
    kinds = exclusions.set_index("source_line").reason.str.split().str[0]
    assert kinds.to_dict() == {3: "conflicting", 5: "exact", 6: "conflicting"}


@pytest.mark.parametrize("mark", ["ABCD", "[A|B|C|D]", "ABCDE"])
def test_blanks_read_as_every_option(tmp_path, mark):
    extract, key = simulated(**SMALL)
    extract["batch"], misread = extract.index // 150, (extract.index // 150 == 2) & (extract.index % 2 == 0)
    blank = extract.copy()
    blank.loc[misread, ["q5", "q5_erased"]], extract.loc[misread, ["q5", "q5_erased"]] = "", (mark, "A")
    tables, expected = analyse(tmp_path, extract, key), analyse(tmp_path, blank, key)
    pd.testing.assert_frame_equal(tables["classes"], expected["classes"])
    assert list(tables["batches"].multiple_rate) == [0, 0, 0.025, 0]
    assert 'batch "2" has far more multiple marks' in report(tables)


def test_the_key_fixes_the_direction_and_an_unconverged_fit_flags_nothing(tmp_path):
    extract, key = simulated(**SMALL, rate=0.1)
    score = (extract[key.item_id] == list(key.key)).sum(axis=1)
    for model in ("nrm", "2pl"):
        assert analyse(tmp_path, extract, key, calibration={"model": model})["students"].theta.corr(score) > 0.8
    tables = analyse(tmp_path, extract, key, calibration={"max_iterations": 1})
    assert tables["classes"].p_value.isna().all() and "Did not converge" in report(tables)


def test_forms_that_share_no_items(tmp_path):
    extract, key = simulated(**SMALL)
    extract["form_id"], key["form_id"] = np.resize(["X", "Y"], len(extract)), np.repeat(["X", "Y"], 10)
    tables = analyse(tmp_path, extract, key, calibration={"model": "2pl"})
    own = extract[::2][key.item_id[:10]]
    scores = np.where(extract[::2][key.item_id[:10] + "_erased"] != "", -1, own == list(key.key[:10]))
    assert tables["fits"].log_likelihood[0] == pytest.approx(secondmark.calibrate(scores).log_likelihood)
    assert 'each of these was calibrated on its own: "X", "Y"' in report(tables)
