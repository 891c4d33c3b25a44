"""How the other commands find a service that is running in their --out."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import Timeout
from pydantic import BaseModel

from secondmark.errors import InputError
from secondmark.lineage.folders import is_held, lock, private_folder, replace_file

_progress = logging.getLogger("secondmark")


class Notice(BaseModel):
    api_url: str
    login: str
    """Empty for a team's server."""


@contextmanager
def as_only_service(out: Path) -> Iterator[None]:
    try:
        only = lock(out, "service").acquire(timeout=2)
    except Timeout:
        raise InputError(f"{out}: a service is already running there. Stop it, or give another --out.") from None
    with only:
        _file(out).unlink(missing_ok=True)
        try:
            yield
        finally:
            _file(out).unlink(missing_ok=True)


def post_notice(out: Path, notice: Notice) -> None:
    replace_file(out, _file(out), notice.model_dump_json())


def find_service(out: Path) -> Notice | None:
    """Waits for one that is starting."""
    while is_held(lock(out, "service").lock_file):
        try:
            return Notice.model_validate_json(_file(out).read_bytes())
        except FileNotFoundError:
            time.sleep(0.2)
    return None


@contextmanager
def turn_at_server(out: Path, or_service: bool) -> Iterator[Notice | None]:
    """One server at a time may use Prefect's database. With `or_service`, a service's notice ends the wait too."""
    turn, told = lock(out, "server"), False
    while not (notice := find_service(out) if or_service else None):
        try:
            turn.acquire(timeout=0.3)
            break
        except Timeout:
            if not told:
                _progress.info("Waiting for another run that is using %s", out.absolute())
            told = True
    try:
        yield notice
    finally:
        turn.release()


def _file(out: Path) -> Path:
    return private_folder(out, "prefect") / "service.json"
