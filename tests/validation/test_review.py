import pandas as pd
import pytest

from tests.support import EXTRACT, HEADER, KEY, PARAMETERS, problems, simulated, to_long, validate


def test_every_record_is_analysed_or_listed(tmp_path):
    rows = [",A,B,C,,,", "001,A,B,C,,A,", "5,A,A,A,,,", "5,B,A,A,,,", "6,,,,,,", "7,A,B", "8,,,,A,,"]
    read = validate(tmp_path, EXTRACT + "\n".join(rows))
    assert list(read.sheets.source_line) == [2, 3, 4, 11]
    reasons = dict(zip(read.exclusions.source_line, read.exclusions.reason, strict=True))
    expected = {
        5: "id is empty",
        6: "exact duplicate",
        7: "conflicting",
        8: "conflicting",
        9: "blank",
        10: "fewer fields",
    }
    assert reasons.keys() == expected.keys()
    assert all(words in reasons[line] for line, words in expected.items())
    assert read.files[["records", "analysed", "excluded"]].values.tolist() == [[10, 4, 6]]


def test_long_duplicates_are_listed_by_row(tmp_path):
    rows = ["1,q1,A,A", "1,q2,B,B", "1,q1,A,A", "2,q1,A,A", "2,q2,B,B", "2,q1,A,C", ",q1,A,A"]
    read = validate(tmp_path, "student_id,item_id,initial,final\n" + "\n".join(rows))
    assert list(read.sheets.student_id) == ["1"]
    reasons = read.exclusions.set_index("source_line").reason.str.split().str[0]
    assert reasons.to_dict() == {4: "exact", 5: "conflicting", 6: "conflicting", 7: "conflicting", 8: "the"}


def test_many_faulty_sheets_stop_the_run_but_blank_ones_do_not(tmp_path):
    extract, key = simulated()
    blank = extract.copy()
    blank.iloc[:100, 4:] = ""
    assert len(validate(tmp_path, blank, key).exclusions) == 100
    extract.loc[10:59, "student_id"] = ""
    first, verdict = problems(tmp_path, extract, key)
    also = f" Also at line {', '.join(map(str, range(13, 25)))} and 37 more."
    assert first == "extract.csv line 12: the student_id is empty (50 such sheets). Fill in the ids." + also
    assert "more than 5%" in verdict
    assert len(validate(tmp_path, extract, key, validation={"max_excluded_share": 0.5}).exclusions) == 50


def test_nothing_left_is_refused(tmp_path):
    assert problems(tmp_path, HEADER + "1,,,,,,\n")[-1] == "No sheet is left to analyse."


def test_all_problems_come_together(tmp_path):
    extracts = {"a.csv": EXTRACT + "4,A,?,C,,,\n5,A,?,C,Z,,\n", "b.csv": "name,q1\nx,A\n"}
    found = problems(tmp_path, extracts, KEY + "q1,A\n,B\n", PARAMETERS.replace("1.5", "steep"))
    assert [problem.split(":")[0] for problem in found] == [
        "b.csv",
        "key.csv line 6",
        "key.csv line 5",
        "parameters.csv line 3",
        'a.csv line 5, column "q2"',
        'a.csv line 6, column "q1_erased"',
    ]
    assert 'found "?", but the options are "A", "B", "C", "D" or blank (2 such rows)' in found[4]


def test_an_unknown_mark_in_the_long_layout_names_its_own_line(tmp_path):
    extract, key = simulated(students=90)
    long = to_long(extract, key)
    long.loc[30, "initial"] = "A?"
    assert problems(tmp_path, long, key)[0].startswith('extract.csv line 32, column "initial": found "A?"')


@pytest.mark.parametrize("code", ["8", "0", "A", "*"])
def test_a_code_outside_the_options_must_be_declared(tmp_path, code):
    extract, key = f"student_id,q1,q2\n1,1,{code}\n2,4,2\n", "item_id,key\nq1,1\nq2,2\n"
    assert f'found "{code}"' in problems(tmp_path, extract, key)[0]
    assert validate(tmp_path, extract, key, marks={"omitted": [code]}).final.tolist() == [[0, -1], [2, 1]]


