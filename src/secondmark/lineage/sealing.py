"""Sealing a folder: a manifest of everything in it, and no more writing."""

import platform
import secrets
import shutil
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from secondmark.lineage.copies import link_copy
from secondmark.lineage.digests import code_digest, folder_digests, versions
from secondmark.lineage.folders import draft_folder, private_folder
from secondmark.lineage.runs import checksum, stored_runs
from secondmark.schemas.manifest import (
    CHECKSUM_NAME,
    EVENTS_NAME,
    FORMAT_VERSION,
    MANIFEST_NAME,
    InputFile,
    Manifest,
    Origin,
    StageRecord,
)


def seal_run(
    out: Path,
    kind: Literal["runs", "studies"],
    sources: Mapping[str, Path],
    inputs: Sequence[InputFile],
    settings: BaseModel,
    stages: Sequence[StageRecord],
    flow_run_id: str,
    origin: Origin,
) -> Path:
    """Copy each of `sources` to its place in a new folder of `out/kind`, and seal that.

    A flow run that has sealed the same results before, and was killed before it could say so, gets that folder again.
    """
    # Its library takes a quarter of a second to load, which an export is spared.
    from secondmark.lineage.events import write_events

    now, chosen, earlier = datetime.now(UTC), settings.model_dump(mode="json"), stored_runs(out, kind)
    for run in earlier:
        same_flow_run = (run.manifest.prefect_flow_run_id, run.manifest.settings) == (flow_run_id, chosen)
        if same_flow_run and _results(run.manifest.stages) == _results(stages):
            return run.path
    repeated = [run.manifest.run_id for run in earlier if _extracts(run.manifest.inputs) == _extracts(inputs)]
    with draft_folder(out) as draft:
        for place, source in sources.items():
            # File by file, because copytree would hide the cause of a fault such as a full disk.
            for stored in (path for path in source.rglob("*") if path.is_file()):
                (copy := draft / place / stored.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(stored, copy)
        for file in inputs if kind == "runs" else []:
            link_copy(out, file, draft)
        write_events(draft / EVENTS_NAME, stages, flow_run_id)
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            run_id=f"{now:%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}",
            sealed_at=now,
            prefect_flow_run_id=flow_run_id,
            origin=origin,
            repeats=repeated[-1] if repeated and kind == "runs" else None,
            code_digest=code_digest(),
            versions=versions(),
            platform=f"{platform.system()} {platform.machine()}",
            inputs=list(inputs),
            settings=chosen,
            stages=list(stages),
            files={},
        )
        seal_folder(draft, manifest)
        return draft.rename(private_folder(out, kind) / manifest.run_id)


def seal_folder(folder: Path, manifest: Manifest) -> None:
    """The manifest's `files` are filled in here."""
    text = manifest.model_copy(update={"files": folder_digests(folder)}).model_dump_json(indent=2)
    (folder / MANIFEST_NAME).write_text(text, "utf-8")
    (folder / CHECKSUM_NAME).write_bytes(checksum(folder))
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o700 if path.is_dir() else 0o400)


def _results(stages: Sequence[StageRecord]) -> list[tuple[str, str]]:
    return [(stage.key, stage.digest) for stage in stages]


def _extracts(inputs: Sequence[InputFile]) -> set[str]:
    return {file.sha256 for file in inputs if file.role == "extract"}
