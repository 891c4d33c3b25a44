import gzip
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from secondmark.schemas.layouts import MULTIPLE, NOT_GIVEN, NOT_REACHED, OMITTED
from tests import layouts
from tests.support import EXTRACT, HEADER, KEY, analyse, ingest, problems, simulated, validate

SPANS = {"student_id": (1, 3), "school_name": (4, 6), "final": (10, 3), "erased": (14, 3)}
FIXED = {"columns": {name: {"start": start, "length": length} for name, (start, length) in SPANS.items()}}
LINES = "001Peña  ABC  A \n002Elm   bbd   c\nNA Oak   AC     \n"
FINAL, ERASED = [[0, 1, 2], [1, 1, 3], [0, 2, -1]], [[-1, 0, -1], [-1, -1, 2], [-1, -1, -1]]
STRINGS = {"columns": {"final": "answers", "erased": "erasures"}}
TWO_MARKS = {"columns": {field: "{item}" + ending for field, ending in layouts.TWO_MARKS.items()}}
LOG = "student_id,item_id,time,answer\n"


@settings(max_examples=3, phases=[Phase.generate])
@given(st.integers(0, 10**6), st.integers(5, 14), st.integers(2, 5))
def test_one_administration_gives_the_same_tables_in_every_layout(tmp_path, seed, items, options):
    extract, key = simulated(seed, students=300, items=items, options=options, rate=0.2)
    random = np.random.default_rng(seed)
    for item in key.item_id:
        extract.loc[random.random(len(extract)) < 0.05, [item, f"{item}_erased"]] = ""
        # Two marks with darkness cannot show an answer that was erased and left blank.
        extract.loc[extract[item] == "", f"{item}_erased"] = ""
    extract = extract.assign(mode="online")

    def tables(write):
        shuffled = extract.sample(frac=1, random_state=random, ignore_index=True)
        files, chosen = write(shuffled, list(key.item_id))
        found = analyse(tmp_path / write.__name__, files, key.sample(frac=1, random_state=random), **chosen)
        for name in ("students", "erasures"):
            placeless = found[name].drop(columns=["source_file", "source_line"])
            found[name] = placeless.sort_values("student_id", kind="stable", ignore_index=True)
        same = found.keys() - {"files", "batches", "warnings"}
        return {name: found[name] for name in same}

    expected = tables(layouts.wide)
    assert expected["students"].p_value.notna().any() and expected["students"].omitted.any()
    for write in layouts.LAYOUTS[1:]:
        for name, table in tables(write).items():
            pd.testing.assert_frame_equal(table, expected[name], rtol=1e-9, atol=1e-12, obj=f"{write.__name__} {name}")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("cp1252") + b"\x1a",
        lambda text: "\n\n".join(line.rstrip() for line in text.splitlines()),
        lambda text: text.replace("ñ", "n\u0303"),
        lambda text: text.replace("Peña  ", "Peña "),
    ],
    ids=["bom", "windows", "trimmed", "split accent", "padded by bytes"],
)
def test_fixed_width_as_people_save_it(tmp_path, save):
    read = validate(tmp_path, save(LINES), layout=FIXED)
    assert (read.final.tolist(), read.erased.tolist()) == (FINAL, ERASED)
    assert read.sheets[["student_id", "school_name"]].values.tolist() == [
        ["001", "Peña"],
        ["002", "Elm"],
        ["NA", "Oak"],
    ]


def test_fixed_width_lines_keep_their_numbers_and_odd_ones_are_listed(tmp_path):
    lines = [f"{number:03}Elm   ABC     " for number in range(30)]
    lines[4] = lines[4].replace("Elm ", "Elm")
    read = validate(tmp_path, "\n".join(["A title", "", *lines]), layout=FIXED | {"header_lines": 1})
    assert (read.sheets.source_line[0], list(read.exclusions.source_line)) == (3, [7])