@pytest.mark.parametrize(
    ("marks", "keys", "options"),
    [
        ("ABE", "AAB", "ABE"),
        ("EFG", "AAB", "ABEFG"),
        ("101", "111", "01"),
        ("013", "012", "0123"),
        ("TFT", "TFF", "FT"),
    ],
)
def test_options_are_inferred(tmp_path, marks, keys, options):
    key = pd.DataFrame({"item_id": ["q1", "q2", "q3"], "key": list(keys)})
    assert validate(tmp_path, "student_id,q1,q2,q3\n1," + ",".join(marks), key).options == [list(options)]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (KEY.replace("q2,B", "q2,"), 'key.csv line 3: item "q2" has no key'),
        (KEY.replace("q2,B", "q2,AC"), "write two right answers as A|C"),
        (KEY.replace("q2,B", "q2,A,C"), "key.csv line 3: the row has more or fewer fields"),
        (KEY.replace("key", "answer"), 'no column "key"'),
    ],
    ids=range(4),
)
def test_faulty_keys(tmp_path, key, message):
    assert message in "\n".join(problems(tmp_path, EXTRACT, key))


@pytest.mark.parametrize(
    ("parameters", "model", "message"),
    [
        (PARAMETERS.replace("q3", "q4"), None, 'no parameters for these items of the key: "q3"'),
        (PARAMETERS.replace("1,0,0", "1,0,25"), None, 'line 2: c of item "q1"'),
        (PARAMETERS.replace("1,0,0", "1,inf,0"), None, "not a number"),
        (PARAMETERS + "q1,1,1,0\n", None, "given twice"),
        (PARAMETERS, "nrm", "parameters of the 2pl model"),
        (PARAMETERS, "rasch", "parameters of the 2pl model"),
        ("item_id,option,slope,intercept\nq1,A,1,0\nq2,B,1,0\nq3,C,1,0\n", None, 'no parameters for "B"'),
    ],
    ids=range(7),
)
def test_faulty_parameters(tmp_path, parameters, model, message):
    assert message in "\n".join(problems(tmp_path, EXTRACT, KEY, parameters, calibration={"model": model}))


def test_sheets_of_an_unkeyed_form_are_listed(tmp_path):
    key = "form_id,item_id,key\nX,q1,A\nY,q1,B\n"
    read = validate(tmp_path, "student_id,form_id,q1\n1,X,A\n2,y,B\n3,,A\n4,Z,A\n", key)
    assert list(read.items.key) == ["A", "B"]
    assert list(read.exclusions.student_id) == ["3", "4"]
    assert 'It has: "X", "Y"' in problems(tmp_path, "student_id,q1\n1,A\n", key)[1]


def test_oddities_are_warned_of(tmp_path):
    extract, key = simulated(seed=2)
    extract.loc[0, ["q0_erased", "class_id"]] = extract.loc[0, "q0"], ""
    extract.loc[200, "student_id"] = extract.loc[1, "student_id"]
    extract.loc[3, "q1_erased"] = "E"
    unscanned = extract[-20:].drop(columns=key.item_id + "_erased")
    read = validate(tmp_path, {"a.csv": extract[:-20].assign(gender="F"), "b.csv": unscanned}, key)
    expected = [
        'ignored: "gender"',
        'Very few marks are "E"',
        "line 2: the class_id is empty",
        "line 202: the student_id also occurs",
        "line 2: an erased mark equals",
        'No erasures were recorded in "b.csv"',
    ]
    assert [words in warning for words, warning in zip(expected, read.warnings, strict=True)] == [True] * 6
    assert read.erased[0, 0] == -1


def test_every_test_has_its_item_problems_named(tmp_path):
    extract = "student_id,test_id,q1\n1,maths,B\n1,reading,C\n"
    key = "test_id,item_id,key\nmaths,q1,A\nreading,q1,A\n"
    found = problems(tmp_path, extract, key, "item_id,option,slope,intercept\nq1,A,1,0\n")
    assert len(found) == 2
    assert 'no parameters for "B"' in found[0] and 'no parameters for "C"' in found[1]


def test_units_are_left_out_by_id_or_by_path_and_never_by_a_guess(tmp_path):
    extract = "student_id,district_id,school_id,q1,q2,q3\n1,D1,S,A,B,C\n2,D2,S,A,?,C\n3,D2,T,A,B,C\n4,D2,U,A,B,C\n"
    read = validate(tmp_path, extract, leave_out={"schools": ["D2/S", "T"]})
    assert list(read.sheets.student_id) == ["1", "4"] and "on request" in read.exclusions.reason[0]
    twice, absent = problems(tmp_path, extract, leave_out={"schools": ["S"], "classes": ["T"]})
    assert 'any of "D1/S", "D2/S"' in twice and 'have no "T"' in absent
