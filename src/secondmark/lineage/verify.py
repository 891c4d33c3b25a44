"""Whether a sealed folder is as it was sealed."""

from pathlib import Path

from secondmark.lineage.copies import name_in_run, stored_copy
from secondmark.lineage.digests import file_digest
from secondmark.lineage.runs import DamagedManifest, Run, checksum_holds, read_manifest
from secondmark.schemas.manifest import CHECKSUM_NAME, MANIFEST_NAME


def verify_files(folder: Path, digest: str = "") -> list[str]:
    """A line for each changed, missing or extra file. `digest` is the manifest's, as it was noted elsewhere."""
    if (folder / CHECKSUM_NAME).is_file() and not (folder / MANIFEST_NAME).is_file():
        return [f"missing: {MANIFEST_NAME}"]
    try:
        run = read_manifest(folder)
    except DamagedManifest:
        return [f"changed: {MANIFEST_NAME}, so that it cannot be read"]
    holds, faults = checksum_holds(folder), []
    if holds is False:
        faults.append(f"changed: {MANIFEST_NAME} or {CHECKSUM_NAME}, which do not match")
    elif holds is None and run.manifest.format_version > 1:
        faults.append(f"missing: {CHECKSUM_NAME}")
    if digest and digest.strip().lower() != run.digest:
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
    return faults + _changed_in_store(run)


def _changed_in_store(run: Run) -> list[str]:
    """In a copy of a whole output folder, the store's inputs are no longer the same files as the run's."""
    out = run.path.resolve().parent.parent
    return [
        f"changed: {copy}, the store's copy of {file.name}"
        for file in run.manifest.inputs
        if (copy := stored_copy(out, file)).is_file()
        and run.manifest.files.get(name_in_run(file)) not in (None, file_digest(copy))
    ]
