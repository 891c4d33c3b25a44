"""A stage's result as files: frames as Parquet, arrays as .npy, dictionaries as folders and the rest as JSON."""

import json
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from os import cpu_count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from secondmark.lineage.folders import write_files
from secondmark.schemas.stages import Documents


def write_result(folder: Path, result: Any) -> None:
    if isinstance(result, Documents):
        write_files(folder / "files", result.files)
        return
    with ThreadPoolExecutor(cpu_count()) as writers:
        list(writers.map(_write, *zip(*_leaves(folder, vars(result)), strict=True)))


def read_result(folder: Path) -> dict[str, Any]:
    readers: dict[str, Callable[[Path], Any]] = {
        ".parquet": _read_frame,
        # Mapped, so that an array which a stage does not look at takes no memory.
        ".npy": lambda path: np.asarray(np.load(path, mmap_mode="c")),
        ".json": lambda path: json.loads(path.read_text()),
        "": read_result,
    }
    return {path.stem: readers[path.suffix](path) for path in sorted(folder.iterdir())}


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


def _read_frame(file: Path) -> pd.DataFrame:
    frame = pd.read_parquet(file)
    pa.default_memory_pool().release_unused()
    return frame
