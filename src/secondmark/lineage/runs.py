"""Sealing a run folder, and opening one."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from secondmark.errors import InputError
from secondmark.lineage.digests import code_digest, file_digest, folder_digests, value_digest, versions
from secondmark.lineage.folders import draft_folder, private_folder
from secondmark.schemas.manifest import FORMAT_VERSION, MANIFEST_NAME, InputFile, Manifest, StageRecord

if TYPE_CHECKING:
    import pandas as pd


def seal_run(
    out: Path,
    kind: Literal["runs", "studies"],
    sources: Mapping[str, Path],
    inputs: Sequence[InputFile],
    settings: BaseModel,
    stages: Sequence[StageRecord],
    flow_run_id: str,
) -> Path:
    """Copy each of `sources` to its place in a new folder of `out/kind`, write its manifest and make it read-only.

    A flow run that has sealed the same results before, and was killed before it could say so, gets that folder again.
    """
    now, chosen = datetime.now(UTC), settings.model_dump(mode="json")
    ending = value_digest([flow_run_id, chosen, [(stage.key, stage.digest) for stage in stages]])[:6]
    for earlier in private_folder(out, kind).glob(f"*-{ending}"):
        if open_run(earlier).manifest.prefect_flow_run_id == flow_run_id:
            return earlier
    run_id = f"{now:%Y%m%dT%H%M%SZ}-{ending}"
    with draft_folder(out) as draft:
        for place, source in sources.items():
            shutil.copytree(source, draft / place, dirs_exist_ok=True)
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            run_id=run_id,
            sealed_at=now,
            prefect_flow_run_id=flow_run_id,
            code_digest=code_digest(),
            versions=versions(),
            inputs=list(inputs),
            settings=chosen,
            stages=list(stages),
            files=folder_digests(draft),
        )
        (draft / MANIFEST_NAME).write_text(manifest.model_dump_json(indent=2), "utf-8")
        for path in (draft, *draft.rglob("*")):
            path.chmod(0o700 if path.is_dir() else 0o400)
        return draft.rename(private_folder(out, kind) / run_id)


@dataclass(frozen=True)
class Tables(Mapping[str, "pd.DataFrame"]):
    """A run's tables by name. Each is checked against the manifest when it is read."""

    folder: Path
    digests: dict[str, str]

    def __getitem__(self, table: str) -> "pd.DataFrame":
        digest, file = self.digests[table], self.folder / f"{table}.parquet"
        if not file.is_file() or file_digest(file) != digest:
            raise InputError(f"{file}: changed or removed since the run was sealed. Restore it from a copy.")
        # Loaded only here, so that a look at a manifest is quick.
        import pandas as pd

        return pd.read_parquet(file)

    def __iter__(self) -> Iterator[str]:
        return iter(self.digests)

    def __len__(self) -> int:
        return len(self.digests)


@dataclass(frozen=True)
class Run:
    """A sealed run. A table is `run.schools`, `run["schools"]` or `run.tables["schools"]`."""

    path: Path
    manifest: Manifest

    @property
    def tables(self) -> Tables:
        digests = {Path(name).stem: digest for name, digest in self.manifest.files.items() if name.endswith(".parquet")}
        return Tables(self.path / "tables", digests)

    def __getitem__(self, table: str) -> "pd.DataFrame":
        return self.tables[table]

    def __getattr__(self, table: str) -> "pd.DataFrame":
        if table.startswith("_") or table not in self.tables.digests:
            raise AttributeError(f"A run has no table {table!r}.")
        return self.tables[table]


def open_run(path: str | PathLike[str]) -> Run:
    """Open a finished run folder, `<out>/runs/<run id>`."""
    file = Path(path) / MANIFEST_NAME
    if not file.is_file():
        raise InputError(f"{path}: not a finished run, since it has no {MANIFEST_NAME}. Give a folder in <out>/runs.")
    try:
        values = json.loads(file.read_bytes())
        if values["format_version"] <= FORMAT_VERSION:
            return Run(Path(path), Manifest.model_validate(values))
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{file}: the manifest is damaged. Restore it from a copy.") from None
    raise InputError(
        f"{file}: format version {values['format_version']} is newer than this release. Upgrade secondmark."
    )
