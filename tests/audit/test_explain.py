import csv
import shlex
import shutil
import subprocess
import sys

import pytest

import secondmark
from tests.audit.commands import command, explained, sealed
from tests.audit.conftest import STATE
from tests.support import DATA, inputs, simulated, world


def below(unit):
    yield unit
    for part in unit["parts"]:
        yield from below(part)


@pytest.fixture(scope="module")
def school(audited):
    return secondmark.open_run(audited[1][0]).schools.query("flagged").iloc[0]


def test_a_flagged_school_leads_to_the_exact_lines(audited, school):
    _, (run, _), lines = audited
    (unit,) = explained(run, "--school", school.school_id)["units"]
    changes = [change for part in below(unit) for change in part.get("changes", [])]
    assert unit["flagged"] and len(changes) == school.erasures and len(unit["tests"]) == 2
    for change in changes:
        own, is_wide = lines[change["source_file"]], change["test_id"] == "maths"
        (row,) = csv.DictReader([own[1 + is_wide], own[change["source_line"]]])
        columns = (change["item_id"], change["item_id"] + "_erased") if is_wide else ("final", "initial")
        assert [row[name] or "." for name in columns] == [change["final"], change["erased"]]
        assert (row["student_id"], row.get("item_id", change["item_id"])) == (change["student_id"], change["item_id"])

    text = command("explain", run, "--school", school.school_id, "--rows")
    leading = unit["parts"][0]["parts"][0]
    assert "flagged for review" in text and "q <= 0.05" in text and "\x1b" not in text
    assert "copies of units like this one, in size and in scores" in " ".join(text.split())
    assert f"maths.csv line {leading['source_line']}" in text
    assert world(**STATE).changes[leading["source_line"] - 3] > 0
    assert f"{leading['source_line']},{lines['maths.csv'][leading['source_line']]}".replace("\x1b", "\\x1b") in text


def test_the_numbers_add_up_to_the_stored_statistics(audited, school):
    (district,) = explained(audited[1][0], "--district", school.district_id)["units"]
    assert {unit["level"] for unit in below(district)} == {"district", "school", "class", "student"}
    for unit in below(district):
        for name in ("erasures", "tested_erasures", "ended_right", "edi_expected", "edi"):
            assert unit["sums"][name] == pytest.approx(unit[name])
        screened = [own for part in below(unit) for own in part.get("changes", []) if own["screened"]]
        right = sum(own["change"].endswith("right") for own in screened)
        assert unit["p_value"] is None or (len(screened), right) == (unit["screened_erasures"], unit["screened_right"])
    assert district["slip_erasures"] and district["tested_erasures"] < district["erasures"]


def test_an_ability_is_the_sum_of_its_answers_pulls(audited):
    sheets = explained(audited[1][0], "--student", "PUPIL00050")["units"]
    assert [(sheet["test_id"], len(sheet["ability"])) for sheet in sheets] == [("maths", 30), ("reading", 12)]
    for sheet in sheets:
        items = {item["item_id"]: item for item in sheet["ability"]}
        assert sum(item["pull"] or 0 for item in items.values()) == pytest.approx(sheet["theta"], abs=1e-3)
        for change in sheet["changes"]:
            assert items[change["item_id"]]["probability"] == pytest.approx(change["probability"])
            assert items[change["item_id"]]["pull"] is None
    assert "Their pulls add up to" in command("explain", audited[1][0], "--student", "PUPIL00050")


@pytest.mark.parametrize("asked", [("--class", "c1"), ("--student", "PUPIL00200")])
def test_an_id_that_repeats_is_asked_for_by_its_parents(audited, asked):
    _, problem, *choices = command("explain", audited[1][0], *asked, status=2).splitlines()
    assert "Name one by its parents" in problem and len(choices) > 1
    found = [explained(audited[1][0], *shlex.split(choice))["ids"] for choice in choices[:2]]
    assert found[0] != found[1] and all(asked[1] in ids.values() for ids in found)


def test_unflagged_excluded_and_unknown_records(audited, school):
    first, second = audited[1]
    honest = secondmark.open_run(first).schools.query("not flagged").school_id.iloc[0]
    assert "not flagged, which does not clear it" in command("explain", first, "--school", honest)
    assert "maths.csv line 6: the student_id is empty." in command("explain", first, "--line", "maths.csv:6")
    assert "left out on request" in command("explain", second, "--school", school.school_id)
    assert explained(first, "--line", "maths.csv:3")["ids"]["student_id"] == "PUPIL00000"
    assert 'no school "1"' in command("explain", first, "--school", "1", status=2)


def test_an_id_is_found_as_the_extract_spells_it(tmp_path):
    extract, key = simulated(students=150)
    school, student = "St.  Pen\N{COMBINING TILDE}a\N{NO-BREAK SPACE}High", "No\N{NO-BREAK SPACE}1"
    extract.loc[:9, "school_id"] = school
    extract.loc[0, "student_id"] = student
    run = sealed(tmp_path / "out", inputs(tmp_path, extract, key, None))
    for typed in (school, "St. Peña High"):
        (unit,) = explained(run, "--school", typed)["units"]
        assert (unit["school_id"], unit["students"]) == ("St. Peña High", 10)
    assert explained(run, "--school", school, "--student", student)["ids"]["student_id"] == "No 1"


def test_a_run_of_format_1_is_explained_as_far_as_it_goes(tmp_path):
    shutil.unpack_archive(DATA / "run_format_1.zip", tmp_path)
    sheet = secondmark.open_run(tmp_path).students.iloc[0]
    for asked in (("--school", sheet.school_id), ("--student", sheet.student_id)):
        text = command("explain", tmp_path, *asked)
        assert " line " in text and "of format 1" in text
    assert "are as sealed" in command("verify", tmp_path)
    assert "holds no inputs" in command("verify", tmp_path, "--recompute", status=2)
    assert "Flags: the same" in command("diff", tmp_path, tmp_path)


def test_an_audit_needs_neither_prefect_nor_dask(audited, school, tmp_path):
    program = "import sys; sys.modules.update(prefect=None, distributed=None); from secondmark.cli import main; main()"
    for arguments in (("verify", "--recompute"), ("export", "--school", school.school_id)):
        subprocess.run([sys.executable, "-c", program, *arguments, audited[1][1]], check=True, cwd=tmp_path)
