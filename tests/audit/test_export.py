import re
import shutil

import pandas as pd
import pytest

import secondmark
from tests.audit.commands import change_byte, command, explained, reseal, unpacked


@pytest.mark.parametrize("level", ["district", "school", "class", "student"])
def test_a_bundle_holds_its_own_students_alone_and_verifies_elsewhere(audited, tmp_path, level):
    _, (folder, _), lines = audited
    run, levels = secondmark.open_run(folder), ["district", "school", "class", "student"]
    path = [f"{name}_id" for name in levels[: levels.index(level) + 1]]
    sheet = run.students.sort_values("p_value").iloc[0]
    asked = [word for name in path for word in (f"--{name.removesuffix('_id')}", sheet[name])]
    command("export", folder, *asked, "--with-abilities", "--out", tmp_path / "made")
    bundle = shutil.copytree(tmp_path / "made", tmp_path / "elsewhere")

    own = run.students[(run.students[path] == sheet[path]).all(axis=1)]
    files = [file for file in bundle.rglob("*") if file.is_file()]
    texts = [pd.read_parquet(file).to_csv() if file.suffix == ".parquet" else file.read_text() for file in files]
    assert set(re.findall(r"PUPIL\d+", "".join(texts))) == set(own.student_id)
    maths, reading = (pd.read_csv(file, dtype=str, keep_default_na=False) for file in sorted(bundle.glob("records/*")))
    assert len(reading) == 12 * sum(own.test_id == "reading")
    for _, line, *cells in maths.values:
        assert ",".join(cells).replace("'=", "=") == lines["maths.csv"][int(line)] and cells[-1].startswith("'=")

    told = command("verify", bundle, "--recompute")
    assert run.digest in told and "The abilities and indices recompute" in told
    in_bundle, in_run = explained(bundle, *asked), explained(folder, *asked)
    assert in_bundle.pop("warnings")[-1].startswith("This bundle withholds") and in_run.pop("warnings")
    assert in_bundle == in_run


def test_a_changed_bundle_or_run_is_refused(audited, tmp_path):
    run, bundle = shutil.copytree(audited[1][0], tmp_path / "run"), tmp_path / "bundle"
    command("export", run, "--school", "00001", "--out", bundle)
    assert "exists already" in command("export", run, "--school", "00001", "--out", bundle, status=2)
    erasures = secondmark.open_run(bundle).erasures
    reseal(bundle, lambda: erasures[1:].to_parquet(bundle / "tables/erasures.parquet"))
    assert "schools.edi: differs" in command("verify", bundle, "--recompute", status=1)
    change_byte(run / "inputs/maths.csv.gz", 500)
    assert "changed: inputs/maths.csv.gz" in command(
        "export", run, "--school", "00001", "--out", tmp_path / "b", status=2
    )


@pytest.mark.parametrize("name", ["run_format_1", "run_0_4_0", "bundle_0_4_0"])
def test_no_command_writes_into_a_sealed_folder(tmp_path, monkeypatch, name):
    source, target = unpacked("run_0_4_0", tmp_path / "source"), unpacked(name, tmp_path)
    before = sorted(target.rglob("*"))
    (tmp_path / "link").symlink_to(target / "tables")
    writers = [("export", source, "--class", "C0015"), ("export", source, "--public"), ("report", source)]
    for arguments in (*writers, ("demo",), ("simulate", "--students", 50)):
        for out in (target / "new/folder", tmp_path / "link/new"):
            assert "which is sealed" in command(*arguments, "--out", out, status=2)
    monkeypatch.chdir(target)
    assert "which is sealed" in command(*writers[0], status=2)
    assert sorted(target.rglob("*")) == before
    command(*writers[0], "--out", "new/../../beside")
    assert sorted(target.rglob("*")) == before


def test_another_programs_manifest_does_not_bar_a_folder(tmp_path):
    run = unpacked("run_0_4_0", tmp_path)
    (tmp_path / "manifest.json").write_text('{"name": "a web page"}')
    (tmp_path / "tables").mkdir()
    command("export", run, "--class", "C0015", "--out", tmp_path / "bundle")
    assert "are as sealed" in command("verify", tmp_path / "bundle")


def test_rows_that_this_release_cannot_read_again_are_not_left_out_silently(tmp_path):
    run = unpacked("run_0_4_0", tmp_path)
    settings = secondmark.open_run(run).manifest.settings
    reseal(run, lambda: None, settings=settings | {"layout": [{"columns": {"class_id": "room"}}]})
    told = command("export", run, "--class", "C0015", "--out", tmp_path / "bundle", status=2)
    assert "cannot read it again (13 such rows)" in told and "made by secondmark 0.4.0" in told
