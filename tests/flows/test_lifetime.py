"""What a run opens while it lasts, and that nothing outlives it."""

import signal
import subprocess
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import httpx
import psutil
import pytest

from secondmark.flows import launch
from tests.flows.processes import still_running
from tests.support import COMMAND, EXTRACT, KEY, prefect_holds, prefect_rows, run_folder, secondmark, simulated, write


@pytest.fixture
def start(tmp_path):
    """Starts a run, and returns it with its server once it has printed the given progress."""
    extract, key = simulated(students=9_000)
    extract["student_id"] = "PUPIL" + extract.student_id
    files = [write(tmp_path / "e.csv", extract), "--key", write(tmp_path / "k.csv", key), "--out", tmp_path / "out"]
    started = []
    # A shell starts background jobs with Ctrl-C ignored, and the runs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def start(until):
        run = psutil.Popen([COMMAND, "run", *files], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        started.append(run)
        assert any(line.startswith(until) for line in run.stderr)
        return run, run.children(recursive=True)

    yield start
    for run in started:
        with suppress(psutil.NoSuchProcess):
            run.kill()
        run.communicate()


def test_a_run_stays_on_loopback_and_leaves_nothing_running(start, tmp_path):
    run, children = start("score")
    run.suspend()
    sockets = [connection for process in (run, *children) for connection in process.net_connections()]
    (server,) = [connection.laddr for connection in children[0].net_connections() if connection.status == "LISTEN"]
    assert httpx.post(f"http://127.0.0.1:{server.port}/api/flow_runs/filter", trust_env=False).status_code == 401
    run.resume()
    assert {end.ip for connection in sockets for end in (connection.laddr, connection.raddr) if end} == {"127.0.0.1"}
    assert run.wait(120) == 0
    assert not any(child.is_running() for child in children)
    assert not prefect_holds(tmp_path / "out", b"PUPIL")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=lambda how: how.name)
def test_a_stopped_run_leaves_no_server_and_the_next_resumes(start, tmp_path, how):
    run, children = start("calibrate")
    run.send_signal(how)
    assert "Traceback" not in run.stderr.read()
    assert run.wait(60) != 0
    assert still_running(children) == []
    assert list((tmp_path / "out").glob("runs/*")) == []
    again, _ = start("validate  reused")
    assert again.wait(120) == 0
    assert prefect_rows(tmp_path / "out", "select state_name from flow_run order by start_time") == [
        ("Crashed",),
        ("Completed",),
    ]


def test_two_runs_in_one_folder_take_turns(start, tmp_path):
    first, _ = start("Starting")
    second, _ = start("Waiting for another run")
    assert (first.wait(120), second.wait(120)) == (0, 0)
    assert len(list((tmp_path / "out").glob("runs/*/manifest.json"))) == 2


def test_a_new_output_folder_has_nothing_of_an_earlier_one(demo, tmp_path):
    """Its database is a copy of the install's blank one, which the demo's server has made or used."""
    _, earlier, _ = demo
    files = write(tmp_path / "e.csv", EXTRACT), "--key", write(tmp_path / "k.csv", KEY)
    run_folder(secondmark("run", *files, "--out", tmp_path / "out"))
    assert prefect_rows(tmp_path / "out", "select count(*) from flow_run") == [(1,)]
    (blank,) = Path(launch.__file__).parent.glob(f"__pycache__/prefect-{version('prefect')}.db")
    assert not any(str(out).encode() in blank.read_bytes() for out in (earlier, tmp_path))
