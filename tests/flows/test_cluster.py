"""A real `dask scheduler` with TLS, and workers in processes of their own that have neither Prefect nor our files."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import psutil
import pytest
from distributed import Client, Security

import secondmark as library
from secondmark.errors import ServiceError
from secondmark.flows.on_worker import run_step
from secondmark.stats.shards import SHARD_SIZE
from tests.flows.processes import deliver, end, free_port, self_signed, table_digests, wait_for, with_startup_code
from tests.support import COMMAND, analyse, run_folder, secondmark, simulated

WITHOUT = """
import sys

sys.modules.update(dict.fromkeys(["prefect", "great_expectations", "matplotlib", "python_calamine"]))

def refuse(event, arguments):
    if event == "open" and str(arguments[0]).startswith({ours!r}):
        raise FileNotFoundError(arguments[0])

sys.addaudithook(refuse)
"""
CHOICES = {"calibration": {"model": "3pl"}, "scoring": {"ability": "ml"}, "tree": {}}


@dataclass
class Dask:
    options: list
    client: Client
    workers: dict
    scheduler: psutil.Popen
    start: Callable


@pytest.fixture
def cluster(tmp_path):
    cert, key = self_signed(tmp_path)
    port = free_port()
    tls, address = ["--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key], f"tls://127.0.0.1:{port}"
    # Several BLAS threads would change the last bits, if a worker were left to use them.
    env = with_startup_code(tmp_path / "site", WITHOUT.format(ours=str(tmp_path / "ours"))) | {
        "OPENBLAS_NUM_THREADS": "2"
    }
    common = [*tls, "--host", "127.0.0.1", "--protocol", "tls", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    commands = [["scheduler", "--port", str(port)], *[["worker", address, "--no-nanny", "--nthreads", "1"]] * 3]
    processes = []

    def start():
        dask = [sys.executable, "-m", "dask"]
        processes.extend(psutil.Popen([*dask, *own, *common], stderr=subprocess.DEVNULL, env=env) for own in commands)

    start()
    security = Security(require_encryption=True, tls_ca_file=cert, tls_client_cert=cert, tls_client_key=key)
    try:
        with Client(address, security=security, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(3, timeout=120)
            yield Dask(["--scheduler", address, *tls], client, client.run(os.getpid), processes[0], start)
    finally:
        list(map(end, processes))


def test_results_are_the_same_on_any_workers_even_if_some_are_killed(tmp_path, cluster):
    ours, (extract, key) = tmp_path / "ours", simulated(students=72_000, items=8)
    assert len(extract) > 2 * SHARD_SIZE
    expected = analyse(ours, extract, key, **CHOICES)
    arguments = "run", ours / "extract.csv", "--key", ours / "key.csv", "--model", "3pl", "--ability", "ml"
    elsewhere = os.environ | {"PREFECT_API_URL": "http://127.0.0.1:9"}
    local = secondmark(*arguments, "--workers", 2, "--out", ours / "local", env=elsewhere)

    command = [COMMAND, *arguments, *cluster.options, "--out", ours / "remote"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as remote:
        for stage in ("calibrate", "tree"):
            assert any(line.startswith(stage) for line in remote.stderr)
            holders = wait_for(lambda: [name for name, keys in cluster.client.has_what().items() if keys], 60)
            psutil.Process(cluster.workers[holders[0]]).kill()
        printed, told = remote.communicate(timeout=300)
    assert len(cluster.client.nthreads()) == 1
    for done in (local, subprocess.CompletedProcess(command, remote.returncode, printed, told)):
        for name, table in library.open_run(run_folder(done)).tables.items():
            pd.testing.assert_frame_equal(table, expected[name], check_exact=True)


@pytest.mark.thorough
def test_a_stage_is_retried_when_the_scheduler_comes_back(tmp_path, cluster):
    files = deliver(tmp_path / "ours", students=9_000)
    command = [COMMAND, "run", *files, *cluster.options, "--out", tmp_path / "ours/remote"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as remote:
        assert any(line.startswith("tree") for line in remote.stderr)
        wait_for(lambda: any(cluster.client.processing().values()))
        end(cluster.scheduler)
        cluster.start()
        printed, told = remote.communicate(timeout=300)
    assert remote.returncode == 0 and "tree      started" in told and "Traceback" not in told, told
    local = secondmark("run", *files, "--out", tmp_path / "ours/local")
    assert table_digests(printed.strip()) == table_digests(run_folder(local))


def test_a_worker_with_other_code_refuses_the_work():
    with pytest.raises(ServiceError, match="another version of secondmark"):
        run_step("0" * 64, sum, [1, 2])


def test_certificates_are_never_given_to_a_plain_connection():
    tls = "--tls-ca-file", __file__, "--tls-cert", __file__
    done = secondmark("run", "e.csv", "--key", "k.csv", "--scheduler", "tcp://127.0.0.1:9", *tls)
    assert done.returncode == 2 and "begins with tls://" in done.stderr
