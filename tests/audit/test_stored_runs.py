"""Folders that earlier releases sealed. That of 0.4.0 has 600 simulated sheets, and tampering in one school."""

import json

import numpy as np
import pandas as pd
import pytest

import secondmark
from secondmark.audit.recompute import check_results, recompute_run
from secondmark.audit.records import stored_inputs
from tests.audit.commands import command, explained, unpacked

DIGEST = "bb74504edff280127fca6dace4372445da5975f8c74a95d2f78afb81109949e0"
PUBLISHED = ("erasures", "wrong_to_right", "tested_erasures", "ended_right", "edi_expected", "edi", "edi_p", "state_z")
UNITS = ("students", "classes", "school_tests", "schools", "districts")


@pytest.fixture
def folder(tmp_path):
    return unpacked("run_0_4_0", tmp_path)


@pytest.fixture
def cells(folder):
    """Each cell of the tampered school, from the stored extract and key alone."""
    extract, key = (pd.read_csv(folder / f"inputs/{name}.csv.gz", dtype=str) for name in ("extract", "key"))
    school = extract[extract.school_id == "S006"]
    parts = [
        school[["student_id", "class_id"]].assign(
            item_id=item, key=right, final=school[item], erased=school[f"{item}_erased"]
        )
        for item, right in key.values
    ]
    return pd.concat(parts)


def wrong_to_right(cells):
    return (cells.erased.notna() & (cells.erased != cells.key) & (cells.final == cells.key)).sum()


@pytest.mark.parametrize("name", ["run_format_2", "run_0_4_0"])
def test_it_opens_whole_and_its_published_indices_recompute(tmp_path, name):
    run = secondmark.open_run(unpacked(name, tmp_path))
    assert run.manifest.format_version == 2
    assert sum(table.shape[1] for table in run.tables.values()) == len(run.dictionary)
    assert len(run.erasures) == run.students.erasures.sum() > 0
    assert "Their pulls add up" in command("explain", run.path, "--student", run.students.student_id[0])
    published = {f"{table}.{column}" for table in UNITS for column in PUBLISHED}
    published |= {"students.theta", "students.exact_p", "students.l_index", "erasures.probability"}
    assert published <= set(check_results(run).agreeing)


def test_recomputing_names_exactly_the_verdicts_that_have_moved(folder):
    """Release 0.4.0 ranked a group among copies of all sizes, so its p-values are not today's."""
    run = secondmark.open_run(folder)
    today = recompute_run(run, stored_inputs(run))
    moved = {
        name
        for name in UNITS
        if not np.allclose(today[name].p_value, run[name].p_value, rtol=0.05, atol=0, equal_nan=True)
    }
    told = command("verify", folder, "--digest", DIGEST, "--recompute", status=1)
    assert {name for name in UNITS if f"\n{name}.p_value: differs" in told} == moved
    assert {"classes", "schools"} <= moved and "The results do not recompute" in told
    assert not any(f".{column}: differs" in told for column in PUBLISHED)
    assert "All 57 files are as sealed" in told and "other code or libraries (secondmark 0.4.0)" in told
    assert "Not checked: the reports and the CSV files" in told and "all are identical" not in told


def test_its_flags_are_explained(folder, cells):
    run = secondmark.open_run(folder)
    assert run.schools.p_value.count() == 19 and list(run.schools.query("flagged").school_id) == ["S006"]
    (school,) = explained(folder, "--school", "S006")["units"]
    assert (school["sums"]["erasures"], school["wrong_to_right"]) == (cells.erased.count(), wrong_to_right(cells))
    assert school["sums"]["edi"] == pytest.approx(11.252261)
    assert {part["class_id"]: part["flagged"] for part in school["parts"]} == dict.fromkeys(cells.class_id, True)
    text = " ".join(command("explain", folder, "--school", "S006").split())
    assert "School S006, district D01: flagged for review" in text and "p = 3.6e-16 and q = 6.8e-15" in text
    assert "p is from secondmark 0.4.0" in text and "units like this one" not in text


def test_diff_shows_its_flags_and_only_the_settings_that_each_run_recorded(folder, tmp_path):
    found = json.loads(command("diff", unpacked("run_format_1", tmp_path), folder, "--json"))
    came = {(flag["level"], flag.get("class_id"), flag["school_id"]) for flag in found["flags"]}
    assert came == {("schools", None, "S006"), *(("classes", f"C00{number}", "S006") for number in (14, 15, 16))}
    settings = {change["name"]: (change["before"], change["after"]) for change in found["settings"]}
    # Release 0.1.0 had no tree and no states' rules.
    assert settings["tree.fit"] == (None, False) and settings["state_rules.group_sd"] == (None, 3)
    assert "screen.false_discovery_rate" not in settings


def test_it_is_reported_and_published(folder, cells, tmp_path):
    command("report", folder, "--out", tmp_path / "report")
    (page,) = (tmp_path / "report/report/schools").glob("*.html")
    assert "S006" in page.name and page.with_suffix(".pdf").is_file()
    assert f"{wrong_to_right(cells)} erasures ended right" in page.read_text() and "C0015" in page.read_text()
    command("export", folder, "--public", "--out", tmp_path / "public")
    (school,) = pd.read_csv(tmp_path / "public/schools.csv").query("school_id == 'S006'").itertuples()
    assert (school.students, school.erasures) == (cells.student_id.nunique(), cells.erased.count())


def test_a_class_is_exported_from_it(folder, cells, tmp_path):
    command("export", folder, "--class", "C0015", "--out", tmp_path / "bundle")
    bundle = secondmark.open_run(tmp_path / "bundle")
    erased = cells.query("class_id == 'C0015'").dropna(subset="erased")
    columns = ["student_id", "item_id", "erased", "key"]
    assert sorted(bundle.erasures[columns].values.tolist()) == sorted(erased[columns].values.tolist())
    assert bundle.classes.flagged.tolist() == [True] and bundle.classes.p_value[0] == pytest.approx(8.437381e-09)
    told = command("verify", bundle.path, "--recompute")
    assert DIGEST in told and "indices recompute" in told


def test_a_bundle_that_release_0_4_0_made_is_explained_and_recomputes(folder, tmp_path):
    bundle = unpacked("bundle_0_4_0", tmp_path)
    assert "The abilities and indices recompute" in command("verify", bundle, "--recompute")
    student = secondmark.open_run(bundle).students.student_id[0]
    for asked in (("--class", "C0015"), ("--student", student)):
        assert explained(bundle, *asked) == explained(folder, *asked)


def test_the_newest_run_recomputes_with_its_verdicts(tmp_path):
    """It has the extract of the run of 0.4.0."""
    run = secondmark.open_run(unpacked("run_0_5_0", tmp_path))
    assert run.schools.p_value.count() == 19 and list(run.schools.query("flagged").school_id) == ["S006"]
    found = check_results(run)
    assert found.faults == []
    assert {f"{table}.{column}" for table in UNITS for column in ("p_value", "flagged")} <= set(found.agreeing)
    assert "units like this one, in size and in scores" in " ".join(
        command("explain", run.path, "--school", "S006").split()
    )
