"""The commands in this process, which is quicker and shows that they start no server."""

import json
import shutil
import uuid

from click.testing import CliRunner

import secondmark
from secondmark.audit.recompute import compute_tables
from secondmark.cli import main
from secondmark.lineage.copies import keep_copy
from secondmark.lineage.sealing import seal_folder, seal_run
from secondmark.lineage.store import Store
from secondmark.reports.documents import run_documents, sealed_source
from secondmark.schemas.manifest import Origin
from secondmark.schemas.settings import Settings
from secondmark.schemas.stages import Documents, Results
from tests.support import DATA


def command(*arguments, status=0, **options):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert done.exit_code == status, done.output
    return done.output


def explained(*arguments):
    return json.loads(command("explain", *arguments, "--json"))


def sealed(out, inputs, **settings):
    """A run folder, made without Prefect and without the tree."""
    store = Store(out)
    chosen = Settings(tree={"fit": False}, **settings)
    for file in inputs:
        keep_copy(out, file)
    results = store.produce("aggregate", [*inputs, chosen], lambda: Results(compute_tables(inputs, chosen)))
    files = run_documents(store.tables(results), chosen, sealed_source(results.digest))
    documents = store.produce("report", [results], lambda: Documents(files))
    sources = {"tables": store.content(results) / "tables", ".": store.content(documents) / "files"}
    origin = Origin(started_by="a test")
    return seal_run(out, "runs", sources, inputs, chosen, [results, documents], str(uuid.uuid4()), origin)


def unpacked(name, folder):
    """One of the folders that earlier releases sealed. Every later release must open them, so none is made again."""
    shutil.unpack_archive(DATA / f"{name}.zip", folder / name)
    return folder / name


def change_byte(file, place):
    content = bytearray(file.read_bytes())
    content[place % len(content)] ^= 1
    file.chmod(0o600)
    file.write_bytes(content)


def reseal(folder, change, **fields):
    """As someone would who rewrites the manifest too, with other values for `fields`."""
    manifest = secondmark.open_run(folder).manifest
    for file in folder.rglob("*"):
        file.chmod(0o700)
    change()
    for name in ("manifest.json", "manifest.sha256"):
        (folder / name).unlink()
    seal_folder(folder, manifest.model_copy(update=fields))
