"""The manifest that seals a run folder."""

import gzip
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

FORMAT_VERSION = 2
MANIFEST_NAME, CHECKSUM_NAME = "manifest.json", "manifest.sha256"
EVENTS_NAME = "lineage.jsonl"
RUN_MANIFEST_NAME = f"run/{MANIFEST_NAME}"
"""In a bundle, the manifest of the run that it came from."""
STAGES = ("ingest", "validate", "calibrate", "score", "tree", "screen", "aggregate", "report", "seal")
STUDY_STAGES = ("simulate", "present", "seal")


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True)


class InputFile(Entry):
    role: str
    name: str
    path: str = Field(default="", exclude=True)
    """Where this process finds the file. Run folders travel, so it is not stored."""
    packed: bool = Field(default=False, exclude=True)
    """Whether `path` is a run's packed copy of it."""
    size: int
    sha256: str = Field(pattern="^[0-9a-f]{64}$")

    def content(self) -> bytes:
        """A packed copy is unpacked in memory, so that no way of stopping the program leaves a plain one on disk."""
        stored = Path(self.path).read_bytes()
        return gzip.decompress(stored) if self.packed else stored


class StageRecord(Entry):
    """A stage's result in the store. Tasks pass these to each other in place of the data."""

    stage: str
    key: str
    """A digest of the inputs, the settings that the stage reads, and the code."""
    digest: str
    """A digest of the files that it wrote."""
    reused: bool
    seconds: float
    started_at: datetime | None = None
    inputs: dict[str, str] = {}
    """The digest of each input file and earlier stage that it read."""
    outputs: dict[str, str] = {}
    """The digest of each file that it wrote."""


class Origin(Entry):
    started_by: str
    attempt: int = 1
    """From 2, the flow run was retried, perhaps by someone else."""


class Evidence(Entry):
    """What makes a folder a bundle. The rest of its manifest is that of its run, apart from `files`."""

    manifest_sha256: str
    """Of the run."""
    ids: dict[str, str | None]
    exported_at: datetime


class Manifest(Entry):
    """What has a default is absent from format 1."""

    format_version: int
    run_id: str
    sealed_at: datetime
    prefect_flow_run_id: str
    origin: Origin | None = None
    repeats: str | None = None
    """The latest earlier run of the same extracts."""
    evidence: Evidence | None = None
    code_digest: str
    versions: dict[str, str]
    platform: str | None = None
    inputs: list[InputFile]
    settings: dict[str, Any]
    """Plain values, so that a manifest stays readable when the settings change."""
    stages: list[StageRecord]
    files: dict[str, str]
    """The SHA-256 of every other file in the run folder, but the manifest's own checksum."""

    @property
    def is_study(self) -> bool:
        return any(record.stage == STUDY_STAGES[0] for record in self.stages)

    @property
    def holds_inputs(self) -> bool:
        """Whether its folder must have a copy of each input."""
        return self.format_version > 1 and not self.evidence and not self.is_study

    @property
    def results_digest(self) -> str:
        """Of the tables. A report can quote this one, since it does not cover the report."""
        return self.stages[-2].digest