def test_a_string_is_read_by_the_positions_of_each_form(tmp_path):
    key = "form_id,item_id,key,position\nX,ant,A,1\nX,bee,B,3\nY,ant,A,2\nY,bee,B,1\n"
    extract = "student_id, form_id, answers, erasures\n1, X, A7B,   A\n2, Y, BA, \n3, Y, BA9,\n4, Y, BAC,\n"
    read = validate(tmp_path, extract, key, layout=STRINGS, marks={"not_given": ["9"]})
    assert list(read.items.item_id) == ["ant", "bee", "bee", "ant"]
    assert (read.final.tolist(), read.erased[0].tolist()) == ([[0, 1], [1, 0], [1, 0]], [-1, 0])
    assert read.exclusions.reason[0].startswith("the string of answers goes on")


def test_a_padded_header_alone_shifts_no_string(tmp_path):
    read = validate(tmp_path, "student_id, answers, erasures\n001,ABC, A\n002,BBD,  C\nNA,AC,\n", layout=STRINGS)
    assert (read.final.tolist(), read.erased.tolist()) == (FINAL, ERASED)


@pytest.mark.parametrize(
    ("marks", "limits", "expected"),
    [
        ("A,9,-,-,", {}, (0, OMITTED)),
        ("A,5,-,-,", {}, (0, OMITTED)),
        ("A,4,-,-,", {}, (OMITTED, OMITTED)),
        ("-,-,-,-,", {}, (OMITTED, OMITTED)),
        ("A,9,B,2,", {}, (0, OMITTED)),
        ("A,6,B,3,", {}, (0, 1)),
        ("B,3,A,6,", {}, (0, 1)),
        ("A,6,B,4,N", {}, (MULTIPLE, OMITTED)),
        ("A,f,B,a,", {}, (0, 1)),
        ("A,15,B,11,", {}, (MULTIPLE, OMITTED)),
        ("A,B,B,F,Y", {}, (0, 1)),
        ("A,9,B,3,", {"darkness": {"erasure_from": 4}}, (0, OMITTED)),
        (
            "A,4,B,2,",
            {"darkness": {"valid_from": 4, "least_gap": 2}, "darkness_by_batch": {"7": {"erasure_from": 2}}},
            (0, 1),
        ),
    ],
)
def test_two_marks_follow_the_thresholds(tmp_path, marks, limits, expected):
    header = "student_id,batch," + ",".join("q1" + ending for ending in layouts.TWO_MARKS.values())
    rows = f"{header}\n1,7,{marks}\n"
    read = ingest(tmp_path, rows, "item_id,key\nq1,A\n", layout=TWO_MARKS | limits)
    codes = (read.final[0, 0], read.erased[0, 0])
    assert tuple("AB".index(read.labels[code]) if code >= 0 else code for code in codes) == expected


def test_a_log_counts_the_first_and_last_answer(tmp_path):
    events = [
        "1,q1,10,C",
        "1,q1,9,B",
        "1,q1,11,A",
        "1,q2,1,B",
        "1,q2,2,A",
        "1,q2,3,B",
        "2,q3,1,C",
        "2,q3,2,",
        "2,q1,3,A",
    ]
    read = validate(tmp_path, LOG + "\n".join([*events, "2,,0,", "1,q3,12,C"]))
    assert (read.final.tolist(), read.erased.tolist()) == ([[0, 1, 2], [0, -1, -1]], [[1, -1, -1], [-1, -1, 2]])
    assert list(read.sheets["mode"]) == ["online"] * 2 and read.files.analysed[0] == 11


def test_a_logs_times_and_events_can_be_declared(tmp_path):
    events = ["1,q1,1/2/26 9:05,B,Pick", "1,q1,12/31/25 9:05,A,pick", "1,q1,1/3/26 9:05,A,strike", "2,q1,,A,pick"]
    extract, key = LOG.replace("\n", ",event\n") + "\n".join(events), "item_id,key\nq1,A\n"
    assert 'several kinds of event carry an answer: "pick", "strike"' in problems(tmp_path, extract, key)[0]
    chosen = {"answer": ["pick"]}
    assert 'line 2, column "time": found "1/2/26' in problems(tmp_path, extract, key, layout={"events": chosen})[0]
    read = validate(tmp_path, extract, key, layout={"events": chosen | {"time_format": "%m/%d/%y %H:%M"}})
    assert (read.final[0, 0], read.erased[0, 0]) == (1, 0) and '"strike"' in read.warnings[0]


