"""The administrations that wait in an inbox, and the record of which were handed in for analysis."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel, Field

from secondmark.lineage.digests import file_digest, value_digest
from secondmark.lineage.folders import private_folder, replace_file

_NO_DATA = {".md", ".pdf", ".doc", ".docx", ".toml", ".log", ".tmp", ".part", ".db", ".ini"}


@dataclass(frozen=True)
class Delivery:
    """One sub-folder's files. A key that is missing is named all the same, so that the run says so."""

    folder: Path
    extracts: list[Path]
    key: Path
    settings: Path | None
    item_parameters: Path | None

    @property
    def files(self) -> list[Path]:
        return [file for file in (*self.extracts, self.key, self.settings, self.item_parameters) if file]


class Receipt(BaseModel):
    """What was last seen in a sub-folder, and the flow run that it was given."""

    stamps: dict[str, str]
    """Each file's size and times. While they stay the same, it is not read again."""
    digests: dict[str, str]
    token: str = Field(default_factory=lambda: str(uuid4()))
    """Stored before the flow run is asked for, so that asking twice makes one."""
    flow_run_id: str = ""
    settled: bool = False


def ready_deliveries(inbox: Path) -> Iterator[Delivery]:
    for folder in sorted(path for path in inbox.iterdir() if path.is_dir() and not path.name.startswith(".")):
        with suppress(PermissionError, FileNotFoundError):
            files = sorted(
                path for path in folder.rglob("*") if path.is_file() and _is_visible(path.relative_to(folder))
            )
            top = {path.name.lower(): path for path in files if path.parent == folder}
            if ready := [top[name] for name in ("ready", "ready.txt") if name in top]:
                key, parameters = (_table_named(stem, top) for stem in ("key", "item_parameters"))
                others = (path for path in files if path not in (*ready, key, parameters))
                extracts = [path for path in others if path.suffix.lower() not in _NO_DATA]
                yield Delivery(folder, extracts, key or folder / "key.csv", top.get("settings.toml"), parameters)


def look_at(delivery: Delivery, last: Receipt | None) -> Receipt:
    """A new receipt, with the files as they are now."""
    stamps, digests = {}, {}
    for file in delivery.files:
        name = file.relative_to(delivery.folder).as_posix()
        with suppress(OSError):
            status = file.stat()
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            digests[name] = last.digests[name] if last and last.stamps.get(name) == stamp else file_digest(file)
            stamps[name] = stamp
    return Receipt(stamps=stamps, digests=digests)


def read_receipt(out: Path, delivery: Delivery) -> Receipt | None:
    file = _receipt_file(out, delivery)
    return Receipt.model_validate_json(file.read_bytes()) if file.exists() else None


def write_receipt(out: Path, delivery: Delivery, receipt: Receipt) -> None:
    replace_file(out, _receipt_file(out, delivery), receipt.model_dump_json(indent=2))


def _receipt_file(out: Path, delivery: Delivery) -> Path:
    return private_folder(out, "receipts") / f"{value_digest(delivery.folder.name)[:16]}.json"


def _is_visible(path: Path) -> bool:
    return not any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)


def _table_named(stem: str, files: dict[str, Path]) -> Path | None:
    return next((files[stem + end] for end in (".csv", ".xlsx", ".csv.gz", ".parquet") if stem + end in files), None)
