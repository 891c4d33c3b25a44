"""Files that could be read without an error, and wrongly."""

import tomllib
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from secondmark.extracts.starter.draft import draft_settings
from secondmark.lineage.inputs import identify_alone
from tests import layouts
from tests.support import EXTRACT, KEY, ingest, problems, simulated, to_long, validate, write

DIGITS = dict(zip("ABCD", "1234", strict=True))


def with_flags(raised, lowered, spelling):
    extract, key = simulated(seed=5, students=120)
    flags = {name: np.where(extract[name] != "", raised, lowered) for name in key.item_id + "_erased"}
    if spelling == "scored":
        extract[key.item_id] = (extract[key.item_id] == list(key.key)).astype(int)
        return extract.assign(**flags), key.assign(key=1)
    extract, key = (table.replace(DIGITS) if spelling == "digits" else table for table in (extract, key))
    return extract.assign(**flags), key


@pytest.mark.parametrize(
    ("raised", "lowered", "spelling"),
    [
        ("Y", "N", "letters"),
        ("x", "", "letters"),
        ("TRUE", "FALSE", "digits"),
        ("1", "0", "letters"),
        ("1", "0", "digits"),
        ("1", "", "digits"),
        ("1", "0", "scored"),
        ("1", "", "scored"),
    ],
)
def test_flags_are_not_taken_for_erased_marks(tmp_path, raised, lowered, spelling):
    extract, key = with_flags(raised, lowered, spelling)
    draft = draft_settings(identify_alone(Path(write(tmp_path / "e.csv", extract))))
    assert "omitted" not in tomllib.loads(draft)["marks"] and "seem to hold flags" in draft
    for codes in ([], [lowered], [raised, lowered]):
        (problem,) = ingest(tmp_path, extract, key, marks={"omitted": list(filter(None, codes))}).problems
        assert "seem to be flags" in problem


def test_flags_in_a_long_file_are_refused_too(tmp_path):
    rows = "student_id,item_id,final,erased\n1,q1,A,Y\n1,q2,B,N\n1,q3,C,N\n"
    chosen = {"layout": {"columns": {"erased": "erased"}}, "marks": {"omitted": ["Y", "N"]}}
    assert "seem to be flags" in problems(tmp_path, rows, **chosen)[0]


def test_a_filler_or_a_first_answer_in_the_erased_columns_is_no_flag(tmp_path):
    extract, key = (table.replace(DIGITS) for table in simulated(seed=5, students=120))
    names, expected = key.item_id + "_erased", (extract[key.item_id + "_erased"] != "").sum(axis=None)
    filled = extract.assign(**extract[names].replace("", "0"))
    first = extract.assign(**extract[names].mask(extract[names] == "", extract[key.item_id].to_numpy()))
    for table in (filled, first):
        assert np.count_nonzero(validate(tmp_path, table, key, marks={"omitted": [0]}).erased >= 0) == expected


@pytest.mark.parametrize(
    ("places", "words"), [(1, "1 item to the left"), (-1, "1 item to the right"), (2, "2 items to the left")]
)
@pytest.mark.parametrize("field", ["erased", "initial"])
def test_a_string_that_is_declared_in_the_wrong_place_stops_the_run(tmp_path, places, words, field):
    extract, key = simulated(seed=5, students=120, items=20)
    if field == "initial":
        names = key.item_id + "_erased"
        extract[names] = extract[names].mask(extract[names] == "", extract[key.item_id].to_numpy())
    files, chosen = layouts.fixed_width(extract, list(key.item_id))
    columns = chosen["layout"]["columns"]
    columns[field] = columns.pop("erased")
    assert ingest(tmp_path, files, key, **chosen).problems == []
    columns[field]["start"] += places
    (problem,) = problems(tmp_path, files, key, **chosen)
    assert f"the {field} marks seem to be declared" in problem and f"move {field} {words}" in problem


def test_marks_that_were_erased_and_made_again_are_no_shift(tmp_path):
    extract, key = simulated(seed=5, students=400, items=20, rate=0.1)
    for item in key.item_id:
        extract.loc[(extract[f"{item}_erased"] != "") & (extract.index % 3 == 0), f"{item}_erased"] = extract[item]
    assert ingest(tmp_path, extract, key).problems == []


def schools(*ids):
    return pd.DataFrame({"student_id": range(1, len(ids) + 1), "school_id": ids, "q1": "A", "q2": "B", "q3": "C"})


