"""Logs and long files in which one student's rows come from several occasions, files or hands."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import analyse, ingest, problems, validate

ITEMS = [f"q{number}" for number in range(1, 13)]
KEY = pd.DataFrame({"item_id": ITEMS, "key": [*"ABCD" * 3]})
FIRST, SECOND = "ABDDBBAAACCA", "ABCDABCDABAD"
ONE_ITEM = "item_id,key\nq1,A\n"


def sitting(marks, start, student="1", **columns):
    """An answer a minute. A dot is an item that was passed over."""
    times = pd.date_range(f"2026-{start}", periods=len(ITEMS), freq="min")
    rows = pd.DataFrame({"student_id": student, "item_id": ITEMS, "answer": [*marks], "time": times, **columns})
    return rows[rows.answer != "."]


def log(*sittings):
    return pd.concat([*sittings, sitting(FIRST, "04-20 09:00", "2")], ignore_index=True)


def first_sheet(read):
    """The final and the erased marks of student 1, who must have one sheet."""
    (row,) = np.flatnonzero(read.sheets.student_id == "1")
    return tuple(
        "".join("ABCD"[code] if code >= 0 else "." for code in part[row]) for part in (read.final, read.erased)
    )


CLOCKS = {
    "dates": lambda rows: rows,
    "milliseconds": lambda rows: rows.assign(time=rows.time.dt.as_unit("ms").astype("int64")),
    "spreadsheet": lambda rows: rows.assign(time=(rows.time - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)),
    "numbers": lambda rows: rows.assign(time=rows.time.rank()),
    "none": lambda rows: rows.drop(columns="time"),
}


@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
@pytest.mark.parametrize("numbered", [False, True])
def test_a_second_sitting_makes_no_changes(tmp_path, clock, numbered):
    rows = log(sitting(FIRST, "04-20 09:00", attempt=1), sitting(SECOND, "05-11 10:00", attempt=2))
    read = validate(tmp_path, clock(rows if numbered else rows.drop(columns="attempt")), KEY)
    assert first_sheet(read) == (FIRST, "." * 12)
    assert list(read.exclusions.source_line) == list(range(14, 26))
    assert "later sitting" in read.exclusions.reason[0]
    (warning,) = read.warnings
    assert warning.startswith("extract.csv line 14:") and "second sitting" in warning


@pytest.mark.parametrize(
    ("later", "start"),
    [("ABCDAB......", "04-20 14:00"), ("..C.A.CD.BAD", "05-11 09:00"), ("BCABCCBBBDDB", "04-21 09:00")],
    ids=["given up, with answers repeated", "weeks later", "every answer differs"],
)
@pytest.mark.parametrize("clock", ["dates", "milliseconds", "spreadsheet"])
def test_a_retake_leaves_the_first_sittings_changes(tmp_path, later, start, clock):
    change = sitting("C...........", "04-20 08:55")
    read = validate(tmp_path, CLOCKS[clock](log(change, sitting(FIRST, "04-20 09:00"), sitting(later, start))), KEY)
    assert first_sheet(read) == (FIRST, "C" + "." * 11)


@pytest.mark.parametrize("attempts", [({}, {}), ({"attempt": 1}, {"attempt": 2})])
@pytest.mark.parametrize("start", ["04-21 09:00", "05-11 09:00"])
def test_a_second_morning_or_a_make_up_is_the_same_sheet(tmp_path, attempts, start):
    parts = sitting("ABDDBB......", "04-20 09:00", **attempts[0]), sitting("......AAACCA", start, **attempts[1])
    read = validate(tmp_path, log(*parts), KEY)
    assert first_sheet(read) == (FIRST, "." * 12)
    assert read.exclusions.empty and read.warnings == []


@pytest.mark.parametrize(("start", "warnings"), [("04-20 19:00", 0), ("05-11 19:00", 1)])
def test_answers_that_are_corrected_after_hours_are_changes(tmp_path, start, warnings):
    read = validate(tmp_path, log(sitting(FIRST, "04-20 09:00"), sitting("..C.A.CD.B.D", start)), KEY)
    assert first_sheet(read) == ("ABCDABCDABCD", "..D.B.AA.C.A")
    assert ["a week or more" in warning for warning in read.warnings] == [True] * warnings


def test_retakes_need_not_be_sought(tmp_path):
    rows = log(sitting(FIRST, "04-20 09:00"), sitting(SECOND, "04-21 09:00"))
    read = validate(tmp_path, rows, KEY, layout={"events": {"find_retakes": False}})
    assert first_sheet(read) == (SECOND, "..D.B.AA.CCA")


def test_an_attempt_that_counts_an_items_answers_hides_no_change(tmp_path):
    parts = [
        sitting(marks, start, student, attempt=attempt)
        for student in "134"
        for marks, start, attempt in ((FIRST, "04-20 09:00", 1), ("..C.........", "04-20 09:15", 2))
    ]
    read = validate(tmp_path, log(*parts), KEY)
    assert first_sheet(read)[1] == "..D........." and "number the answers" in read.warnings[0]


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_sittings_do_not_depend_on_the_order_of_the_rows(tmp_path, seed):
    rows = log(sitting(FIRST, "04-20 09:00"), sitting("C" + "." * 11, "04-20 09:30"), sitting(SECOND, "05-11 10:00"))
    marks = ingest(tmp_path, rows.sample(frac=1, random_state=seed), KEY)
    analysed = marks.sheets.later_sitting == 0
    assert np.count_nonzero(marks.erased[analysed] >= 0) == 1 and (~analysed).sum() == 1


@pytest.mark.parametrize(
    ("first", "later", "left_out"),
    [(FIRST, SECOND, 12), ("ABDDBB      ", "      AAACCA", 0)],
    ids=["retake", "make-up"],
)
def test_attempts_in_a_long_file(tmp_path, first, later, left_out):
    rows = log(sitting(later, "05-11 10:00", attempt=10), sitting(first, "04-20 09:00", attempt=9))
    long = rows.assign(initial=rows.answer, final=rows.answer).drop(columns=["answer", "time"])
    read = validate(tmp_path, long, KEY)
    assert first_sheet(read) == (FIRST, "." * 12) and len(read.exclusions) == left_out


TIMED = "student_id,item_id,answer,time\n1,q1,A,2026-04-20 09:05:00\n1,q1,B,2026-04-20 09:01:00\n3,q1,A,\n"


@pytest.mark.parametrize(
    "untimed", ["student_id,item_id,answer\n2,q1,B\n2,q1,A\n", "student_id,item_id,answer,time\n2,q1,B,\n2,q1,A,\n"]
)
def test_a_log_without_times_leaves_the_others_theirs(tmp_path, untimed):
    read = validate(tmp_path, {"a.csv": TIMED, "b.csv": untimed}, ONE_ITEM)
    assert (read.final.tolist(), read.erased.tolist()) == ([[0], [0], [0]], [[1], [-1], [1]])
    assert read.warnings[0].startswith("b.csv line 3: the row has no time")


@pytest.mark.parametrize("other", ["student_id,item_id,answer\n1,q1,C\n", "time,student_id,item_id,answer\n7,1,q1,C\n"])
def test_answers_that_cannot_be_put_in_order_are_refused(tmp_path, other):
    (problem,) = problems(tmp_path, {"a.csv": TIMED, "b.csv": other}, ONE_ITEM)
    assert problem.startswith("b.csv line 2 and a.csv line 3: two answers to one item cannot be put in order")


@pytest.mark.parametrize("as_long", [False, True])
def test_every_detail_in_a_students_rows_is_kept_or_named(tmp_path, as_long):
    rows = log(sitting(FIRST, "04-20 09:00")).assign(
        class_id="c", administrator="Young", batch="b1", transcribed="", mode="online", class_name="Oak"
    )
    rows.loc[0, ["class_name", "mode"]] = "", "Online"
    rows.loc[7, ["administrator", "batch", "transcribed", "mode"]] = "Adams", "b2", "yes", "paper"
    if as_long:
        rows = rows.assign(initial=rows.answer, final=rows.answer).drop(columns=["answer", "time"])
    files = {"a.csv": rows[:5], "b.csv": rows[5:]}
    tables = analyse(tmp_path, files, KEY)
    details = tables["students"][["administrator", "batch", "transcribed", "mode"]].values.tolist()
    assert details == [["Adams; Young", "b1; b2", True, "online"], ["Young", "b1", False, "online"]]
    assert tables["classes"][["administrator", "class_name"]].values.tolist() == [["Young; Adams", "Oak"]]
    assert [message.split(",")[0] for message in tables["warnings"].message[:3]] == [
        'b.csv line 4: the batch is "b2"',
        'b.csv line 4: the mode is "paper"',
        'b.csv line 4: the administrator is "Adams"',
    ]
    assert list(validate(tmp_path, files, KEY, leave_out={"batches": ["b2"]}).sheets.student_id) == ["2"]
