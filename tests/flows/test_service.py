"""One `secondmark serve`, used in turn by its schedule, a browser and the command line."""

import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import secondmark as library
from secondmark.schemas.manifest import STAGES
from tests.flows.processes import (
    AWKWARD_NAME,
    Service,
    clutter,
    deliver,
    end,
    sealed,
    still_running,
    table_digests,
    wait_for,
    watching_network,
)
from tests.support import prefect_holds, run_folder, secondmark, write


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """It has had its first tick, with a sound administration, a broken one and one that is not ready.

    Its working folder is cluttered, and its --out has an awkward name.
    """
    root = clutter(tmp_path_factory.mktemp("service"))
    for name in ("spring", "broken", "unready"):
        deliver(root / "inbox" / name)
    with (root / "inbox/broken/e.csv").open("a") as file:
        file.write("1,1,1,1,PUPIL7" + "," * 23 + "\n")
    for name in ("spring/READY", "broken/READY", "spring/.DS_Store", "spring/notes.md"):
        write(root / "inbox" / name, "")
    env, network_log = watching_network(root / "watch")
    service = Service(root / AWKWARD_NAME, "--inbox", "inbox", "--cron", "* * * * * */15", env=env, cwd=root)
    service.inbox, service.env, service.network_log = root / "inbox", env, network_log
    try:
        wait_for(lambda: len(service.runs()) == 2)
        service.post(f"/deployments/{service.deployment('secondmark-inbox/look')}/pause_deployment")
        list(map(service.ended, service.runs()))
        yield service
    finally:
        end(service.process)


def test_a_cron_tick_produces_a_report_and_a_broken_administration_fails_alone(service):
    tick = service.post("/flow_runs/filter", flows={"name": {"any_": ["secondmark-inbox"]}}, sort="START_TIME_ASC")[0]
    assert tick["auto_scheduled"]
    (spring,), (broken,) = service.runs("spring: e.csv"), service.runs("broken: e.csv")
    assert "flagged for review" in (sealed(spring).path / "report/index.html").read_text()
    assert (broken["state_type"], broken["run_count"], service.folders()) == ("FAILED", 1, [sealed(spring).path])
    assert 'refused the input: e.csv line 902, column "...": found "...", but' in broken["state"]["message"]


def test_only_a_new_or_changed_administration_is_analysed(service):
    before = len(service.runs())
    (service.inbox / "spring/e.csv").touch()
    assert (service.look(), len(service.runs())) == ("2 administrations ready, 0 started.", before)
    write(service.inbox / "spring/settings.toml", "[state_rules]\ngroup_sd = 4")
    write(service.inbox / "keyless/READY", "")
    shutil.copy(service.inbox / "spring/e.csv", service.inbox / "keyless")
    assert service.look() == "3 administrations ready, 2 started."
    assert sealed(service.ended(service.runs("spring")[-1])).manifest.settings["state_rules"]["group_sd"] == 4
    assert "keyless/key.csv: there is no such file" in service.ended(service.runs("keyless")[0])["state"]["message"]
    assert service.look() == "3 administrations ready, 0 started."


