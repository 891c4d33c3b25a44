"""Folders that only their owner can read, and that appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from secondmark.errors import InputError


def private_folder(out: Path, name: str) -> Path:
    """`out/name`, made if need be. An `out` that exists already may hold other things, so its mode is left alone."""
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        (out / name).mkdir(mode=0o700, exist_ok=True)
        (out / name).chmod(0o700)
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{error.filename}: {error.strerror}. Give --out a folder that you can write to.") from None
    return out / name


def scratch_folder(out: Path) -> Path:
    """For work in progress. It gets emptied, so its name must be one that no user's own folder has."""
    return private_folder(out, ".secondmark-scratch")


def clear_scratch(out: Path) -> None:
    """Remove what killed runs left half written. No other run may be using `out`."""
    shutil.rmtree(scratch_folder(out), ignore_errors=True)


@contextmanager
def draft_folder(out: Path) -> Iterator[Path]:
    """A folder to fill and then rename into place. If it is still here at the end, it is removed."""
    draft = Path(tempfile.mkdtemp(dir=scratch_folder(out)))
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)
