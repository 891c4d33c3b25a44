"""Kill a run or its service, or fill its disk. The next attempt gives an undisturbed run's tables."""

import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from secondmark.schemas.manifest import STAGES
from tests.flows.processes import Service, deliver, end, sealed, still_running, table_digests, wait_for
from tests.support import COMMAND, run_folder, secondmark, write

SOME_OR_ALL = [("validate", "tree", "seal"), pytest.param(STAGES, marks=pytest.mark.thorough)]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """An inbox with one administration, its files as arguments, and its tables' digests."""
    root = tmp_path_factory.mktemp("undisturbed")
    files = deliver(root / "inbox/spring", students=9_000)
    write(root / "inbox/spring/READY", "")
    return root / "inbox", files, table_digests(run_folder(secondmark("run", *files, "--out", root / "out")))


def paused_at(stage, *command):
    run = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert any(line.split()[:2] == [stage, "started"] for line in run.stderr)
    run.suspend()
    return run


@pytest.mark.parametrize("stages", SOME_OR_ALL)
def test_a_command_that_is_killed(undisturbed, tmp_path, stages):
    _, files, expected = undisturbed
    for stage in stages:
        run = paused_at(stage, COMMAND, "run", *files, "--out", tmp_path)
        children = run.children(recursive=True)
        run.kill()
        run.communicate()
        assert still_running(children) == []
        # A run that is killed at its very end may have been sealed, but never in part.
        assert all(stage == "seal" and table_digests(folder) == expected for folder in tmp_path.glob("runs/*"))
    done = secondmark("run", *files, "--out", tmp_path)
    assert table_digests(run_folder(done)) == expected and done.stderr.count("reused") == len(STAGES) - 1
    assert list(tmp_path.glob(".secondmark-scratch/*")) == []


def test_a_flow_and_then_its_service_that_are_killed(undisturbed, tmp_path):
    inbox, _, expected = undisturbed
    options, out = ("--inbox", inbox, "--cron", "0 0 29 2 *"), tmp_path / "out"
    service = Service(out, *options)
    try:
        service.look()
        (run,) = service.runs()
        wait_for(lambda: list(out.glob("store/validate-*")))
        service.process_of(run).kill()
        assert service.ended(run)["state_type"] == "CRASHED" and service.look().endswith("1 started.")

        wait_for(lambda: list(out.glob("store/score-*")))
        children, login = service.process.children(recursive=True), service.login
        service.process.kill()
        assert (still_running(children), service.folders()) == ([], [])

        service = Service(out, *options)
        assert (service.login, [own["state_type"] for own in service.runs()]) == (login, ["CRASHED"])
        assert service.look().endswith("0 started."), "after a second fault it waits for a minute"
        service.post(f"/flow_runs/{run['id']}/set_state", state={"type": "SCHEDULED"}, force=True)
        assert table_digests(sealed(service.ended(run)).path) == expected
        assert service.look().endswith("0 started.") and len(service.folders()) == 1
        assert "Running" not in {state for _, state in service.stages(run)}
    finally:
        end(service.process)


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 64 MB: the prefix of commands that see it, where they see it, and where this process does."""
    script = 'mount -t tmpfs -o size=64m small "$0" && echo mounted && exec sleep 900'
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, tmp_path], stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system does not let a user mount a file system")
        inside = ["nsenter", "-t", str(holder.pid), "-U", "-m", "--preserve-credentials"]
        yield inside, tmp_path, Path(f"/proc/{holder.pid}/root{tmp_path}")
        holder.kill()


@pytest.mark.parametrize("stages", [("tree",), SOME_OR_ALL[1]])
def test_a_full_disk(undisturbed, small_disk, stages):
    (_, files, expected), (inside, out, seen) = undisturbed, small_disk
    command = *inside, COMMAND, "run", *files, "--out", out
    for stage in stages:
        run = paused_at(stage, *command)
        with suppress(OSError):
            (seen / "filler").write_bytes(bytes(2**26))
        run.resume()
        printed, told = run.communicate(timeout=300)
        assert (run.returncode, printed, list(seen.glob("runs/*"))) == (1, "", []), told
        assert "Traceback" not in told and ("No space left" in told or "disk has room" in told), told
        (seen / "filler").unlink()
    folder = run_folder(subprocess.run(command, capture_output=True, text=True, timeout=300))
    assert table_digests(seen / folder.relative_to(out)) == expected


@pytest.mark.thorough
def test_a_full_disk_under_the_service(undisturbed, small_disk):
    (inbox, _, expected), (inside, out, seen) = undisturbed, small_disk
    service = Service(out / "out", "--inbox", inbox, "--cron", "* * * * * */20", prefix=inside)
    try:
        wait_for(lambda: list(seen.glob("out/store/validate-*")))
        flow = service.process_of(service.runs()[0])
        with suppress(OSError):
            (seen / "filler").write_bytes(bytes(2**26))
        wait_for(lambda: not flow.is_running(), 400)
        assert list(seen.glob("out/runs/*")) == []
        (seen / "filler").unlink()
        wait_for(lambda: service.runs()[0]["state_type"] == "COMPLETED")
        (folder,) = seen.glob("out/runs/*")
        assert table_digests(folder) == expected
    finally:
        end(service.process)


@pytest.mark.thorough
def test_ctrl_c_cancels_a_submitted_run_but_only_interrupts_the_inbox(undisturbed, tmp_path):
    inbox, files, expected = undisturbed
    options = tmp_path / "out", "--inbox", inbox, "--cron", "0 0 29 2 *"
    service = Service(*options)
    try:
        run = paused_at("validate", COMMAND, "run", *files, "--out", service.out)
        run.resume()
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.communicate(timeout=120)[1] and run.returncode == 1
        assert service.ended(service.runs()[0])["state_type"] == "CANCELLED"

        service.look()
        wait_for(lambda: service.runs()[1]["state_type"] == "RUNNING")
        children = service.process.children(recursive=True)
        service.process.send_signal(signal.SIGINT)
        assert (service.process.wait(60), still_running(children), service.folders()) == (0, [], [])
        assert "Traceback" not in service.log.read_text()
        service = Service(*options)
        assert service.look().endswith("1 started.")
        assert table_digests(sealed(service.ended(service.runs()[1])).path) == expected
    finally:
        end(service.process)
