"""One packed copy of each input file. The store has it, and each run that read it has a link to the same bytes."""

import gzip
import hashlib
import os
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

from secondmark.errors import changed_since_sealed, changed_while_read
from secondmark.lineage.folders import draft_folder, lock, private_folder
from secondmark.schemas.manifest import InputFile

_CHUNK = 2**22


def stored_copy(out: Path, file: InputFile) -> Path:
    return out / "store" / "inputs" / f"{file.sha256}.gz"


def name_in_run(file: InputFile) -> str:
    return f"inputs/{file.name}.gz"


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
    except OSError:
        shutil.copyfile(stored_copy(out, file), target)


def unpack_copy(run: Path, file: InputFile, target: Path) -> InputFile:
    """The input, now to be found at `target`."""
    copy = run / name_in_run(file)
    try:
        with gzip.open(copy) as content, target.open("wb") as plain:
            shutil.copyfileobj(content, plain, _CHUNK)
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error):
        raise changed_since_sealed(copy) from None
    return file.model_copy(update={"path": str(target)})
