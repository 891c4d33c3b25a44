import gzip
import hashlib
import json
import re
import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import secondmark
from secondmark.audit.comparison import compare_tables
from secondmark.lineage.verify import verify_files
from secondmark.schemas.manifest import STAGES
from tests.audit.commands import change_byte, command, reseal, sealed, unpacked
from tests.support import inputs, simulated, write


@pytest.fixture
def run(audited, tmp_path):
    return shutil.copytree(audited[1][1], tmp_path / "run")


def test_the_manifest_and_the_events_say_what_ran(audited):
    _, folders, lines = audited
    first, second = (secondmark.open_run(folder).manifest for folder in folders)
    assert (first.repeats, second.repeats, second.origin.attempt) == (None, first.run_id, 1)
    for file in second.inputs[:2]:
        content = gzip.decompress((folders[1] / f"inputs/{file.name}.gz").read_bytes())
        assert content.decode() == "\n".join(lines[file.name][1:])
        assert (len(content), hashlib.sha256(content).hexdigest()) == (file.size, file.sha256)
    known = {f"input/{file.name}": file.sha256 for file in second.inputs}
    for stage in second.stages:
        assert stage.inputs and stage.inputs.items() <= known.items() and stage.outputs
        known[f"stage/{stage.stage}"] = stage.digest
    assert second.stages[-2].outputs["tables/schools.parquet"] == second.files["tables/schools.parquet"]

    events = [json.loads(line) for line in (folders[1] / "lineage.jsonl").read_text().splitlines()]
    expected = [(f"secondmark.{stage}", kind) for stage in STAGES[:-1] for kind in ("START", "COMPLETE")]
    assert [(event["job"]["name"], event["eventType"]) for event in events] == expected
    datasets = [dataset for event in events for dataset in event["inputs"] + event["outputs"]]
    assert {own["name"]: own["facets"]["version"]["datasetVersion"] for own in datasets} == known
    assert events[0]["run"]["facets"]["parent"]["run"]["runId"] == second.prefect_flow_run_id


def test_the_results_recompute_without_the_original_files(audited):
    assert "all are identical" in command("verify", audited[1][0], "--recompute")


