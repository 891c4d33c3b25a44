"""Writing many files at once, and new folders outside --out."""

import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from secondmark.errors import InputError
from secondmark.stats.shards import on_every_core

if TYPE_CHECKING:
    from secondmark.schemas.stages import Files


def write_files(folder: Path, files: "Files") -> None:
    """Arrow and Typst release the GIL, so one file's pieces are made while the next file is being prepared."""

    def write(name: str, pieces: Iterable[bytes]) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            file.writelines(pieces)

    on_every_core(lambda file: write(*file), files)


def write_new_folder(folder: Path, files: "Files", finish: Callable[[Path], None] = lambda _: None) -> None:
    """Anywhere, and never over something else. `finish` has the folder just before it takes its name."""
    if folder.exists():
        raise InputError(f"{folder}: it exists already. Give --out a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix=f".{folder.name}-"))
    try:
        write_files(draft, files)
        finish(draft)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
