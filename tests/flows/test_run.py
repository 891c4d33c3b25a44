"""The command, with a real Prefect server and real Dask workers."""

import hashlib
import os
import subprocess
import sys

import pandas as pd
import pytest

import secondmark as library
from secondmark.schemas.manifest import STAGES
from tests.support import EXTRACT, KEY, prefect_holds, prefect_rows, run_folder, secondmark, simulated, write


def task_states(out, run):
    query = "select name, state_name from task_run where flow_run_id = ? order by start_time"
    return [(name.split("-")[0], state) for name, state in prefect_rows(out, query, run.manifest.prefect_flow_run_id)]


def test_the_demo_finds_its_planted_schools(demo):
    done, out, folder = demo
    schools = library.open_run(folder).schools
    assert list(schools.school_id[schools.flagged]) == list(pd.read_csv(out / "demo" / "planted_schools.csv").school_id)
    assert done.stdout == f"{folder}\n" and library.open_run(folder).digest in done.stderr
    assert "3 of these 3 schools were flagged, and 0 of the honest ones" in done.stderr


def test_the_run_is_recorded_sealed_and_private(demo):
    _, out, folder = demo
    run = library.open_run(folder)
    assert task_states(out, run) == [(stage, "Completed") for stage in STAGES]
    assert prefect_rows(out, "select state_name from flow_run where id = ?", run.manifest.prefect_flow_run_id) == [
        ("Completed",)
    ]
    files = [path for path in folder.rglob("*") if path.is_file() and path.stem != "manifest"]
    digests = {path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    assert digests == run.manifest.files
    assert all(f"tables/{name}.csv" in digests for name in run.tables)
    assert {path.stat().st_mode & 0o777 for path in files} == {0o400}
    assert [path for path in (out, *out.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_a_new_threshold_reuses_the_stages_before_it(demo, tmp_path):
    _, out, folder = demo
    settings = write(tmp_path / "settings.toml", "[screen]\nfalse_discovery_rate = 0.000001")
    files = out / "demo" / "extract.csv", "--key", out / "demo" / "key.csv"
    first = library.open_run(folder)
    second = library.open_run(run_folder(secondmark("run", *files, "--out", out, "--settings", settings)))
    assert [state for _, state in task_states(out, second)] == ["Reused"] * 6 + ["Completed"] * 3
    assert second.path != first.path
    assert (first.path / "inputs/extract.csv.gz").samefile(second.path / "inputs/extract.csv.gz")
    assert second.classes.p_value.equals(first.classes.p_value)
    assert second.classes.flagged.sum() < first.classes.flagged.sum()


def test_bad_input_exits_2_unretried_and_stays_out_of_prefect(tmp_path):
    extract = write(tmp_path / '5" e.csv', EXTRACT + "4,S3CR3T,B,C,,,\n")
    key = write(tmp_path / "k.csv", KEY + "q1,A\n")
    done = secondmark("run", extract, "--key", key, "--out", tmp_path / "out")
    assert (done.returncode, done.stdout) == (2, "")
    assert 'e.csv line 5, column "q1": found "S3CR3T"' in done.stderr and "k.csv line 5" in done.stderr
    assert "Traceback" not in done.stderr
    assert prefect_rows(tmp_path / "out", "select state_name, run_count from task_run order by start_time") == [
        ("Completed", 1),
        ("Failed", 1),
    ]
    assert not (tmp_path / "out" / "runs").exists()
    assert not prefect_holds(tmp_path / "out", b"S3CR3T")


def test_missing_files_are_named_before_anything_starts(tmp_path):
    done = secondmark("run", "a.csv", "--key", "k.csv", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("no such file"), list(tmp_path.iterdir())) == (2, 2, [])


def test_check_validates_and_stores_nothing(tmp_path):
    extract, key = write(tmp_path / "e.csv", EXTRACT + ",A,B,C,,,\n"), write(tmp_path / "k.csv", KEY)
    done = secondmark("check", extract, "--key", key, cwd=tmp_path)
    assert (done.returncode, len(list(tmp_path.iterdir()))) == (0, 2)
    assert "Left out 1 row, from e.csv line 5: the student_id is empty." in done.stdout


@pytest.mark.parametrize(
    ("error", "status", "states"), [("OSError", 0, ("Completed", 2)), ("KeyError", 1, ("Failed", 1))]
)
def test_only_passing_faults_are_retried_and_none_reaches_prefect(tmp_path, error, status, states):
    program = f"""
from secondmark import cli
from secondmark.analysis import scoring

real, faults = scoring.score_sheets, [{error}("S3CR3T")]

def failing_once(*arguments):
    if faults:
        raise faults.pop()
    return real(*arguments)

scoring.score_sheets = failing_once
cli.main()
"""
    files = [write(tmp_path / "e.csv", EXTRACT), "--key", write(tmp_path / "k.csv", KEY), "--out", tmp_path]
    done = subprocess.run([sys.executable, "-c", program, "run", *files], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
    assert prefect_rows(tmp_path, "select state_name, run_count from task_run where name like 'score%'") == [states]
    assert "S3CR3T" in next(tmp_path.glob("failures/*")).read_text()
    assert not prefect_holds(tmp_path, b"S3CR3T")


def test_the_run_that_compiles_the_loops_equals_later_ones(tmp_path):
    extract, key = simulated(students=3_000)
    files = write(tmp_path / "e.csv", extract), "--key", write(tmp_path / "k.csv", key)
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (
        library.open_run(run_folder(secondmark("run", *files, "--out", tmp_path / out, env=cold))) for out in "ab"
    )
    assert first.manifest.files | {"lineage.jsonl": ""} == second.manifest.files | {"lineage.jsonl": ""}