def test_one_changed_byte_in_any_file_is_named(run):
    for file in [path for path in run.rglob("*") if path.is_file()]:
        change_byte(file, place := file.stat().st_size // 2)
        assert file.relative_to(run).as_posix() in command("verify", run, status=1)
        change_byte(file, place)
    assert verify_files(run) == []


@given(st.integers(0, 10**6))
def test_every_byte_of_the_manifest_counts(run, place):
    change_byte(run / "manifest.json", place)
    faults = verify_files(run)
    change_byte(run / "manifest.json", place)
    assert faults[0].startswith("changed: manifest.json")


def test_missing_and_extra_files(run):
    (run / "tables/items.csv").rename(run / "report/items.csv")
    (run / "manifest.sha256").unlink()
    assert verify_files(run) == ["missing: manifest.sha256", "extra: report/items.csv", "missing: tables/items.csv"]


def test_the_stores_copy_is_judged_by_its_content(audited, tmp_path):
    out = shutil.copytree(audited[0], tmp_path / "out")
    run = out / "runs" / audited[1][0].name
    copy = out / f"store/inputs/{secondmark.open_run(run).manifest.inputs[0].sha256}.gz"
    copy.chmod(0o600)
    copy.write_bytes(gzip.compress(gzip.decompress(copy.read_bytes()), compresslevel=9))
    assert "are as sealed" in command("verify", run)
    change_byte(copy, 99)
    told = command("verify", run, status=1)
    assert f"changed: {copy}, the store's copy of maths.csv" in told and "The run itself is intact" in told
    command("export", run, "--school", "00001", "--out", tmp_path / "bundle")


@pytest.mark.parametrize("digest", ["", " ", "bb74504e"])
def test_a_digest_that_is_empty_or_cut_short_is_refused(tmp_path, digest):
    run = unpacked("run_0_4_0", tmp_path)
    assert "Nothing was checked" in command("verify", run, "--digest", digest, status=2)
    assert verify_files(run, digest) != []


def test_a_forgery_that_is_sealed_again_is_caught_by_the_digest_and_by_recomputing(run):
    digest, schools = secondmark.open_run(run).digest, secondmark.open_run(run).schools
    forged = schools.assign(flagged=False, p_value=schools.p_value.clip(lower=1e-4)).astype(schools.dtypes)
    reseal(run, lambda: forged.to_parquet(run / "tables/schools.parquet"))
    assert "are as sealed" in command("verify", run)
    assert "and not the one given" in command("verify", run, "--digest", digest, status=1)
    told = command("verify", run, "--recompute", status=1)
    assert "schools.flagged: differs" in told and "schools.p_value: differs" in told


@pytest.mark.parametrize(("error", "faults"), [(1e-4, 0), (0.1, 2)])
def test_another_machines_rounding_is_tolerated_and_no_more(audited, error, faults):
    run = secondmark.open_run(audited[1][1])
    students = run.students.assign(theta=run.students.theta + error, p_value=run.students.p_value * (1 + error))
    found = compare_tables(run, {**run.tables, "students": students.assign(finding="Reworded.")})
    assert len(found.faults) == faults and (found.unequal > 0) == (not faults)


def test_a_forged_report_is_caught_by_recomputing(run):
    reseal(run, lambda: (run / "report/index.html").write_text("All is well."))
    assert "report/index.html: it is not what the stored tables give" in command("verify", run, "--recompute", status=1)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    root = tmp_path_factory.mktemp("small")
    return sealed(root / "out", inputs(root, *simulated(students=150), None))


def drop_column(run, table, column):
    file = run / f"tables/{table}.parquet"
    pd.read_parquet(file).drop(columns=column).to_parquet(file)


FORGERIES = {
    "classes: it is missing": lambda run: (run / "tables/classes.parquet").unlink(),
    "students: it is missing": lambda run: (run / "tables/students.parquet").unlink(),
    "schools.edi: it is missing": lambda run: drop_column(run, "schools", "edi"),
    "notes: it was added": lambda run: shutil.copy(run / "tables/tests.parquet", run / "tables/notes.parquet"),
    "tables/items.csv: it is missing": lambda run: (run / "tables/items.csv").unlink(),
    "report/cleared.html: it was added": lambda run: write(run / "report/cleared.html", "All is well."),
}


@pytest.mark.parametrize("fault", FORGERIES)
@pytest.mark.parametrize("kind", ["run", "run of another release", "bundle"])
def test_a_missing_or_added_part_fails_the_recomputation(small, tmp_path, kind, fault):
    folder = tmp_path / "folder"
    if kind == "bundle":
        command("export", small, "--school", "00000", "--out", folder)
    else:
        shutil.copytree(small, folder)
    fields = {"code_digest": "other"} if kind == "run of another release" else {}
    reseal(folder, lambda: FORGERIES[fault](folder), **fields)
    assert fault in command("verify", folder, "--recompute", status=1)


def test_the_same_code_must_give_the_same_parts_whatever_the_run_says_of_itself(small, tmp_path):
    run = secondmark.open_run(small)
    more = {**run.tables, "schools": run.schools.assign(extra=1), "more": run.tests}
    assert compare_tables(run, more).faults == [
        f"{name}: it is missing from the run" for name in ("more", "schools.extra")
    ]
    folder = shutil.copytree(small, tmp_path / "run")
    reseal(folder, lambda: write(folder / "report/cleared.html", "All is well."))
    faults = compare_tables(secondmark.open_run(folder), run.tables).faults
    assert faults == ["report/cleared.html: the stored tables give no such file"]


def test_what_was_not_compared_is_named(small, tmp_path):
    assert "Not checked" not in command("verify", small, "--recompute")
    folder = shutil.copytree(small, tmp_path / "run")
    reseal(folder, lambda: None, code_digest="other")
    told = command("verify", folder, "--recompute")
    assert "as far as checked" in told and "all are identical" not in told
    assert all(re.search(f"Not checked: .*{name}", told) for name in ("warnings", "finding", "reports"))
    run = secondmark.open_run(folder)
    found = compare_tables(run, {**run.tables, "schools": run.schools.rename(columns={"edi": "index"})})
    assert not found.faults and [line.split(":")[0] for line in found.unchecked[:2]] == ["schools.edi", "schools.index"]


@pytest.mark.parametrize(("factor", "agrees"), [(1.04, True), (1.06, False)])
def test_the_screens_p_values_share_one_tolerance(tmp_path, factor, agrees):
    run = secondmark.open_run(unpacked("run_0_4_0", tmp_path))
    columns = ["p_value", "q_value", "strongest_p"]
    moved = run.schools.assign(**run.schools[columns] * factor)
    found = compare_tables(run, {**run.tables, "schools": moved})
    assert [f"schools.{column}" in found.agreeing for column in columns] == [agrees] * 3


@pytest.mark.parametrize("column", ["strongest_p", "edi_p"])
def test_a_tiny_p_value_does_not_pass_for_a_small_one(tmp_path, column):
    run = secondmark.open_run(unpacked("run_0_4_0", tmp_path))
    raised = run.schools.assign(**{column: run.schools[column].clip(lower=1e-6)})
    (fault,) = compare_tables(run, {**run.tables, "schools": raised}).faults
    assert fault.startswith(f"schools.{column}: differs")
