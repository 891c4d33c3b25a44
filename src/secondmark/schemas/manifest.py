"""The manifest that seals a run folder."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.json"
STAGES = ("ingest", "validate", "calibrate", "score", "tree", "aggregate", "report", "seal")
STUDY_STAGES = ("simulate", "present", "seal")


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True)


class InputFile(Entry):
    role: str
    name: str
    path: str = Field(default="", exclude=True)
    """Where this process finds the file. Run folders travel, so it is not stored."""
    size: int
    sha256: str


class StageRecord(Entry):
    """A stage's result in the store. Tasks pass these to each other in place of the data."""

    stage: str
    key: str
    """A digest of the inputs, the settings that the stage reads, and the code."""
    digest: str
    """A digest of the files that it wrote."""
    reused: bool
    seconds: float


class Manifest(Entry):
    format_version: int
    run_id: str
    sealed_at: datetime
    prefect_flow_run_id: str
    code_digest: str
    versions: dict[str, str]
    inputs: list[InputFile]
    settings: dict[str, Any]
    """Plain values, so that a manifest stays readable when the settings change."""
    stages: list[StageRecord]
    files: dict[str, str]
    """The SHA-256 of every other file in the run folder."""
