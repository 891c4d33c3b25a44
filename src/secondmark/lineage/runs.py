"""Opening a sealed folder."""

import json
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from secondmark.errors import InputError
from secondmark.lineage.digests import file_digest
from secondmark.lineage.tables import Tables
from secondmark.schemas.manifest import CHECKSUM_NAME, FORMAT_VERSION, MANIFEST_NAME, Manifest

if TYPE_CHECKING:
    import pandas as pd


class DamagedManifest(InputError):
    """The folder was sealed, but its manifest cannot be trusted."""


@dataclass(frozen=True)
class Run:
    """A sealed run. A table is `run.schools`, `run["schools"]` or `run.tables["schools"]`."""

    path: Path
    manifest: Manifest
    digest: str
    """The SHA-256 of the manifest, and so of everything."""

    @property
    def tables(self) -> Tables:
        return Tables.among(self.path, self.manifest.files)

    def __getitem__(self, table: str) -> "pd.DataFrame":
        return self.tables[table]

    def __getattr__(self, table: str) -> "pd.DataFrame":
        if table.startswith("_") or table not in self.tables.digests:
            raise AttributeError(f"A run has no table {table!r}.")
        return self.tables[table]


def open_run(path: str | PathLike[str]) -> Run:
    """Open a finished run folder, `<out>/runs/<run id>`."""
    run = read_manifest(Path(path))
    if checksum_holds(Path(path)) is False:
        raise DamagedManifest(
            f"{run.path / MANIFEST_NAME}: it does not match {CHECKSUM_NAME}. Restore both from a copy."
        )
    return run


def read_manifest(folder: Path) -> Run:
    """As the manifest stands, whether or not it matches its checksum."""
    file = folder / MANIFEST_NAME
    if not file.is_file():
        raise InputError(f"{folder}: not a finished run, since it has no {MANIFEST_NAME}. Give a folder in <out>/runs.")
    try:
        values = json.loads(file.read_bytes())
        if values["format_version"] <= FORMAT_VERSION or checksum_holds(folder) is False:
            return Run(folder, Manifest.model_validate(values), file_digest(file))
    except (ValueError, KeyError, TypeError):
        raise DamagedManifest(f"{file}: the manifest is damaged. Restore it from a copy.") from None
    raise InputError(
        f"{file}: format version {values['format_version']} is newer than this release. Upgrade secondmark."
    )


def checksum_holds(folder: Path) -> bool | None:
    """None if there is no checksum, as in format 1."""
    if not (folder / CHECKSUM_NAME).is_file():
        return None
    return (folder / CHECKSUM_NAME).read_bytes() == checksum(folder)


def checksum(folder: Path) -> bytes:
    """Of the folder's manifest, as sha256sum writes it."""
    return f"{file_digest(folder / MANIFEST_NAME)}  {MANIFEST_NAME}\n".encode()


def stored_runs(out: Path, kind: str = "runs") -> list[Run]:
    """The oldest first, without any that cannot be opened."""
    runs = []
    for folder in (out / kind).glob("*"):
        with suppress(InputError, OSError):
            runs.append(open_run(folder))
    return sorted(runs, key=lambda run: run.manifest.sealed_at)


def whole_run(run: Run) -> Run:
    if "students" not in run.tables or run.manifest.evidence:
        raise InputError(f"{run.path}: this is a study or a bundle, not a run. Give a folder in <out>/runs.")
    return run
