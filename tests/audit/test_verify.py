import gzip
import hashlib
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import secondmark
from secondmark.audit.comparison import compare_tables
from secondmark.lineage.verify import verify_files
from secondmark.schemas.manifest import STAGES
from tests.audit.commands import change_byte, command, reseal
from tests.support import DATA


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


def test_missing_and_extra_files_and_the_stores_copy(audited, tmp_path):
    out = shutil.copytree(audited[0], tmp_path / "out")
    run = out / "runs" / audited[1][0].name
    (run / "tables/items.csv").rename(run / "report/items.csv")
    (run / "manifest.sha256").unlink()
    change_byte(copy := out / f"store/inputs/{secondmark.open_run(run).manifest.inputs[0].sha256}.gz", 99)
    assert verify_files(run) == [
        "missing: manifest.sha256",
        "extra: report/items.csv",
        "missing: tables/items.csv",
        f"changed: {copy}, the store's copy of maths.csv",
    ]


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


def test_a_stored_run_of_format_2_opens_whole_and_recomputes(tmp_path):
    """Every later release must open it, so it is never made again."""
    shutil.unpack_archive(DATA / "run_format_2.zip", tmp_path)
    run = secondmark.open_run(tmp_path)
    assert run.manifest.format_version == 2 and sum(table.shape[1] for table in run.tables.values()) == len(
        run.dictionary
    )
    assert len(run.erasures) == run.students.erasures.sum() > 0
    assert "Their pulls add up" in command("explain", tmp_path, "--student", run.students.student_id[0])
    assert "The results recompute" in command("verify", tmp_path, "--recompute")
