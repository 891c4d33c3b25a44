"""A stage's result as files: frames as Parquet, arrays as .npy, dictionaries as folders and the rest as JSON."""

import json
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from secondmark.lineage.writing import write_files
from secondmark.schemas.stages import Documents
from secondmark.stats.shards import on_every_core


def write_result(folder: Path, result: Any) -> None:
    if isinstance(result, Documents):
        write_files(folder / "files", result.files)
    else:
        on_every_core(lambda leaf: _write(*leaf), _leaves(folder, vars(result)))


def read_result(folder: Path, **columns: list[str]) -> dict[str, Any]:
    readers: dict[str, Callable[[Path], Any]] = {
        ".parquet": lambda path: _read_frame(path, columns.get(path.stem)),
        # Mapped, so that an array which a stage does not look at takes no memory.
        ".npy": lambda path: np.asarray(np.load(path, mmap_mode="c")),
        ".json": lambda path: json.loads(path.read_text()),
        "": read_result,
    }
    return {path.stem: readers[path.suffix](path) for path in sorted(folder.iterdir())}


def _read_frame(file: Path, columns: list[str] | None) -> pd.DataFrame:
    """Even an empty text takes eight bytes, and most optional fields are empty throughout, so those share a column."""
    frame = pd.read_parquet(file, columns=columns, pre_buffer=False)
    empty = [name for name, column in frame.items() if column.dtype == "str" and not column.count()]
    for name in empty[1:]:
        frame[name] = frame[empty[0]]
    return frame


def _leaves(folder: Path, values: Mapping[str, Any]) -> Iterator[tuple[Path, Any]]:
    folder.mkdir()
    for name, value in values.items():
        yield from _leaves(folder / name, value) if isinstance(value, Mapping) else [(folder / name, value)]


def _write(stem: Path, value: Any) -> None:
    if isinstance(value, pd.DataFrame | Iterator):
        _write_frames(stem.with_suffix(".parquet"), value if isinstance(value, Iterator) else iter([value]))
    elif isinstance(value, np.ndarray):
        np.save(stem.with_suffix(".npy"), value, allow_pickle=False)
    else:
        stem.with_suffix(".json").write_text(json.dumps(value))


def _write_frames(file: Path, frames: Iterator[pd.DataFrame]) -> None:
    tables = (pa.Table.from_pandas(frame, preserve_index=False, nthreads=1) for frame in frames)
    first = next(tables)
    # Few floats recur, so looking for them is wasted time.
    pooled = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=pooled) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
