import io

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import secondmark
from secondmark.reports.public import public_files
from secondmark.schemas.tables import TABLES, conform_tables
from tests.audit.commands import command
from tests.support import made_from

SIZES = st.lists(st.sampled_from([1, 4, 9, 10, 30]), min_size=1, max_size=4)


@given(st.lists(st.tuples(SIZES, st.sampled_from([0, 0, 3, 12])), min_size=1, max_size=4), st.integers(1, 12))
def test_no_small_group_can_be_read_or_worked_out(districts, tests):
    """Each district has its schools' sizes and its students without a school. Everyone sits every test."""
    rows = [
        (f"D{district}", None if school == len(sizes) else f"S{school}")
        for district, (sizes, loose) in enumerate(districts)
        for school, size in enumerate([*sizes, loose])
        for _ in range(size)
    ]
    people = pd.DataFrame(rows, columns=["district_id", "school_id"]).rename_axis("student_id").reset_index()
    sheets = pd.concat([people] * tests)
    frames = {"students": sheets, "tests": pd.DataFrame({"students": [len(sheets)]})}
    for name, ids in (("districts", ["district_id"]), ("schools", ["district_id", "school_id"])):
        frames[name] = sheets.groupby(ids).size().rename("students").reset_index().assign(flagged=True)
    files = made_from(conform_tables(frames, TABLES), lambda stored: public_files(stored, 10))
    state, by_district, by_school = (
        pd.read_csv(io.BytesIO(files[f"{name}.csv"])) for name in ("state", "districts", "schools")
    )

    for table in (state, by_district, by_school):
        assert table[table.suppressed].filter(["students", "flagged", "erasures"]).isna().all(axis=None)
        assert (table.students.dropna() >= 10 * tests).all()
    families = [(state.students[0], by_district), (state.students[0], by_school)]
    families += [
        (own.students, by_school[by_school.district_id == own.district_id]) for own in by_district.itertuples()
    ]
    for total, children in families:
        assert children.suppressed.all() if pd.isna(total) else not 0 < total - children.students.sum() < 10 * tests
    if all(min(sizes) >= 10 and not loose for sizes, loose in districts):
        assert not by_school.suppressed.any()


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
