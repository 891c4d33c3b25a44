"""Stage results, keyed by what they were made from."""

import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from secondmark.lineage.digests import code_digest, folder_digests, value_digest
from secondmark.lineage.folders import draft_folder, lock, private_folder
from secondmark.lineage.results import read_result, write_result
from secondmark.lineage.tables import Tables
from secondmark.schemas.manifest import InputFile, StageRecord

Result = TypeVar("Result")
_DIGEST_FILE = "digest"


@dataclass(frozen=True)
class Store:
    """Each result is a folder `<out>/store/<stage>-<key>`: its files in `content`, and their digest."""

    out: Path

    def produce(self, stage: str, basis: Sequence[Any], compute: Callable[[], Any]) -> StageRecord:
        """Reuse the result made from the same `basis` by the same code, if it is intact; otherwise compute it.

        `basis` is all that `compute` reads: input files, earlier stages' records and settings.
        """
        started, now = time.perf_counter(), datetime.now(UTC)
        key = value_digest([stage, code_digest(), [_identity(part) for part in basis]])
        folder = self._folder(stage, key)
        # Another run that needs the same result waits here, and then reuses it.
        with lock(self.out, folder.name):
            reusable = _intact_files(folder)
            outputs = reusable or self._publish(folder, compute())
        inputs = {f"input/{part.name}": part.sha256 for part in basis if isinstance(part, InputFile)}
        return StageRecord(
            stage=stage,
            key=key,
            digest=value_digest(outputs),
            reused=bool(reusable),
            seconds=round(time.perf_counter() - started, 3),
            started_at=now,
            inputs=inputs | {f"stage/{part.stage}": part.digest for part in basis if isinstance(part, StageRecord)},
            outputs=outputs,
        )

    def content(self, record: StageRecord) -> Path:
        return self._folder(record.stage, record.key) / "content"

    def load(self, record: StageRecord, kind: Callable[..., Result], **columns: list[str]) -> Result:
        """`columns` are the only ones that are read of the frames so named."""
        return kind(**read_result(self.content(record), **columns))

    def tables(self, record: StageRecord) -> Tables:
        """Of a stage that made Results."""
        return Tables.among(self.content(record), record.outputs)

    def _folder(self, stage: str, key: str) -> Path:
        return private_folder(self.out, "store") / f"{stage}-{key}"

    def _publish(self, folder: Path, result: Any) -> dict[str, str]:
        with draft_folder(self.out) as draft:
            write_result(draft / "content", result)
            files = folder_digests(draft / "content")
            (draft / _DIGEST_FILE).write_text(value_digest(files))
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
        return files


def _identity(part: Any) -> Any:
    if isinstance(part, InputFile):
        return [part.role, part.name, part.sha256]
    if isinstance(part, StageRecord):
        return part.digest
    return part.model_dump(mode="json") if isinstance(part, BaseModel) else part


def _intact_files(folder: Path) -> dict[str, str] | None:
    if not (folder / _DIGEST_FILE).is_file():
        return None
    files = folder_digests(folder / "content")
    return files if value_digest(files).encode() == (folder / _DIGEST_FILE).read_bytes() else None