def test_codes_stay_distinct_and_details_reach_the_tables(tmp_path):
    header = "student_id,school_id,class_id,Litho,batch,mode,administrator,transcribed,school_name,q1,q2,q3\n"
    rows = "1,s,c,07,b2,Paper,Room 4,Y,Peña,A,8,*\n2,s,c,08,b1,paper,Room 4,,Peña,r,B,9\n"
    rows += "3,s,c,09,b2,PAPER,,no,Pena,A|C,,C\n"
    marks = {"omitted": [8], "multiple": ["*"], "not_reached": ["r"], "not_given": [9]}
    chosen = {"marks": marks, "layout": {"columns": {"serial": "litho"}}}
    final = validate(tmp_path, header + rows, **chosen).final.tolist()
    assert final == [[0, OMITTED, MULTIPLE], [NOT_REACHED, 1, NOT_GIVEN], [MULTIPLE, OMITTED, 2]]
    tables = analyse(tmp_path, header + rows, **chosen)
    assert tables["students"][list(marks)].values.tolist() == [[1, 1, 0, 0], [0, 0, 1, 1], [1, 1, 0, 0]]
    assert tables["items"][list(marks)].values.tolist() == [[0, 1, 1, 0], [2, 0, 0, 0], [0, 1, 0, 1]]
    assert tables["students"][["serial", "transcribed"]].values.tolist() == [["07", True], ["08", False], ["09", False]]
    details = ["school_name", "mode", "administrator", "batch", "transcribed_sheets"]
    for name in ("classes", "schools"):
        assert tables[name][details].values.tolist() == [["Peña", "paper", "Room 4", "b2; b1", 1]]


def test_files_take_the_layout_that_fits_their_name(tmp_path):
    paper = {"files": "*.DAT", "columns": FIXED["columns"] | {"test_id": {"value": "{file}"}}}
    files = {
        "Math.dat.gz": gzip.compress(LINES.encode()),
        "log.csv": LOG.replace("\n", ",test_id\n") + "9,q1,0,A,math\n",
    }
    sheets = validate(tmp_path, files, layout=[paper]).sheets
    assert list(sheets.test_id) == ["Math"] * 4 and list(sheets["mode"].fillna("")) == ["", "", "", "online"]


def test_numbers_in_workbooks_and_parquet_are_read_as_written(tmp_path):
    extract = pd.DataFrame({"student_id": [123456789012345.0, 2.0], "q1": [1.0, np.nan], "q2": [2, 1]})
    key = {"key.xlsx": layouts.as_workbook(Key=pd.DataFrame({"Item": ["q1", "q2"], "Right": [1, 2]}))}
    for files, line in (({"e.xlsx": layouts.as_workbook(Data=extract)}, 4), ({"e.parquet": extract.to_parquet()}, 1)):
        read = validate(tmp_path, files, key, None, key={"columns": {"item_id": "item", "key": "Right"}})
        assert (list(read.sheets.student_id), read.final.tolist()) == (["123456789012345", "2"], [[0, 1], [-1, 0]])
        assert (read.sheets.source_file[0], read.sheets.source_line[0]) == (*files, line)


def test_joined_files_and_a_key_row(tmp_path):
    read = validate(tmp_path, EXTRACT + HEADER + "Answer Key,A,B,D,,,\n4,A,A,A,,,\n")
    assert list(read.sheets.source_line) == [2, 3, 4, 7] and list(read.exclusions.reason) == ["the row holds the key"]
    assert read.warnings[0].startswith('extract.csv line 6: this key row differs from key.csv, which was used, on "q3"')


def zipped(**parts):
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