def test_an_id_that_a_spreadsheet_respelt_is_one_school(tmp_path):
    read = validate(tmp_path, schools("41", "41.0", "'41", '="41"', "5.0", "5.1"))
    assert list(read.sheets.school_id) == ["41"] * 4 + ["5.0", "5.1"]
    (warning,) = read.warnings
    assert warning.startswith('extract.csv line 3: the school_id "41.0" was read as "41"')
    assert "leading zeros" in validate(tmp_path, schools("041", "41.0")).warnings[0]


@pytest.mark.parametrize("name", ["student_id", "school_id"])
@pytest.mark.parametrize("rounded", ["4.80007E+11", "4,8E+11", "4.80007e+11"])
def test_an_id_that_lost_digits_stops_the_run(tmp_path, name, rounded):
    extract = schools("1", "2", "3").assign(**{name: ["12E3", "1e+05", rounded]})
    (problem,) = problems(tmp_path, extract)
    assert problem.startswith(f'extract.csv line 4: the {name} is "{rounded}", a number in scientific notation (1 ')


@pytest.mark.parametrize("placeholder", ["NULL", "NA", "n/a", "000", "0", "9999", "-9", "#N/A", "."])
def test_an_id_that_stands_for_none_is_kept_with_a_warning(tmp_path, placeholder):
    read = validate(tmp_path, schools("001", placeholder, "998", "999"))
    (warning,) = read.warnings
    assert warning.startswith(f'extract.csv line 3: the school_id is "{placeholder}", which often stands for a missing')
    assert "(1 such sheet)" in warning and read.sheets.school_id[1] == placeholder


def test_columns_without_a_header_are_named_if_they_hold_anything(tmp_path):
    extract, key = simulated(students=60, items=3)
    for table in (extract, to_long(extract, key)):
        text = table.assign(first="", second="x").to_csv(index=False).replace("first,second", ",")
        (warning,) = ingest(tmp_path, text, key).warnings
        assert f'1 column was ignored: "column {table.shape[1] + 2}"' in warning


def test_a_keys_other_columns_are_named(tmp_path):
    (warning,) = validate(tmp_path, EXTRACT, "item_id,key,key2,\nq1,A,,\nq2,B,C,\nq3,C,,FT\n").warnings
    assert warning.startswith('key.csv line 1: 2 columns were ignored: "key2", "column 4"')


def test_characters_that_no_field_reads_are_named(tmp_path):
    spans = {"student_id": {"start": 1, "length": 2}, "final": {"start": 9, "length": 3}}
    (warning,) = validate(tmp_path, "01 Elm  ABC\n02 Oak  ABD  C\n", layout={"columns": spans}).warnings
    assert 'the characters at "3-8", "12-14" were ignored' in warning


def test_worksheets_that_are_not_read_are_named(tmp_path):
    buffer = BytesIO()
    with pd.ExcelWriter(buffer, engine="xlsxwriter") as book:
        schools("1").to_excel(book, sheet_name="North", index=False)
        schools("2").rename(columns={"student_id": "pupil"}).to_excel(book, sheet_name="South", index=False)
        schools("3").to_excel(book, sheet_name="East", index=False)
        book.sheets["East"].hide()
        book.book.add_worksheet("Empty")
    (warning,) = validate(tmp_path, {"e.xlsx": buffer.getvalue()}).warnings
    assert 'were ignored: "South", "East".' in warning


def test_nested_parquet_cells_do_not_pass_for_empty(tmp_path):
    extract = schools("1", "2").assign(q1_erased=[["B"], []], q2_erased=[["A", "C"], None], q3_erased="")
    read = validate(tmp_path, {"e.parquet": extract.to_parquet()})
    assert (read.erased >= 0).tolist() == [[True, True, False], [False] * 3]
    nested = extract.assign(q3_erased=[{"mark": "A"}, None]).to_parquet()
    assert 'line 1, column "q3_erased": found "(NESTED DATA)"' in problems(tmp_path, {"e.parquet": nested})[0]


@pytest.mark.parametrize("name", ["Peña", "Nguyễn", "Школа", "学校"])
def test_a_stray_byte_in_utf8_is_named(tmp_path, name):
    content = schools(name, "St Mary?s", name).to_csv(index=False).encode().replace(b"?", b"\x92")
    (problem,) = problems(tmp_path, content)
    assert problem.startswith("extract.csv line 3: the byte 0x92 is not UTF-8, although line 2 is written in it")


def test_windows_1252_that_is_valid_utf8_in_places_is_read_whole(tmp_path):
    names = ["Peña", "JOSÉ\u2019S", "«\xa0Liberté\xa0»", "„Groß“", "SÃO JOÃO"]
    read = validate(tmp_path, schools(*names).to_csv(index=False).encode("cp1252"), KEY)
    assert list(read.sheets.school_id) == [name.replace("\xa0", " ") for name in names]
