"""Which marks are options, and what counts as erased."""

import pandas as pd
import pytest

from tests import layouts
from tests.support import HEADER, IDS, KEY, PARAMETERS, analyse, problems, simulated, validate

DIGITS = dict(zip("ABCD", "1234", strict=True))
STAR = {"multiple": ["*"]}
# The erased and the final mark of an item keyed B, and the row of `erasures` that they give.
SEVERAL = [
    ("CA", "B", "A|C", "wrong_to_right"),
    ("[A|D]", "B", "A|D", "wrong_to_right"),
    ("AB", "B", "A|B", "wrong_to_right"),
    ("AB", "C", "A|B", "right_to_wrong"),
    ("ACD", "", "A|C|D", "wrong_to_wrong"),
    ("*", "B", "*", "unknown_to_right"),
    ("*", "D", "*", "unknown_to_wrong"),
    ("ABCD", "B", None, None),
    ("CA", "A|C", None, None),
    ("*", "*", None, None),
]


@pytest.mark.parametrize("layout", [layouts.wide, layouts.first_and_last, layouts.long, layouts.event_log])
def test_several_erased_marks_are_one_erasure(tmp_path, layout):
    cases = pd.DataFrame(SEVERAL, columns=["q2_erased", "q2", "erased", "change"])
    extract = cases[["q2", "q2_erased"]].assign(**dict.fromkeys(IDS, "u"), q1="A", q3="C", q1_erased="", q3_erased="")
    files, chosen = layout(extract.assign(student_id=[*"abcdefghij"]), ["q1", "q2", "q3"])
    tables = analyse(tmp_path, files, KEY, PARAMETERS, marks=STAR, **chosen)
    erasures = tables["erasures"].sort_values("student_id")
    assert erasures[["erased", "change"]].values.tolist() == cases[["erased", "change"]].dropna().values.tolist()
    counts = ["erasures", "wrong_to_right", "right_to_wrong", "wrong_to_wrong", "ended_right"]
    assert tables["students"][counts].sum().tolist() == [7, 3, 1, 1, 4]
    assert tables["answer_changes"][["wrong_to_right", "right_to_wrong"]].values.tolist() == [[3, 1]]
    assert tables["warnings"].message.str.contains(r"does not say which \(2 such erasures\)").sum() == 1


@pytest.mark.parametrize("layout", [layouts.strings, layouts.fixed_width, layouts.two_marks])
def test_an_erased_multiple_mark_counts_where_a_mark_is_one_character(tmp_path, layout):
    extract = pd.DataFrame({"student_id": ["1", "2"], "q1": "A", "q2": "B", "q3": "C", "q2_erased": ["*", "*"]})
    files, chosen = layout(extract.assign(q1_erased="", q3_erased=""), ["q1", "q2", "q3"])
    assert (validate(tmp_path, files, marks=STAR, **chosen).erased >= 0).tolist() == [[False, True, False]] * 2


@pytest.mark.parametrize(("both", "spelling"), [("BD", {}), ("B+D", {}), ("24", DIGITS)])
def test_a_key_that_needs_two_marks_is_refused_and_can_be_left_out(tmp_path, both, spelling):
    extract = pd.DataFrame({"student_id": [*"wxyz"], "q1": [*"ABCD"], "q2": both, "q3": "C"}).replace(spelling)
    key = pd.DataFrame({"item_id": ["q1", "q2", "q3"], "key": ["A", both, "C"]}).replace(spelling)
    problem = problems(tmp_path, extract, key)[0]
    assert problem.startswith(f'key.csv line 3: the key of item "q2" is "{both}", which may mean either answer or both')
    assert problems(tmp_path, extract, key, marks={"options": [*extract.q1, both]})[0] == problem
    read = validate(tmp_path, extract, key.assign(role=["", "cr", ""]))
    assert list(read.items.item_id) == ["q1", "q3"] and len(read.options[0]) == 4


def test_declared_options_may_be_words(tmp_path):
    chosen = {"options": ["big", "small"]}
    read = validate(tmp_path, "student_id,q1\n1,big\n2,small\n", "item_id,key\nq1,big\n", marks=chosen)
    assert read.final.tolist() == [[0], [1]]


def test_either_is_refused_where_the_sheets_mark_both(tmp_path):
    rows = "".join(f"{number},A,{mark},C,,,\n" for number, mark in enumerate(["BD", "DB", "B|D", "B", "AD"]))
    (problem,) = problems(tmp_path, HEADER + rows, KEY.replace("q2,B", "q2,B|D"))
    assert "3 of 5 sheets mark them together" in problem


@pytest.mark.parametrize("options", [[], [*"1234"], [*"ABCD1234"]])
def test_digits_against_a_key_in_letters(tmp_path, options):
    extract, key = simulated(students=120)
    (problem,) = problems(tmp_path, extract.replace(DIGITS), key, marks={"options": options})
    assert 'the key has letters ("A", "B", "C", "D"), but the extracts have digits ("1", "2", "3", "4")' in problem


def test_letters_against_a_key_in_digits_in_one_file_of_two(tmp_path):
    extract, key = simulated(students=120)
    (problem,) = problems(tmp_path, {"a.csv": extract[:9], "b.csv": extract[9:].replace(DIGITS)}, key.replace(DIGITS))
    assert "the key has digits" in problem and "the extracts have letters" in problem


def test_a_code_just_beyond_the_key_must_be_declared(tmp_path):
    extract, key = (table.replace(DIGITS) for table in simulated(students=120, items=20))
    extract.loc[:29, "q19"] = "5"
    (problem,) = problems(tmp_path, extract, key)
    assert """30 marks of "5", but none of the test's 20 items has a key that high""" in problem
    assert (validate(tmp_path, extract, key, marks={"omitted": [5]}).final[:30, 19] == -1).all()
    assert (validate(tmp_path, extract, key, marks={"options": [*"12345"]}).final[:30, 19] == 4).all()


def test_on_a_short_test_such_a_code_may_be_an_option(tmp_path):
    read = validate(tmp_path, "student_id,q1,q2,q3\n1,1,5,4\n", "item_id,key\nq1,1\nq2,2\nq3,4\n")
    assert "It was read as a wrong answer" in read.warnings[0] and read.options == [[*"1245"]]
