"""A command that is stopped leaves no student record behind. These start real processes."""

import os
import signal
import subprocess
import sys

import pytest

from tests.audit.commands import unpacked

# The command as it is installed, except that it halts once the function that is named first has done its work.
HALTING = """
import importlib, sys, time
module, name = importlib.import_module(sys.argv[1]), sys.argv[2]
work = getattr(module, name)
def halt(*arguments):
    work(*arguments)
    print("halted", flush=True)
    time.sleep(120)
setattr(module, name, halt)
from secondmark.cli import main
main(sys.argv[3:])
"""
READ = ("secondmark.extracts.reading", "read_marks")
WRITTEN = ("secondmark.lineage.writing", "write_files")


@pytest.fixture
def place(tmp_path):
    """Both the working folder and the temporary one."""
    (tmp_path / "place").mkdir()
    return tmp_path / "place"


def files_in(folder):
    return [file for file in folder.rglob("*") if file.is_file()]


def halted(place, function, *arguments):
    line = [sys.executable, "-c", HALTING, *function, *map(str, arguments)]
    process = subprocess.Popen(line, cwd=place, env=os.environ | {"TMPDIR": str(place)}, stdout=subprocess.PIPE)
    assert b"halted\n" in process.stdout
    return process


@pytest.mark.parametrize(
    "arguments", [("verify", "--recompute"), ("export", "--school", "S006"), ("explain", "--school", "S006", "--rows")]
)
def test_the_extract_is_never_on_disk_unpacked(tmp_path, place, arguments):
    with halted(place, READ, *arguments, unpacked("run_0_4_0", tmp_path)) as process:
        process.kill()
    assert files_in(place) == []


@pytest.mark.parametrize(("name", "stop"), [("export", "SIGTERM"), ("report", "SIGHUP"), ("export", "SIGKILL")])
def test_a_half_written_folder_is_removed(tmp_path, place, name, stop):
    number = signal.Signals[stop]
    with halted(place, WRITTEN, name, unpacked("run_0_4_0", tmp_path), "--school", "S006") as process:
        written = files_in(place)
        process.send_signal(number)
        if stop == "SIGKILL":
            # The output ends when the process that removes the draft has ended too.
            process.stdout.read()
    assert len(written) > 20 and process.returncode == (-number if stop == "SIGKILL" else 128 + number)
    assert list(place.iterdir()) == []
