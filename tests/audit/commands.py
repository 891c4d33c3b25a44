"""The commands in this process, which is quicker and shows that they start no server."""

import json

from click.testing import CliRunner

import secondmark
from secondmark.cli import main
from secondmark.lineage.sealing import seal_folder


def command(*arguments, status=0, **options):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert done.exit_code == status, done.output
    return done.output


def explained(*arguments):
    return json.loads(command("explain", *arguments, "--json"))


def change_byte(file, place):
    content = bytearray(file.read_bytes())
    content[place % len(content)] ^= 1
    file.chmod(0o600)
    file.write_bytes(content)


def reseal(folder, change):
    """As someone would who rewrites the manifest too."""
    manifest = secondmark.open_run(folder).manifest
    for file in folder.rglob("*"):
        file.chmod(0o700)
    change()
    for name in ("manifest.json", "manifest.sha256"):
        (folder / name).unlink()
    seal_folder(folder, manifest)
