"""Every input has a copy inside the run folder, whatever path it was given by."""

import gzip
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

import secondmark
from secondmark.lineage.copies import keep_copy, link_copy
from secondmark.lineage.inputs import identify_inputs
from tests.audit.commands import command, reseal, sealed, unpacked
from tests.support import simulated, write


def test_namesakes_that_are_given_with_dots_are_both_sealed(tmp_path, monkeypatch):
    extract, key = simulated(students=150)
    write(tmp_path / "north/a/b/c/extract.csv", extract[:70])
    write(tmp_path / "south/extract.csv", extract[70:])
    monkeypatch.chdir(tmp_path / "north/a/b/c")
    inputs = identify_inputs(["extract.csv", "../../../../south/extract.csv"], write(tmp_path / "key.csv", key))
    run = secondmark.open_run(sealed(tmp_path / "out", inputs))
    assert list(run.files.source_file) == ["north/a/b/c/extract.csv", "south/extract.csv"]
    assert list(tmp_path.rglob("south/extract.csv.gz")) == [run.path / "inputs/south/extract.csv.gz"]
    assert "all are identical" in command("verify", run.path, "--recompute")


@given(st.lists(st.sampled_from(["", "a", "a/b", "a/b/c", "d", "d/b"]), min_size=2, unique=True), st.data())
def test_a_name_does_not_depend_on_the_working_folder(tmp_path, monkeypatch, folders, data):
    paths = [write(tmp_path / folder / "e.csv", "") for folder in folders]
    key = write(tmp_path / "key.csv", "")
    monkeypatch.chdir(tmp_path / data.draw(st.sampled_from(folders)))
    names = [file.name for file in identify_inputs(list(map(os.path.relpath, paths)), key)]
    assert names == [file.name for file in identify_inputs(paths, key)] and len(set(names)) == len(names)


def test_one_input_is_never_copied_over_another(tmp_path):
    first, second = identify_inputs([write(tmp_path / "e.csv", "one")], write(tmp_path / "key.csv", "two"))
    for file in (first, second):
        keep_copy(tmp_path / "out", file)
    link_copy(tmp_path / "out", first, tmp_path / "run")
    with pytest.raises(secondmark.InputError, match="Rename one"):
        link_copy(tmp_path / "out", second.model_copy(update={"name": first.name}), tmp_path / "run")
    assert gzip.decompress((tmp_path / "run/inputs/e.csv.gz").read_bytes()) == b"one"


def test_a_run_that_was_sealed_without_an_input_fails_and_nothing_outside_it_is_read(tmp_path):
    """Release 0.4.0 left such runs: the copy went where its name led."""
    run = unpacked("run_0_4_0", tmp_path)
    extract, key = secondmark.open_run(run).manifest.inputs
    astray = extract.model_copy(update={"name": "../../extract.csv"})
    reseal(run, lambda: (run / "inputs/extract.csv.gz").rename(tmp_path / "extract.csv.gz"), inputs=[astray, key])
    assert "missing: the input ../../extract.csv" in command("verify", run, status=1)
    assert "sealed without its input" in command("explain", run, "--school", "S006", "--rows", status=2)


def test_a_copy_that_is_not_the_input_named_fails(tmp_path):
    run = unpacked("run_0_4_0", tmp_path)
    reseal(run, lambda: (run / "inputs/key.csv.gz").write_bytes(gzip.compress(b"item_id,key\n")))
    assert "changed: inputs/key.csv.gz, which is not the input" in command("verify", run, status=1)
