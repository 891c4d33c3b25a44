"""diff, list and remove."""

import json
import shutil
import uuid

import secondmark
from secondmark.lineage import markers, retention
from tests.audit.commands import command
from tests.support import write


def test_diff_names_what_changed_and_the_flags_that_came_or_went(audited):
    first, second = map(secondmark.open_run, audited[1])
    found = json.loads(command("diff", *audited[1], "--json"))
    names = {part: [change["name"] for change in found[part]] for part in ("inputs", "key", "settings", "code")}
    assert names == {
        "inputs": ["key key.csv"],
        "key": ["maths / q7"],
        "settings": ["tree.fit", "screen.false_discovery_rate", "leave_out.schools"],
        "code": [],
    }
    was, now = (set(run.schools.query("flagged").school_id) for run in (first, second))
    schools = {flag["school_id"]: flag["change"] for flag in found["flags"] if flag["level"] == "schools"}
    assert schools == dict.fromkeys(was - now, "went") | dict.fromkeys(now - was, "came") and was - now
    text = command("diff", *audited[1])
    assert "screen.false_discovery_rate: 0.05 -> 0.2" in text and "Code: the same" in text and "-> absent" in text


def test_removing_runs_leaves_only_what_the_others_use(audited, tmp_path):
    out = shutil.copytree(audited[0], tmp_path / "out")
    first, second = (out / "runs" / folder.name for folder in audited[1])
    for name in (f"failures/{uuid.uuid4()}.txt", f"store/ingest-{'0' * 64}/content/sheets"):
        write(out / name, "PUPIL1")
    write(out / "store/mine.txt", "not secondmark's")
    listing = command("list", "--out", out).splitlines()
    assert [line.split()[0] for line in listing] == [first.name, second.name] and f"repeats {first.name}" in listing[1]

    command("remove", first, input="n\n", status=1)
    assert first.exists()
    command("remove", first.name, "--out", out, input="y\n")
    manifest = secondmark.open_run(second).manifest
    kept = {f"{stage.stage}-{stage.key}" for stage in manifest.stages} | {f"{own.sha256}.gz" for own in manifest.inputs}
    assert {path.name for path in (*out.glob("store/*"), *out.glob("store/inputs/*"))} == kept | {"inputs", "mine.txt"}
    assert "are as sealed" in command("verify", second) and not first.exists()

    command("remove", second, "--yes")
    files = [file for file in out.rglob("*") if file.is_file()]
    assert not any(b"PUPIL" in file.read_bytes() or file.suffix in (".gz", ".parquet") for file in files)
    assert [file.name for file in files if "store" in file.parts] == ["mine.txt"]


def test_nothing_is_removed_outside_an_output_folder_or_during_a_run(audited, tmp_path, monkeypatch):
    archived = shutil.copytree(audited[1][0], tmp_path / "archive/run")
    assert "not a run in an output folder" in command("remove", archived, "--yes", status=2)
    run = shutil.copytree(archived, tmp_path / "out/runs/run")
    monkeypatch.setattr(retention, "_WAIT_SECONDS", 0.3)
    markers.mark_attempt(tmp_path / "out", "a.1")
    assert "in progress" in command("remove", run, "--yes", status=1)
    assert archived.exists() and run.exists()
