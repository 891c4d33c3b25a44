import io
import shutil

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import secondmark
from secondmark.reports.public import public_files
from secondmark.schemas.tables import TABLES, conform_tables
from tests.audit.commands import command
from tests.support import DATA, analyse, made_from, simulated

SIZES = st.lists(st.sampled_from([1, 4, 5, 9, 10, 30]), min_size=1, max_size=4)
COLUMNS = ["district_id", "school_id", "student_id"]


def published(tables):
    files = made_from(tables, lambda stored: public_files(stored, 10))
    ids = {"district_id": str, "school_id": str}
    return {
        name.removesuffix(".csv"): pd.read_csv(io.BytesIO(content), dtype=ids)
        for name, content in files.items()
        if name.endswith(".csv")
    } | {"notes": files["README.txt"].decode()}


def tables_of(sheets):
    frames = {"students": sheets, "tests": pd.DataFrame({"students": [len(sheets)]})}
    for name, ids in (("districts", COLUMNS[:1]), ("schools", COLUMNS[:2])):
        frames[name] = sheets.groupby(ids).size().rename("students").reset_index().assign(flagged=True, p_value=0.001)
    frames |= {"classes": pd.DataFrame(), "exclusions": pd.DataFrame()}
    return conform_tables({name: frame.reindex(columns=TABLES[name].columns) for name, frame in frames.items()}, TABLES)


@given(
    st.lists(st.tuples(SIZES, st.sampled_from([0, 0, 3, 12])), min_size=1, max_size=4),
    st.integers(1, 12),
    st.sampled_from(["nobody moves", "within districts", "anywhere"]),
)
def test_no_small_group_can_be_read_or_worked_out(districts, tests, moving):
    """Each district has its schools' sizes and its students without a school. Everyone sits every test."""
    rows = []
    for district, (sizes, loose) in enumerate(districts):
        for school, size in enumerate([*sizes, loose]):
            home = {"nobody moves": (district, school), "within districts": district, "anywhere": ""}[moving]
            school_id = None if school == len(sizes) else f"S{school}"
            rows += [(f"D{district}", school_id, f"{home} {number}") for number in range(size)]
    sheets = pd.DataFrame(rows * tests, columns=COLUMNS)
    public = published(tables_of(sheets))

    assert public["state"].suppressed[0] or public["state"].students[0] == sheets.student_id.nunique() >= 10
    for name, ids in (("districts", COLUMNS[:1]), ("schools", COLUMNS[:2])):
        table = public[name]
        assert table[table.suppressed].drop(columns=[*ids, "suppressed"]).isna().all(axis=None)
        shown = table[~table.suppressed].set_index(ids)
        students = sheets.groupby(ids).student_id
        assert list(shown.students) == list(students.nunique()[shown.index]) and (shown.students >= 10).all()
        assert list(shown.sheets) == list(students.size()[shown.index])
        # What a total holds beyond the rows that are shown.
        rest = sheets[~sheets.set_index(ids).index.isin(shown.index)]
        assert public["state"].suppressed[0] or not 0 < rest.student_id.nunique() < 10
    for district in public["districts"].itertuples():
        if district.suppressed:
            assert public["schools"].suppressed[public["schools"].district_id == district.district_id].all()
        else:
            assert not 0 < rest.student_id[rest.district_id == district.district_id].nunique() < 10
    if all(min(sizes) >= 10 and not loose for sizes, loose in districts):
        assert not public["schools"].suppressed.any()


def test_five_students_at_two_schools_do_not_pass_for_ten():
    movers = [("D1", school, f"mover {number}") for school in ("S1", "S2") for number in range(5)]
    others = [(district, "S3", f"{district} {number}") for district in ("D2", "D3") for number in range(20)]
    public = published(tables_of(pd.DataFrame(movers + others, columns=COLUMNS)))
    assert list(public["districts"].suppressed) == [True, True, False]
    assert public["state"].loc[0, ["students", "sheets"]].tolist() == [45, 50]


def test_a_class_that_was_left_out_is_mentioned(tmp_path):
    extract, key = simulated()
    first = extract.iloc[0]
    public = published(analyse(tmp_path, extract, key, leave_out={"classes": [first.class_id]}))
    schools = public["schools"].set_index("school_id")
    assert list(schools.index[schools.rows_left_out]) == [first.school_id]
    assert schools.classes_left_out[first.school_id] == schools.classes_left_out.sum() == 1
    assert f"{(extract.class_id == first.class_id).sum()} rows of the extract (" in public["notes"]
    assert "left out on request" in public["notes"] and "All the rows of 1 class were left out." in public["notes"]


def test_a_run_of_format_1_is_published(tmp_path):
    shutil.unpack_archive(DATA / "run_format_1.zip", tmp_path / "run")
    command("export", tmp_path / "run", "--public", "--out", tmp_path / "public")
    schools = pd.read_csv(tmp_path / "public/schools.csv")
    assert schools[["students", "erasures"]].values.tolist() == [[90, 139], [60, 116]]
    assert schools.flagged.isna().all(), "schools that were not screened must not read as cleared"


def test_the_command_publishes_no_student(demo, tmp_path):
    run = secondmark.open_run(demo[2])
    command("export", run.path, "--public", "--fewest", 30, "--out", tmp_path / "public")
    assert {file.name for file in (tmp_path / "public").iterdir()} == {
        "README.txt",
        "state.csv",
        "districts.csv",
        "schools.csv",
    }
    schools = pd.read_csv(tmp_path / "public/schools.csv")
    shown = ~schools.suppressed
    assert schools.suppressed[run.schools.students < 30].all() and 0.5 < shown.mean() < 1
    assert list(schools.wrong_to_right[shown]) == list(run.schools.wrong_to_right[shown])