SMALL = pd.DataFrame({"student_id": ["1"], "q1": "A", "q2": "B", "q3": "C"})
REFUSED = {
    "cut csv": (lambda: EXTRACT + "4,A,B", {}, "line 5: the file ends in the middle"),
    "cut fixed": (lambda: LINES + "004Elm   AB", FIXED, "line 4: the file ends in the middle"),
    "cut gzip": (lambda: {"e.csv.gz": gzip.compress(EXTRACT.encode())[:-9]}, {}, "cut short"),
    "cut parquet": (lambda: {"e.parquet": SMALL.to_parquet()[:-9]}, {}, "cut short"),
    "cut workbook": (lambda: {"e.xlsx": layouts.as_workbook(Data=SMALL)[:-99]}, {}, "cut short"),
    "long line": (lambda: EXTRACT + "x" * 2**20 + "x\n", {}, "line 5: the line is longer than 1 MiB"),
    "gzip bomb": (lambda: {"e.gz": gzip.compress(bytes(2**24)) * 17}, {}, "unpacks to more than 256 MiB"),
    "zip bomb": (lambda: {"e.xlsx": zipped(sheet=bytes(2**28 + 1))}, {}, "unpacks to more than 256 MiB"),
    "far cell": (lambda: {"e.xlsx": zipped(sheet='<dimension ref="A1:XFD1048576"/>')}, {}, "cell XFD1048576"),
    "worksheet": (lambda: {"e.xlsx": layouts.as_workbook(Data=SMALL)}, {"worksheet": "x"}, 'among "Data"'),
    "no column": (lambda: EXTRACT, {"columns": {"batch": "Run"}}, 'no column "Run", which the layout gives for batch'),
    "no pattern": (lambda: EXTRACT, {"columns": {"erased": "E{position}"}}, 'finds nothing for "e1", "e2", "e3"'),
    "short span": (lambda: LINES, {"columns": FIXED["columns"] | {"final": {"start": 10, "length": 2}}}, 'for "q3"'),
    "no span": (lambda: LINES, {"columns": {"student_id": {"start": 1, "length": 3}}}, "name items differently"),
    "unknown in string": (lambda: LINES.replace("bbd", "b*d"), FIXED, 'line 2, item "q2": found "*"'),
    "unknown in log": (lambda: LOG + "1,q1,1,A\n1,q1,2,?\n", {}, 'line 3, column "answer": found "?"'),
    "visits": (lambda: LOG + "".join(f"{n},q1,1,A\n{n},q1,2,\n" for n in range(11)), {}, "line 3: an item's last"),
    "trimmed": (lambda: "student_id,answers,erasures\n1,ABC,B\n2,ABC,C\n3,ABC,B A\n", STRINGS, "leading blanks"),
    "darkness": (
        lambda: layouts.two_marks(SMALL.assign(q1_erased="", q2_erased="", q3_erased=""), ["q1", "q2", "q3"])[0][
            "e.csv"
        ].replace(b",8,", b",G,"),
        TWO_MARKS,
        'line 2, column "q1_dark": found "G"',
    ),
}


@pytest.mark.parametrize(("extract", "layout", "message"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_read_is_explained(tmp_path, extract, layout, message):
    assert message in problems(tmp_path, extract(), KEY, layout=layout)[0]


def test_limits_on_items_and_options(tmp_path):
    key = "item_id,key\n" + "".join(f"q{number},A\n" for number in range(2_001))
    assert "more than 2,000 items" in problems(tmp_path, EXTRACT, key)[0]
    assert "12 options at most" in problems(tmp_path, EXTRACT, marks={"options": [*"ABCDEFGHIJKLM"]})[0]


@pytest.mark.parametrize("layout", [layouts.wide, layouts.long])
def test_many_files_keep_their_own_names_and_lines(tmp_path, layout):
    extract, key = simulated(seed=2)
    extract.loc[399, "q3"] = "?"
    files = {f"{name}.csv": layout(own, list(key.item_id))[0]["e.csv"] for name, own in extract.groupby("class_id")}
    last, rows = max(files), 1 if layout is layouts.wide else len(key)
    line = 2 + rows * (sum(extract.class_id + ".csv" == last) - 1) + 3 * (rows > 1)
    assert problems(tmp_path, files, key)[0].startswith(f"{last} line {line}, column")
    sheets = validate(tmp_path, files, key, marks={"omitted": ["?"]}).sheets
    assert list(sheets.source_file) == list(extract.class_id + ".csv")
    assert list(sheets.source_line) == list(2 + rows * extract.groupby("class_id").cumcount())
