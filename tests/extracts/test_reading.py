import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondmark.errors import InputError
from secondmark.extracts.reading import read_marks
from secondmark.lineage.inputs import identify_inputs
from secondmark.schemas.settings import Settings
from tests.support import EXTRACT, HEADER, KEY, ingest, problems, simulated, to_long, validate, write

ACCENTED = EXTRACT.replace("002", "Zoë")
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252") + b"\x1a",
    "old mac": lambda text: text.replace("\n", "\r"),
    "semicolons": lambda text: "sep=;\n" + text.replace(",", ";"),
    "title": lambda text: "Spring, grade 5\n\n" + text,
    "padded": lambda text: text.replace(",", " , "),
    "no-break spaces and split accents": lambda text: text.replace(",", "\xa0,").replace("ë", "e\u0308"),
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "quoted": lambda text: "\n".join('"' + line.replace(",", '","') + '"' for line in text.splitlines()),
    "trailing commas": lambda text: text.replace("\n", ",,\n"),
    "letter case": lambda text: text.replace("q", "Q").replace("_id", " ID").replace(",A", ",a").replace(",B", ",b"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them(tmp_path, save):
    read = validate(tmp_path, save(ACCENTED), save(KEY))
    assert list(read.sheets.student_id) == ["001", "Zoë", "NA"]
    assert read.final.tolist() == [[0, 1, 2], [1, 1, 3], [0, 2, -1]]
    assert read.erased.tolist() == [[-1, 0, -1], [-1, -1, 2], [-1, -1, -1]]
    assert read.exclusions.empty


def test_digits_in_any_number_format(tmp_path):
    read = validate(tmp_path, "student_id,q1,q2\n1,1.0,02\n2,3,2.00\n", "item_id,key\nq1,01\nq2,2.0\n")
    assert (read.options, read.final.tolist()) == ([["1", "2", "3"]], [[0, 1], [2, 1]])


@given(
    st.lists(st.sampled_from(["row", "empty", "short", "spanning"]), min_size=1), st.sampled_from(["\n", "\r\n", "\r"])
)
def test_lines_are_counted_as_an_editor_does(tmp_path, kinds, newline):
    lines, expected = ["A title", "student_id,q1,q2,q3,remark"], {}
    for kind in ["row", *kinds]:
        number = len(lines) + 1
        lines += {
            "row": [f"{number},A,B,C,"],
            "empty": [""],
            "short": [f"{number},A"],
            "spanning": [f'{number},A,B,C,"left', "", 'early"'],
        }[kind]
        expected |= {} if kind == "empty" else {number: "malformed" if kind == "short" else str(number)}
    sheets = ingest(tmp_path, newline.join([*lines, ""])).sheets
    assert dict(zip(sheets.source_line, sheets.student_id.fillna("malformed"), strict=True)) == expected


@given(st.integers(0, 10**6))
def test_every_layout_and_order_gives_the_same_marks(tmp_path, seed):
    extract, key = simulated(students=90, items=5)
    random = np.random.default_rng(seed)
    extract = extract.sample(12, random_state=random)
    long = to_long(extract, key).sample(frac=1, random_state=random)
    shuffled = extract.sample(frac=1, axis=1, random_state=random)

    def cells(files):
        marks = ingest(tmp_path, files, key)
        labels = np.array([*marks.labels, "not given", ""])
        rows = np.hstack([labels[marks.final], labels[marks.erased]])
        return pd.DataFrame(rows, index=marks.sheets.student_id).sort_index()

    pd.testing.assert_frame_equal(cells({"a.csv": shuffled[:5], "b.csv": extract[5:]}), cells(extract))
    pd.testing.assert_frame_equal(cells({"a.csv": long[:23], "b.csv": long[23:]}), cells(extract))


@given(st.binary(max_size=60), st.integers(0, len(EXTRACT)))
def test_damage_is_refused_or_accounted_for(tmp_path, noise, place):
    try:
        read = validate(tmp_path, EXTRACT[:place].encode() + noise + EXTRACT[place:].encode())
    except InputError as error:
        assert all(problem.isprintable() for problem in error.problems)
    else:
        assert read.files.records.sum() == len(read.sheets) + len(read.exclusions)


def test_long_rows_without_a_change_are_no_erasures(tmp_path):
    read = validate(tmp_path, "student_id,item_id,initial,final\n1,q1,,A\n1,q2,B,\n2,q1,A,a\n2,q3,D,C\n")
    assert read.final.tolist() == [[0, -1, -2], [0, -2, 2]]
    assert read.erased.tolist() == [[-1, 1, -2], [-1, -2, 3]]
    assert list(read.sheets.source_line) == [2, 4]


@pytest.mark.parametrize(
    ("extract", "fragments"),
    [
        ("", ["extract.csv", 'no header with a column "student_id"']),
        (b"PK\x03\x04\x00\xff\xfe", ["Save the file as CSV"]),
        (HEADER + "1," + "0" * 200_000 + "x,B,C,,,\n", ['found "0000', '..."']),
        (HEADER, ["no rows below the header"]),
        (EXTRACT.replace("q3", "item3"), ["line 1", 'Only in the key: "q3"', '"item3", "item3_erased"']),
        (EXTRACT.replace("q3_erased", "remark"), ['there is no "q3_erased"']),
        (EXTRACT.replace("q3_erased", "Q2_erased"), ['more than one column is named "q2_erased"']),
        (EXTRACT.replace("_erased", ".erasure"), ["look like erased marks", '"q1_erased"']),
        (HEADER + "1,A,B\n2,A,B\n", ["line 2", "more or fewer fields", "No sheet is left"]),
        (EXTRACT.replace("002", '"002'), ["line 3", "quotation mark"]),
        (HEADER + '1,A,B,C,,,"\n2,A,B,C,,,\n', ["line 2", "quotation mark"]),
        (HEADER + '"1,",A,B,C,,,\n2",A,B,C,,,\n"3' + ",A,B,C,,,\n4" * 600_000, ["line 4", "quotation mark"]),
        ("student_id,item_id,final\n1,q1,A\n", ['no column "initial"']),
        ("student_id,item_id,initial,final\n1,q1,A,A\n1,x,A,A\n", ["line 3", '"q2", "q3"', '"x"']),
        ("student_id" + ",x" * 20_000 + "\n1\n", ["more than 20,000 columns"]),
    ],
    ids=range(15),
)
def test_unreadable_extracts_are_explained(tmp_path, extract, fragments):
    message = "\n".join(problems(tmp_path, extract))
    assert [fragment for fragment in fragments if fragment not in message] == []


def test_a_file_that_changes_after_it_was_hashed_is_refused(tmp_path):
    inputs = identify_inputs([write(tmp_path / "extract.csv", EXTRACT)], write(tmp_path / "key.csv", KEY))
    write(tmp_path / "extract.csv", EXTRACT + "004,A,A,A,,,\n")
    assert "changed while it was being read" in read_marks(inputs, Settings()).problems[0]


def test_namesakes_are_told_apart_by_their_folders(tmp_path):
    marks = ingest(tmp_path, {"north/e.csv": EXTRACT, "south/e.csv": EXTRACT, "south/f.csv": EXTRACT})
    assert list(marks.sheets.source_file.unique()) == ["north/e.csv", "south/e.csv", "f.csv"]
