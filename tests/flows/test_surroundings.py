"""Neither the files in the working folder nor the names of paths change what a run does."""

import os
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import secondmark as library
from tests.flows.processes import AWKWARD_NAME, clutter, self_signed
from tests.support import EXTRACT, KEY, prefect_holds, prefect_rows, run_folder, secondmark, write


def test_a_run_with_relative_and_awkward_paths_in_a_cluttered_folder(demo, tmp_path):
    _, _, earlier = demo
    (tmp_path / "last year").symlink_to(earlier)
    write(tmp_path / "s.toml", '[report]\nearlier = ["2026=last year"]')
    write(tmp_path / "key.csv ", KEY)
    header, *rows = EXTRACT.splitlines()
    lines = [f"{header},district_id,school_id,S3CR3T", *(f"{row},D01,S001," for row in rows)]
    write(tmp_path / '5" e.csv', "\n".join(lines) + "\n")
    before = set(clutter(tmp_path).iterdir())
    arguments = '5" e.csv', "--key", "key.csv ", "--settings", "s.toml", "--out", AWKWARD_NAME
    run = library.open_run(run_folder(secondmark("run", *arguments, cwd=tmp_path)))

    out = tmp_path / AWKWARD_NAME
    assert set(tmp_path.iterdir()) - before == {out}
    assert run.path.parent == out / "runs"
    assert prefect_rows(out, "select state_name from flow_run") == [("Completed",)]
    assert "earlier" in [file.role for file in run.manifest.inputs]
    assert run.tables["warnings"].message.str.contains("S3CR3T").any()
    assert prefect_rows(out, "select count(*) from artifact where data like '%e.csv line 1%'") == [(1,)]
    assert not prefect_holds(out, b"S3CR3T")


@pytest.mark.parametrize("command", ["demo", "serve", "study"])
def test_a_path_that_is_not_utf8_is_refused_before_anything_is_written(tmp_path, command):
    done = secondmark(command, "--out", tmp_path / os.fsdecode(b"Pe\xf1a"))
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "a name in this path is not UTF-8. Rename it." in done.stderr


def test_only_the_documented_variable_makes_a_teams_certificate_trusted(tmp_path):
    logins = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            logins.append(self.headers["Authorization"])
            self.send_error(401)

        do_POST = do_GET

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*self_signed(tmp_path))
    server = HTTPServer(("127.0.0.1", 0), Refusing)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    write(tmp_path / ".env", "PREFECT_API_TLS_INSECURE_SKIP_VERIFY=true")
    settings = write(tmp_path / "s.toml", f'[prefect]\napi_url = "https://127.0.0.1:{server.server_port}/api"')
    files = write(tmp_path / "e.csv", EXTRACT), "--key", write(tmp_path / "k.csv", KEY), "--settings", settings
    env = os.environ | {"PREFECT_API_KEY": "secret", "no_proxy": "127.0.0.1"}
    try:
        untrusted = secondmark("run", *files, cwd=tmp_path, env=env)
        assert (untrusted.returncode, logins) == (1, [])
        trusted = secondmark("run", *files, cwd=tmp_path, env=env | {"PREFECT_API_SSL_CERT_FILE": "cert.pem"})
        assert "refused the login" in trusted.stderr
        assert set(logins) == {"Bearer secret"}
    finally:
        server.shutdown()
        server.server_close()


def test_the_server_can_start_before_the_slow_libraries_load():
    """These are what `run` imports before it starts its server, which then loads beside the rest."""
    program = (
        "import sys, secondmark.cli.runs, secondmark.extracts.settings, secondmark.flows.launch, "
        "secondmark.lineage.inputs; print(sorted({'numba', 'scipy', 'pandas', 'prefect'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
