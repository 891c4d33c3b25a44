"""Opening a sealed folder."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from secondmark.errors import InputError
from secondmark.lineage.digests import file_digest
from secondmark.schemas.manifest import CHECKSUM_NAME, FORMAT_VERSION, MANIFEST_NAME, Manifest

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


class DamagedManifest(InputError):
    """The folder was sealed, but its manifest cannot be trusted."""


@dataclass(frozen=True)
class Tables(Mapping[str, "pd.DataFrame"]):
    """A run's tables by name. Each is checked against the manifest when it is read."""

    folder: Path
    digests: dict[str, str]

    @classmethod
    def among(cls, folder: Path, digests: Mapping[str, str]) -> "Tables":
        """From the digests of all files below `folder`."""
        found = ((re.fullmatch(r"tables/(\w+)\.parquet", name), digest) for name, digest in digests.items())
        return cls(folder / "tables", {name[1]: digest for name, digest in found if name})

    def __getitem__(self, table: str) -> "pd.DataFrame":
        return self.select(table, {})

    def __contains__(self, table: object) -> bool:
        return table in self.digests

    def __iter__(self) -> Iterator[str]:
        return iter(self.digests)

    def __len__(self) -> int:
        return len(self.digests)

    def select(self, table: str, values: Mapping[str, Any], columns: list[str] | None = None) -> "pd.DataFrame":
        """The rows with these `values`. None stands for null, and a list for any of its values."""
        # Loaded only here, so that a look at a manifest is quick.
        import pandas as pd
        import pyarrow.compute as pc

        chosen = pc.scalar(True)
        for name, value in values.items():
            field = pc.field(name)
            chosen &= (
                field.isin(value) if isinstance(value, list) else field.is_null() if value is None else field == value
            )
        return pd.read_parquet(self._intact(table), columns=columns, filters=chosen if values else None)

    def slices(self, table: str) -> Iterator["pa.Table"]:
        """An empty one, and then those in which the table was written."""
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(self._intact(table)) as file:
            yield file.schema_arrow.empty_table()
            yield from (file.read_row_group(group, use_threads=False) for group in range(file.num_row_groups))

    def _intact(self, table: str) -> Path:
        digest, file = self.digests[table], self.folder / f"{table}.parquet"
        if not file.is_file() or file_digest(file) != digest:
            raise InputError(f"{file}: changed or removed since the run was sealed. Restore it from a copy.")
        return file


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
