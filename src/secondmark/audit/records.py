"""A run's stored inputs: unpacked, and cut down to the rows of one subject."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from secondmark.audit.subjects import Subject
from secondmark.errors import InputError
from secondmark.extracts.extract import open_extracts
from secondmark.extracts.reading import read_marks
from secondmark.lineage.copies import name_in_run, unpack_copy
from secondmark.lineage.runs import Run
from secondmark.schemas.layouts import PLACE
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.settings import Settings


@contextmanager
def unpacked_inputs(run: Run) -> Iterator[list[InputFile]]:
    """In a private temporary folder."""
    if run.manifest.evidence:
        raise InputError(f"{run.path}: a bundle has no whole extracts. Its own rows are in its folder records.")
    if not all(name_in_run(file) in run.manifest.files for file in run.manifest.inputs) or "students" not in run.tables:
        raise InputError(f"{run.path}: this folder is a study, or of format 1, and holds no inputs. Run them again.")
    with tempfile.TemporaryDirectory() as folder:
        yield [
            unpack_copy(run.path, file, Path(folder, str(number))) for number, file in enumerate(run.manifest.inputs)
        ]


def subject_records(subject: Subject) -> dict[str, pd.DataFrame]:
    """By file, the subject's rows with their cells as written, under the file's own headers and indexed by line."""
    settings, tables = Settings(**subject.run.manifest.settings), subject.tables
    places = pd.concat(tables[name][list(PLACE)] for name in ("students", "exclusions") if name in tables)
    with unpacked_inputs(subject.run) as inputs:
        marks = read_marks(inputs, settings)
        own = marks.sheets[list(PLACE)].reset_index().merge(places)["index"]
        wanted = (
            marks.records[marks.records["sheet"].isin(own)].groupby("source_file")["source_line"].agg(list).dropna()
        )
        records: dict[str, pd.DataFrame] = {}
        for file in inputs:
            if file.role == "extract" and any(name.startswith(file.name) for name in wanted.index):
                for table in (extract.table for extract in open_extracts(file, settings.layout)):
                    rows = table.take(np.isin(table.lines, wanted.get(table.name, [])))
                    cells = [column.raw.take(column.codes).to_pylist() for column in rows.columns.values()]
                    headers = [column.header for column in rows.columns.values()]
                    frame = pd.DataFrame(zip(*cells, strict=True), pd.Index(rows.lines, name="source_line"), headers)
                    records |= {table.name: frame} if len(frame) else {}
    return records
