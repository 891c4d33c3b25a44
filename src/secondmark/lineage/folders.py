"""Folders that only their owner can read, and that appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from secondmark.errors import InputError
from secondmark.schemas.manifest import MANIFEST_NAME

# It gets emptied, so its name must be one that no user's own folder has.
_SCRATCH = ".secondmark-scratch"


def require_unsealed(out: Path) -> None:
    """Refuse an --out that is, or lies in, a sealed folder: anything added there would make it fail `verify`."""
    for folder in (out.resolve(), *out.resolve().parents):
        if _is_sealed(folder):
            raise InputError(f"{out}: nothing may be written into {folder}, which is sealed. Give --out another place.")


def _is_sealed(folder: Path) -> bool:
    """Other programs have a manifest.json too, and format 1 has no checksum, so a field of ours tells them apart."""
    with suppress(OSError):
        return (folder / "tables").is_dir() and b'"prefect_flow_run_id"' in (folder / MANIFEST_NAME).read_bytes()
    return False


def private_folder(out: Path, name: str) -> Path:
    """`out/name`, made if need be. An `out` that exists already may hold other things, so its mode is left alone."""
    require_unsealed(out)
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        (out / name).mkdir(mode=0o700, exist_ok=True)
        (out / name).chmod(0o700)
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{error.filename}: {error.strerror}. Give --out a folder that you can write to.") from None
    return out / name


def lock(out: Path, name: str) -> FileLock:
    """A lock among all processes that use `out`. The system releases it when its holder ends, however it ends."""
    return FileLock(private_folder(out, ".secondmark-locks") / name, mode=0o600, thread_local=False)


def is_held(file: Path | str) -> bool:
    try:
        with FileLock(file, mode=0o600).acquire(timeout=0):
            return False
    except Timeout:
        return True


@contextmanager
def draft_folder(out: Path) -> Iterator[Path]:
    """A folder to fill and then rename into place. If it is still here at the end, it is removed."""
    with lock(out, "scratch"):
        root = Path(tempfile.mkdtemp(dir=private_folder(out, _SCRATCH)))
        in_use = FileLock(root / "lock", mode=0o600).acquire()
    try:
        (root / "draft").mkdir(mode=0o700)
        yield root / "draft"
    finally:
        shutil.rmtree(root / "draft", ignore_errors=True)
        with lock(out, "scratch"):
            in_use.lock.release()
            shutil.rmtree(root, ignore_errors=True)


def clear_scratch(out: Path) -> list[str]:
    """Remove what killed runs left half written. Returns a line for each folder that would not go."""
    with lock(out, "scratch"):
        roots = [root for root in private_folder(out, _SCRATCH).iterdir() if root.is_dir()]
        return delete([root for root in roots if not is_held(root / "lock")])


def delete(paths: Iterable[Path]) -> list[str]:
    """Delete all that can be deleted of these files and folders. Returns a line for each that is still there."""
    faults = []
    for path in paths:
        try:
            if path.is_symlink() or not path.is_dir():
                path.unlink(missing_ok=True)
                continue
            # The first pass goes on after a fault, and the second says what the fault is.
            shutil.rmtree(path, ignore_errors=True)
            if path.exists():
                shutil.rmtree(path)
        except OSError as error:
            faults.append(f"{path}: {error.strerror}.")
    return faults


def replace_file(out: Path, file: Path, text: str) -> None:
    """Readers see the old text or the new, never a part."""
    with draft_folder(out) as draft:
        (draft / file.name).touch(mode=0o600)
        (draft / file.name).write_text(text, "utf-8")
        (draft / file.name).replace(file)
