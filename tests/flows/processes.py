"""Real services for the tests, and ways to watch them."""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import suppress

import httpx
import psutil

import secondmark as library
from tests.support import COMMAND, simulated, write

AWKWARD_NAME = """a?b=c#d %20 % $HOME ${x} $PREFECT_HOME {} {{ x }} [y] :memory: 'q' "Peña" \\ """
_WATCHER = """
import sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    with open({log!r}, "a") as log:
        print(event, host, file=log)

sys.addaudithook(watch)
"""


def with_startup_code(folder, code):
    """An environment in which every Python process runs `code` first."""
    write(folder / "sitecustomize.py", code)
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])}


def watching_network(folder):
    """An environment, and the file in which its processes note every address that they use or look up."""
    return with_startup_code(folder, _WATCHER.format(log=str(folder / "network.log"))), folder / "network.log"


def clutter(folder):
    """Fill a working folder with files that stop any process whose libraries read them."""
    for name in ("prefect.toml", "pyproject.toml", "dask.yaml", "gx/great_expectations.yml", "openlineage.yml"):
        write(folder / name, "[broken")
    write(folder / ".numba_config.yaml", "[broken")
    write(folder / ".env", "PREFECT_CLIENT_MAX_RETRIES=many")
    write(folder / "matplotlibrc", b"\xff")
    for module in ("prefect", "secondmark", "numpy", "random"):
        write(folder / f"{module}.py", "raise SystemExit('a stray module was imported')")
    return folder


def self_signed(folder):
    """The paths of a new certificate for 127.0.0.1, and of its key."""
    cert, key = str(folder / "cert.pem"), str(folder / "key.pem")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", cert], check=True, capture_output=True)
    return cert, key


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def still_running(processes):
    _, alive = psutil.wait_procs(processes, timeout=20, callback=None)
    return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]


def end(process):
    """With all that it started."""
    with suppress(psutil.NoSuchProcess):
        for own in (*process.children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                own.kill()
    process.wait()


def deliver(folder, seed=1, students=900):
    """Writes an administration, and returns it as arguments of `run`."""
    extract, key = simulated(seed=seed, students=students)
    extract["student_id"] = "PUPIL" + extract.student_id
    return write(folder / "e.csv", extract), "--key", write(folder / "key.csv", key)


def table_digests(folder):
    return {name: digest for name, digest in library.open_run(folder).manifest.files.items() if "tables/" in name}


class Prefect:
    """A server's API."""

    def __init__(self, url, login):
        self.url, self.login = url, login
        self.api = httpx.Client(base_url=f"{url}/api", auth=tuple(login.split(":")), trust_env=False, timeout=60)

    def post(self, path, **body):
        return self.api.post(path, json=body).raise_for_status().json()

    def deployment(self, name):
        return self.api.get(f"/deployments/name/{name}").raise_for_status().json()["id"]

    def runs(self, name=""):
        """The analyses whose names begin so, the oldest first."""
        runs = self.post("/flow_runs/filter", flows={"name": {"any_": ["secondmark"]}})
        return sorted((run for run in runs if run["name"].startswith(name)), key=lambda run: run["created"])

    def ended(self, run):
        def final():
            now = self.api.get(f"/flow_runs/{run['id']}").json()
            return now["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and now

        return wait_for(final)

    def stages(self, run):
        tasks = self.post("/task_runs/filter", flow_runs={"id": {"any_": [run["id"]]}}, sort="EXPECTED_START_TIME_ASC")
        return [(task["name"], task["state_name"]) for task in tasks]

    def look(self):
        """Look in the inbox now, and return what that says."""
        run = self.post(f"/deployments/{self.deployment('secondmark-inbox/look')}/create_flow_run")
        return self.ended(run)["state"]["message"]


class Service(Prefect):
    """`secondmark serve`."""

    def __init__(self, out, *options, env=None, prefix=(), cwd=None):
        # A shell starts background jobs with Ctrl-C ignored, and the service would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self.out, self.log = out, out.parent / f"{out.name}.log"
        with self.log.open("w") as log:
            command = [*prefix, COMMAND, "serve", "--out", out, "--port", "0", *options]
            self.process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT, env=env, cwd=cwd)
        wait_for(lambda: "Ready" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        login = re.search(r"Log in with (\S+),", self.log.read_text())
        url = re.search(r"UI is at (\S+)", self.log.read_text())[1]
        super().__init__(url, login[1] if login else env["PREFECT_API_AUTH_STRING"])

    def folders(self):
        return sorted(self.out.glob("runs/*"))

    def process_of(self, run):
        """The flow run's own."""

        def find():
            for child in self.process.children():
                with suppress(psutil.Error):
                    if child.environ().get("PREFECT__FLOW_RUN_ID") == run["id"]:
                        return child
            return None

        return wait_for(find)


def sealed(run):
    assert run["state_type"] == "COMPLETED", run["state"]["message"]
    return library.open_run(run["state"]["message"].removeprefix("Sealed "))
