"""Whether a sealed folder is as it was sealed."""

from collections.abc import Iterator
from pathlib import Path

from secondmark.lineage.copies import holds, name_in_run, sealed_copy, stored_copy
from secondmark.lineage.digests import file_digest
from secondmark.lineage.runs import DamagedManifest, Run, checksum_holds, read_manifest
from secondmark.schemas.manifest import CHECKSUM_NAME, MANIFEST_NAME, RUN_MANIFEST_NAME


def verify_files(folder: Path, digest: str | None = None) -> list[str]:
    """A line for each changed, missing or extra file. `digest` is the manifest's, as it was noted elsewhere."""
    if (folder / CHECKSUM_NAME).is_file() and not (folder / MANIFEST_NAME).is_file():
        return [f"missing: {MANIFEST_NAME}"]
    try:
        run = read_manifest(folder)
    except DamagedManifest:
        return [f"changed: {MANIFEST_NAME}, so that it cannot be read"]
    faults = []
    is_summed = checksum_holds(folder)
    if is_summed is False:
        faults.append(f"changed: {MANIFEST_NAME} or {CHECKSUM_NAME}, which do not match")
    elif is_summed is None and run.manifest.format_version > 1:
        faults.append(f"missing: {CHECKSUM_NAME}")
    if digest is not None and digest.strip().lower() != run.digest:
        faults.append(f"changed: {MANIFEST_NAME}, whose digest is {run.digest} and not the one given")

    found = {
        path.relative_to(folder).as_posix(): path
        for path in folder.rglob("*")
        if path.is_symlink() or not path.is_dir()
    }
    for name in sorted((found.keys() | run.manifest.files.keys()) - {MANIFEST_NAME, CHECKSUM_NAME}):
        if name not in found:
            faults.append(f"missing: {name}")
        elif name not in run.manifest.files:
            faults.append(f"extra: {name}")
        elif not found[name].is_file() or file_digest(found[name]) != run.manifest.files[name]:
            faults.append(f"changed: {name}")
    evidence = run.manifest.evidence
    if evidence and run.manifest.files.get(RUN_MANIFEST_NAME) != evidence.manifest_sha256:
        faults.append(f"changed: {RUN_MANIFEST_NAME}, which is not that of the run that the bundle names")
    return faults or list(_lacking_inputs(run))


def _lacking_inputs(run: Run) -> Iterator[str]:
    """The manifest lists the inputs apart from the files, so all files can be intact while an input is not there."""
    if not run.manifest.holds_inputs:
        return
    for file in run.manifest.inputs:
        copy = sealed_copy(run.path, run.manifest, file)
        if copy is None:
            yield f"missing: the input {file.name}, which the manifest names but the run was sealed without"
        elif not holds(copy, file):
            yield f"changed: {name_in_run(file)}, which is not the input that the manifest names"


def damaged_in_store(run: Run) -> list[str]:
    """A line for each of the store's copies of the run's inputs that has other content, however it is packed."""
    out = run.path.resolve().parent.parent
    faults = []
    for file in run.manifest.inputs:
        copy = stored_copy(out, file)
        if not copy.is_file() or file_digest(copy) == run.manifest.files.get(name_in_run(file)):
            continue
        if not holds(copy, file):
            faults.append(f"changed: {copy}, the store's copy of {file.name}")
    return faults
