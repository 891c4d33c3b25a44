"""What `remove` takes for a run, and what it says when it fails."""

import errno
import os
import shutil

import pytest

from tests.audit.commands import command, unpacked
from tests.support import write

ID = "20270104T164320Z-063589"


@pytest.fixture
def live(tmp_path):
    run = tmp_path / "live/runs" / ID
    run.parent.mkdir(parents=True)
    return unpacked("run_0_4_0", tmp_path).rename(run)


@pytest.fixture
def backup(live, tmp_path):
    return shutil.copytree(live, tmp_path / "backup/runs" / ID)


def test_an_id_means_the_run_in_out_wherever_it_is_typed(live, backup, monkeypatch):
    monkeypatch.chdir(backup.parent)
    command("remove", ID, "--out", "../../live", "--yes")
    assert not live.exists()
    assert "There is no run" in command("remove", ID, "--out", "../../live", "--yes", status=2)
    assert "are as sealed" in command("verify", backup)


def test_nothing_goes_that_lies_outside_the_out_that_was_given(live, backup, monkeypatch):
    (live.parent / "link").symlink_to(backup)
    monkeypatch.chdir(backup)
    for name in (backup, ".", f"../{ID}", "link"):
        assert "not a run in the output folder" in command("remove", name, "--out", live.parents[1], "--yes", status=2)
    assert "There is no run" in command("remove", "", "--yes", status=2)
    assert backup.exists() and live.exists()


def test_without_out_an_id_that_fits_two_folders_is_refused(live, backup, monkeypatch):
    monkeypatch.chdir(backup.parent)
    default = shutil.copytree(live, backup.parent / "secondmark-out/runs" / ID)
    assert "Give one of these folders" in command("remove", ID, "--yes", status=2)
    assert backup.exists() and default.exists()


@pytest.mark.parametrize("name", [ID, "renamed"])
def test_a_run_without_its_manifest_is_removed(live, name):
    (live / "manifest.json").unlink()
    run = live.rename(live.with_name(name))
    assert name in command("list", "--out", run.parents[1])
    command("remove", name, "--out", run.parents[1], "--yes")
    assert list(run.parents[1].rglob("*.gz")) == []


def test_a_folder_of_the_users_own_is_not_taken_for_a_run(tmp_path):
    write(tmp_path / "runs/notes/plan.txt", "mine")
    assert "not a run in an output folder" in command("remove", "notes", "--out", tmp_path, "--yes", status=2)
    assert (tmp_path / "runs/notes/plan.txt").exists()


def test_what_cannot_be_deleted_is_named_until_it_is_gone(live, monkeypatch):
    out, unlink = live.parents[1], os.unlink
    write(out / f"store/inputs/{'0' * 64}.gz", "unused")

    def refuse_the_extract(path, **options):
        if os.fspath(path).endswith("extract.csv.gz"):
            raise PermissionError(errno.EACCES, "Permission denied")
        unlink(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", refuse_the_extract)
        for runs in ([ID], []):
            told = command("remove", *runs, "--out", out, "--yes", status=1)
            (left,) = [*out.rglob("*.gz"), *out.rglob("*.csv")]
            assert f"{left.parents[3]}: Permission denied" in told and "Removed" not in told
    command("remove", "--out", out, "--yes")
    assert not left.exists()
