"""Removing runs, and every student record that no remaining run needs."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from secondmark.errors import InputError, ServiceError
from secondmark.lineage.folders import clear_scratch, delete, draft_folder
from secondmark.lineage.markers import markers, markers_turn
from secondmark.lineage.runs import stored_runs
from secondmark.phrases import quoted
from secondmark.schemas.manifest import CHECKSUM_NAME, EVENTS_NAME, MANIFEST_NAME

KINDS = ("runs", "studies")
_WAIT_SECONDS = 10
_RUN_ID = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{6}")
_SIGNS_OF_A_RUN = (MANIFEST_NAME, CHECKSUM_NAME, EVENTS_NAME, "tables/dictionary.parquet")
_STORED_NAME = re.compile(r"[a-z]+-[0-9a-f]{64}|[0-9a-f]{64}\.gz|[0-9a-f-]{36}\.txt")


def find_removable(names: Sequence[str], out: Path, is_out_given: bool) -> tuple[Path, list[Path]]:
    """The output folder to remove from, and the runs in it that `names` mean, as ids or as folders.

    An `out` that was given is the only place from which anything may go. The default one is just where ids are sought.
    """
    folders = list(dict.fromkeys(_find_run(name, out, is_out_given) for name in names))
    homes = {out.resolve() if _lies_in(folder, out) else folder.parents[1] for folder in folders}
    if len(homes) > 1:
        raise InputError("These runs lie in several output folders. Remove those of one at a time.")
    if not homes and not any((out / name).is_dir() for name in ("store", "failures", *KINDS)):
        raise InputError(f"{out}: not an output folder. Give --out the folder that the runs were made in.")
    return homes.pop() if homes else out.resolve(), folders


def _find_run(name: str, out: Path, is_out_given: bool) -> Path:
    is_id = Path(name).name == name != ".."
    places = [out / kind / name for kind in KINDS] if is_id else []
    if not (is_id and is_out_given):
        places.append(Path(name))
    found = sorted({place.resolve() for place in places if name and place.is_dir()})
    if not found:
        raise InputError(
            f"There is no run {quoted(name)} in {out}. Give an id that secondmark list shows, or a folder."
        )
    if len(found) > 1:
        raise InputError(f"{quoted(name)} could be {' or '.join(map(str, found))}. Give one of these folders.")
    (folder,) = found
    if not _lies_in(folder, out) and (is_out_given or places[-1].resolve() != folder):
        raise InputError(f"{folder}: not a run in the output folder {out.resolve()}. Check the run and --out.")
    is_run = _RUN_ID.fullmatch(folder.name) or any((folder / sign).exists() for sign in _SIGNS_OF_A_RUN)
    if not is_run or not (_lies_in(folder, out) or folder.parent.name in KINDS):
        raise InputError(f"{folder}: not a run in an output folder. Give its id, or its folder in <out>/runs.")
    return folder


def _lies_in(folder: Path, out: Path) -> bool:
    return folder.parent in [(out / kind).resolve() for kind in KINDS]


def remove_runs(out: Path, folders: Sequence[Path]) -> int:
    """Also removes what failed runs left in the store and in `failures`. Returns how many such things went.

    If anything cannot be deleted, all the rest still goes, and the error names what is left.
    """
    faults = []
    with _while_idle(out):
        with draft_folder(out) as bin_:
            for number, folder in enumerate(folders):
                try:
                    # A run disappears whole, even if this is interrupted.
                    folder.rename(bin_ / str(number))
                except OSError as error:
                    faults.append(f"{folder}: {error.strerror}.")
        unused = _unused(out)
        faults += delete(unused)
        # Whatever would not go from the bin, now or at an earlier try, is found here.
        faults += clear_scratch(out)
    if faults:
        remedy = f"Mend the cause, such as their permissions, and then run secondmark remove again with --out {out}."
        raise ServiceError("\n".join(["These could not be deleted, and may hold student records:", *faults, remedy]))
    return len(unused)


def _unused(out: Path) -> list[Path]:
    kept = [run.manifest for kind in KINDS for run in stored_runs(out, kind)]
    needed = {f"{stage.stage}-{stage.key}" for manifest in kept for stage in manifest.stages}
    needed |= {f"{file.sha256}.gz" for manifest in kept for file in manifest.inputs}
    folders = [out / name for name in ("store", "store/inputs", "failures")]
    # Unlike glob, iterdir does not pass over a folder that cannot be read.
    stored = [path for folder in folders if folder.is_dir() for path in folder.iterdir()]
    return [path for path in stored if _STORED_NAME.fullmatch(path.name) and path.name not in needed]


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