def test_a_submission_waits_for_another_writer_and_reading_does_not(service):
    path = f"/deployments/{service.deployment('secondmark/analyse')}/create_flow_run"
    form = {"parameters": {"extracts": ["e.csv"], "key": "key.csv"}, "state": {"type": "CANCELLED"}}
    with ThreadPoolExecutor() as pool, closing(sqlite3.connect(service.out / "prefect/prefect.db", 60)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("UPDATE deployment SET description = 'changed meanwhile'")
        submission = pool.submit(service.api.post, path, json=form)
        wait([submission], timeout=1)
        assert service.runs("spring")
        writer.commit()
    assert submission.result().status_code == 201


def test_in_a_browser_log_in_rerun_retry_and_find_the_artifacts(service, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_default_timeout(60_000)
    page.goto(service.url)
    page.get_by_role("textbox").fill(service.login)
    page.get_by_role("button", name="Login").click()
    page.get_by_role("link", name="Runs", exact=True).first.wait_for()

    def choose(run, action):
        page.goto(f"{service.url}/runs/flow-run/{run['id']}")
        page.get_by_role("button", name="Open menu").first.click()
        page.get_by_role("menuitem", name=action).click()

    choose(service.runs("spring")[0], "Copy to new run")
    page.get_by_role("spinbutton", name="false_discovery_rate").fill("0.01")
    page.get_by_role("button", name="Select ability").click()
    page.get_by_role("option", name="map").click()
    page.get_by_role("button", name="Submit").click()
    rerun = service.ended(wait_for(lambda: service.runs("spring: e.csv (map, FDR 0.01)"))[0])
    assert sealed(rerun).manifest.settings["screen"]["false_discovery_rate"] == 0.01
    expected = list(zip(STAGES, ["Reused"] * 6 + ["Completed"] * 3, strict=True))
    wait_for(lambda: service.stages(rerun) == expected)

    (broken,) = service.runs("broken")
    deliver(service.inbox / "broken", seed=2)
    choose(broken, "Retry")
    page.get_by_role("button", name="Retry").last.click()
    wait_for(lambda: service.runs("broken")[0]["run_count"] == 2)
    mended = sealed(service.ended(broken))
    origins = [(own.started_by, own.attempt) for own in (sealed(rerun).manifest.origin, mended.manifest.origin)]
    assert origins == [("someone logged in to Prefect", 1), ("the inbox", 2)]
    assert service.look().endswith(" 0 started."), "the mended administration has been analysed"

    for key, cells in (
        ("flags", ["schools", str(len(mended.schools))]),
        ("fit", ["nrm"]),
        ("validation", ["900 rows"]),
        ("manifest", [mended.digest]),
    ):
        page.goto(f"{service.url}/runs/flow-run/{broken['id']}?tab=Artifacts")
        page.get_by_role("tabpanel").get_by_text(key, exact=True).click()
        for cell in cells:
            expect(page.get_by_role("cell", name=cell, exact=True).first).to_be_visible(timeout=60_000)
    assert [url for url in requests if not url.removeprefix("blob:").startswith((service.url, "data:"))] == []


def test_runs_from_the_command_line_go_to_the_service_and_do_not_harm_each_other(service, tmp_path):
    deliver(clutter(tmp_path), seed=3, students=3_000)

    def run(_):
        return secondmark("run", "e.csv", "--key", "key.csv", "--out", service.out, cwd=tmp_path, env=service.env)

    with ThreadPoolExecutor() as pool:
        done = list(pool.map(run, range(2)))
    first, second = map(run_folder, done)
    assert first != second and table_digests(first) == table_digests(second)
    assert "Submitted to the service" in done[0].stderr and "calibrate started" in done[0].stderr
    submitted = service.runs(tmp_path.name)
    assert {sealed(run).path for run in submitted} == {first, second} and all(run["deployment_id"] for run in submitted)


def test_units_are_left_out_by_the_form_and_bad_input_exits_2(service, tmp_path):
    files = deliver(tmp_path)
    extract, key = (os.path.relpath(file, service.out.parent) for file in files[::2])
    form = {"extracts": [extract + "\n"], "key": key, "leave_out_schools": ["00001", ""]}
    run = service.post(f"/deployments/{service.deployment('secondmark/analyse')}/create_flow_run", parameters=form)
    tables = sealed(service.ended(run))
    assert set(tables.exclusions.school_id) == {"00001"} and "00001" not in set(tables.schools.school_id)
    assert service.ended(run)["name"].endswith("e.csv (1 left out)")
    with (tmp_path / "e.csv").open("a") as file:
        file.write('1,1,1,1,"x""PUPIL8"' + "," * 23 + "\n")
    done = secondmark("run", *files, "--out", service.out, env=service.env)
    assert done.returncode == 2 and "PUPIL8" in done.stderr


def test_the_settings_can_name_a_teams_server(service, tmp_path):
    settings = write(tmp_path / "s.toml", f'[prefect]\napi_url = "{service.url}/api"')
    arguments = "run", *deliver(tmp_path), "--out", tmp_path / "out", "--settings", settings
    refused = secondmark(*arguments)
    assert refused.returncode == 1 and "Set PREFECT_API_AUTH_STRING" in refused.stderr
    done = secondmark(*arguments, env=os.environ | {"PREFECT_API_AUTH_STRING": service.login})
    assert library.open_run(run_folder(done)).manifest.prefect_flow_run_id == service.runs(tmp_path.name)[0]["id"]
    assert not (tmp_path / "out/prefect/prefect.db").exists()


def test_a_second_service_is_refused(service, tmp_path):
    port = service.url.rsplit(":", 1)[1]
    for out, words in ((service.out, "already running"), (tmp_path, f"Port {port}: Address already in use")):
        done = secondmark("serve", "--out", out, "--port", port)
        assert done.returncode == 2 and words in done.stderr


def test_no_port_takes_work_without_the_secret_and_nothing_leaves(service):
    processes = service.process, *service.process.children(recursive=True)
    listeners = [own.laddr for process in processes for own in process.net_connections() if own.status == "LISTEN"]
    assert {address.ip for address in listeners} == {"127.0.0.1"}
    start = f"/api/deployments/{service.deployment('secondmark/analyse')}/create_flow_run"
    for url in (f"http://127.0.0.1:{address.port}" for address in listeners):
        if url == service.url:
            assert httpx.post(url + start, json={}, auth=("secondmark", "x"), trust_env=False).status_code == 401
        else:
            with pytest.raises(httpx.TransportError):
                httpx.post(url + start, json={}, trust_env=False)
    events = service.url.replace("http", "ws") + "/api/events/in"
    with connect(events, subprotocols=["prefect"], proxy=None) as socket, pytest.raises(ConnectionClosed):
        socket.send('{"type": "auth", "token": "x"}')
        socket.recv()
    assert {line.split()[1] for line in service.network_log.read_text().splitlines()} <= {
        "127.0.0.1",
        "localhost",
        "::1",
    }
    assert "socket.connect 127.0.0.1" in service.network_log.read_text()


def test_it_stops_cleanly_and_holds_no_students_id(service):
    children = service.process.children(recursive=True)
    service.process.terminate()
    assert (service.process.wait(60), still_running(children)) == (0, [])
    assert "Traceback" not in service.log.read_text() and "PUPIL" not in service.log.read_text()
    assert not prefect_holds(service.out, b"PUPIL") and prefect_holds(service.out, b"refused the input")
    assert subprocess.run(["find", service.out, "-maxdepth", "1", "-perm", "/077"], capture_output=True).stdout == b""
