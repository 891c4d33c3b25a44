"""The commands of the compose file and of the systemd unit as plain processes, with a real PostgreSQL."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import yaml

from secondmark.tasks import TELEMETRY_OFF
from tests.flows.processes import (
    Prefect,
    Service,
    deliver,
    end,
    free_port,
    sealed,
    table_digests,
    wait_for,
    watching_network,
)
from tests.support import COMMAND, run_folder, secondmark, write

DEPLOY = Path(__file__).parents[2] / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
IMAGE = dict(re.findall(r"\b([A-Z_]+)=(\S+)", (DEPLOY / "Dockerfile").read_text()))
LOGIN, PASSWORD = "team:opensesame", "abc123"


def test_the_image_sends_nothing_home_and_only_loopback_is_published():
    assert TELEMETRY_OFF.items() <= IMAGE.items()
    assert [port for service in SERVICES.values() for port in service.get("ports", [])] == ["127.0.0.1:4200:4200"]


@pytest.fixture
def postgres():
    """The port of a server with the compose file's user and database, and a function that dumps it."""
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or Path(shutil.which("initdb")).parent
    port, user = free_port(), "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, user or os.geteuid())
        secret, login = write(Path(folder, "secret"), PASSWORD), ["-h", "127.0.0.1", "-p", port, "-U", "prefect"]

        def run(tool, *arguments, **options):
            command, env = [tools / tool, *map(str, arguments)], {"PGPASSWORD": PASSWORD}
            return subprocess.run(command, user=user, cwd=folder, env=env, check=True, **options).stdout

        run("initdb", "data", "-U", "prefect", "-A", "scram-sha-256", "-E", "UTF8", "--pwfile", secret)
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            run("createdb", *login, "prefect")
            yield port, lambda: run("pg_dump", *login, "prefect", capture_output=True)
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


@pytest.mark.thorough
def test_the_compose_files_commands(tmp_path, postgres):
    api, dask = free_port(), free_port()
    here = {
        r"\$\{PREFECT_LOGIN.*?\}": LOGIN,
        r"\$\{POSTGRES_PASSWORD.*?\}": PASSWORD,
        "postgres:5432": f"127.0.0.1:{postgres[0]}",
        r"0\.0\.0\.0|(?<=//)(prefect(?=:4200)|dask-scheduler)": "127.0.0.1",
        r"\b4200\b": str(api),
        r"\b8786\b": str(dask),
        r"(?<![\w/])/(data|tls|home)/": rf"{tmp_path}/\1/",
        "^dask worker": "dask worker --host 127.0.0.1",
    }
    files = deliver(tmp_path / "data/inbox/spring", students=3_000)
    for name in ("data/inbox/spring/READY", "data/out/.keep", "tls/.keep"):
        write(tmp_path / name, "")
    watched, network_log = watching_network(tmp_path / "watch")

    def localised(text):
        for pattern, replacement in here.items():
            text = re.sub(pattern, replacement, text)
        return text

    def start(name, command=None):
        own = {name: localised(value) for name, value in (IMAGE | SERVICES[name].get("environment", {})).items()}
        env = watched | own | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": str(tmp_path / "home")}
        words = list(map(localised, command)) if command else shlex.split(localised(SERVICES[name]["command"]))
        return psutil.Popen(words, env=env, cwd=DEPLOY if "working_dir" in SERVICES[name] else tmp_path)

    with ExitStack() as running:
        for name in ("certificate", "prefect", "dask-scheduler", "dask-worker", "worker", "deployments"):
            running.callback(end, process := start(name))
            if "restart" not in SERVICES[name]:
                assert process.wait(120) == 0
            elif check := SERVICES[name].get("healthcheck"):
                wait_for(lambda name=name, check=check: start(name, check["test"][1:]).wait() == 0)
        prefect = Prefect(f"http://127.0.0.1:{api}", LOGIN)
        assert prefect.look() == "1 administration ready, 1 started."
        run = prefect.ended(prefect.runs()[0])
        assert run["parameters"]["cluster"]["scheduler"] == f"tls://127.0.0.1:{dask}" and run["work_pool_name"]
        assert table_digests(sealed(run).path) == table_digests(
            run_folder(secondmark("run", *files, "--out", tmp_path))
        )
        assert prefect.look() == "1 administration ready, 0 started."

        settings = write(tmp_path / "team.toml", f'[prefect]\napi_url = "{prefect.url}/api"')
        team = Service(tmp_path / "team", "--settings", settings, env=os.environ | {"PREFECT_API_AUTH_STRING": LOGIN})
        running.callback(end, team.process)
        done = secondmark("run", *files, "--out", team.out, env=os.environ | {"PREFECT_API_AUTH_STRING": LOGIN})
        assert "Submitted" in done.stderr and table_digests(run_folder(done)) == table_digests(sealed(run).path)
    dump = postgres[1]()
    assert b"spring: e.csv" in dump and b"PUPIL" not in dump
    assert {line.split()[1] for line in network_log.read_text().splitlines()} <= {"127.0.0.1", "localhost", "::1"}


@pytest.mark.thorough
def test_the_units_command(tmp_path):
    text = (DEPLOY / "secondmark.service").read_text().replace("/opt/secondmark/bin/secondmark", COMMAND)
    verified = subprocess.run(["systemd-analyze", "verify", write(tmp_path / "s.service", text)], capture_output=True)
    assert (verified.returncode, verified.stderr) == (0, b"")
    command = re.search("ExecStart=(.*)", text.replace("/var/lib/secondmark", str(tmp_path)))[1]
    (tmp_path / "inbox").mkdir()
    words, env = command.replace("4200", str(free_port())).split(), os.environ | {"JOURNAL_STREAM": "1:1"}
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=env) as service:
        welcome = [service.stdout.readline() for _ in range(4)]
        service.terminate()
    assert (service.returncode, welcome[-1]) == (0, "Ready. Ctrl-C stops it.\n")
    assert (tmp_path / "out/prefect/login").read_text().strip() not in "".join(welcome)
