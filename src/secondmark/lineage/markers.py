"""A locked file for each attempt at a flow run. The system releases the lock when the attempt's process ends."""

from pathlib import Path

from filelock import FileLock

from secondmark.lineage.folders import is_held, lock, private_folder

_MARKERS = ".secondmark-attempts"
_held_until_exit: list[FileLock] = []


def markers_turn(out: Path) -> FileLock:
    """While it is held, no attempt begins."""
    return lock(out, "attempts")


def mark_attempt(out: Path, name: str) -> None:
    marker = FileLock(private_folder(out, _MARKERS) / name)
    with markers_turn(out):
        marker.acquire()
    _held_until_exit.append(marker)


def markers(out: Path) -> dict[Path, bool]:
    """Each marker, and whether its process lives. The caller has the turn."""
    return {file: is_held(file) for file in private_folder(out, _MARKERS).iterdir()}
