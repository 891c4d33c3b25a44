"""Writing many files at once, and new folders outside --out."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from secondmark.errors import InputError
from secondmark.lineage.folders import require_unsealed
from secondmark.stats.shards import on_every_core

if TYPE_CHECKING:
    from secondmark.schemas.stages import Files

# The system closes our end of the pipe when this process ends, however it ends.
_REMOVE_WHEN_INPUT_ENDS = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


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
    require_unsealed(folder)
    with _draft_beside(folder) as draft:
        write_files(draft, files)
        finish(draft)
        draft.rename(folder)


@contextmanager
def _draft_beside(folder: Path) -> Iterator[Path]:
    """A command that is killed outright cannot remove its draft, so a second process waits to do that."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="secondmark-unfinished-", dir=folder.parent) as draft:
        remover = [sys.executable, "-I", "-S", "-c", _REMOVE_WHEN_INPUT_ENDS, draft]
        with subprocess.Popen(remover, stdin=subprocess.PIPE, start_new_session=True):
            yield Path(draft)
