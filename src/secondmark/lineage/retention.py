"""Removing runs, and every student record that no remaining run needs."""

import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from secondmark.errors import InputError, ServiceError
from secondmark.lineage.folders import clear_scratch, draft_folder
from secondmark.lineage.markers import markers, markers_turn
from secondmark.lineage.runs import stored_runs
from secondmark.schemas.manifest import MANIFEST_NAME

KINDS = ("runs", "studies")
_WAIT_SECONDS = 10


def out_of(folder: Path) -> Path:
    """The --out that a run lies in. A folder anywhere else is not ours to remove."""
    if not (folder / MANIFEST_NAME).is_file() or folder.resolve().parent.name not in KINDS:
        raise InputError(f"{folder}: not a run in an output folder. Give its id, or its folder in <out>/runs.")
    return folder.resolve().parents[1]


def remove_runs(out: Path, folders: Sequence[Path]) -> int:
    """Also removes what failed runs left in the store and in `failures`. Returns how many such things went."""
    with _while_idle(out):
        with draft_folder(out) as bin_:
            # A run disappears whole, even if this is interrupted.
            for number, folder in enumerate(dict.fromkeys(folder.resolve() for folder in folders)):
                folder.rename(bin_ / str(number))
        kept = [run.manifest for kind in KINDS for run in stored_runs(out, kind)]
        needed = {f"{stage.stage}-{stage.key}" for manifest in kept for stage in manifest.stages}
        needed |= {f"{file.sha256}.gz" for manifest in kept for file in manifest.inputs}
        stored = [*out.glob("store/*"), *out.glob("store/inputs/*"), *out.glob("failures/*")]
        ours = r"[a-z]+-[0-9a-f]{64}|[0-9a-f]{64}\.gz|[0-9a-f-]{36}\.txt"
        unused = [path for path in stored if re.fullmatch(ours, path.name) and path.name not in needed]
        for path in unused:
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)
        clear_scratch(out)
    return len(unused)


@contextmanager
def _while_idle(out: Path) -> Iterator[None]:
    """A run in progress needs stored results that no manifest names yet."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        with markers_turn(out):
            if not any(markers(out).values()):
                yield
                return
        time.sleep(0.2)
    raise ServiceError(f"A run is in progress in {out}, so nothing was removed. Try again when it has ended.")
