"""One packed copy of each input file. The store has it, and each run that read it has a link to the same bytes."""

import gzip
import hashlib
import os
import posixpath
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

from secondmark.errors import InputError, changed_since_sealed, changed_while_read
from secondmark.lineage.digests import file_digest
from secondmark.lineage.folders import draft_folder, lock, private_folder
from secondmark.phrases import quoted
from secondmark.schemas.manifest import InputFile, Manifest

_CHUNK = 2**22


def stored_copy(out: Path, file: InputFile) -> Path:
    return out / "store" / "inputs" / f"{file.sha256}.gz"


def name_in_run(file: InputFile) -> str:
    return posixpath.normpath(f"inputs/{file.name}.gz")


def sealed_copy(run: Path, manifest: Manifest, file: InputFile) -> Path | None:
    """The run's copy of an input. None if the manifest seals no such file, or its name leads out of the folder."""
    copy = run / name_in_run(file)
    if name_in_run(file) in manifest.files and copy.resolve().is_relative_to(run.resolve()):
        return copy
    return None


def holds(copy: Path, file: InputFile) -> bool:
    with suppress(OSError, EOFError, zlib.error), gzip.open(copy) as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == file.sha256
    return False


def keep_copy(out: Path, file: InputFile) -> None:
    copy = stored_copy(out, file)
    with lock(out, f"input-{file.sha256}"):
        if holds(copy, file):
            return
        digest = hashlib.sha256()
        with draft_folder(out) as draft:
            # Without a name or a time, so that the same input always packs to the same bytes.
            with (
                Path(file.path).open("rb") as source,
                (draft / "copy").open("wb") as target,
                gzip.GzipFile("", "wb", 1, target, mtime=0) as packed,
            ):
                while chunk := source.read(_CHUNK):
                    digest.update(chunk)
                    packed.write(chunk)
            if digest.hexdigest() != file.sha256:
                raise changed_while_read(file.name)
            private_folder(private_folder(out, "store"), "inputs")
            (draft / "copy").replace(copy)


def link_copy(out: Path, file: InputFile, folder: Path) -> None:
    """A file system without hard links gets a second copy."""
    target = folder / name_in_run(file)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(stored_copy(out, file), target)
    except FileExistsError:
        # Copying would write through the first input's link, and so into the store and into earlier runs.
        raise InputError(
            f"{file.name}: this file system cannot tell its name from another input's. Rename one."
        ) from None
    except OSError:
        shutil.copyfile(stored_copy(out, file), target)


def stored_input(run: Path, manifest: Manifest, file: InputFile) -> InputFile:
    """The input, to be read from the run's packed copy."""
    copy = sealed_copy(run, manifest, file)
    if copy is None:
        raise InputError(f"{run}: the run was sealed without its input {quoted(file.name)}. Run the extracts again.")
    if not copy.is_file() or file_digest(copy) != manifest.files[name_in_run(file)]:
        raise changed_since_sealed(copy)
    return file.model_copy(update={"path": str(copy), "packed": True})
