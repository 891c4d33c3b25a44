"""A run's stored inputs and settings, and the inputs cut down to the rows of one subject."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import ValidationError

from secondmark.audit.redaction import redact
from secondmark.audit.subjects import Subject
from secondmark.errors import InputError
from secondmark.extracts.extract import open_extracts
from secondmark.extracts.reading import read_marks
from secondmark.extracts.table import Table
from secondmark.lineage.copies import stored_input
from secondmark.lineage.runs import Run
from secondmark.phrases import counted, place_of
from secondmark.schemas.layouts import PLACE
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.settings import Settings
from secondmark.schemas.stages import Marks


@dataclass(frozen=True)
class Records:
    """A subject's rows of one file."""

    source_file: str
    cells: pd.DataFrame
    """As they are written, under the file's own headers and indexed by line."""
    emptied: list[str]
    """A name for each part of them that is withheld."""


def stored_inputs(run: Run) -> list[InputFile]:
    if run.manifest.evidence:
        raise InputError(f"{run.path}: a bundle has no whole extracts. Its own rows are in its folder records.")
    if not run.manifest.holds_inputs:
        raise InputError(f"{run.path}: this folder is a study, or of format 1, and holds no inputs. Run them again.")
    return [stored_input(run.path, run.manifest, file) for file in run.manifest.inputs]


def stored_settings(run: Run) -> Settings:
    try:
        return Settings(**run.manifest.settings)
    except ValidationError as error:
        name = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{run.path}: this release does not accept its setting {name}.", older_release(run)) from None


def older_release(run: Run) -> str:
    """The remedy for a run whose inputs or settings this release no longer reads as its own did."""
    return f"The run was made by secondmark {run.manifest.versions['secondmark']}. Use that, or run the extracts again."


def subject_records(subject: Subject, with_keys: bool = True) -> list[Records]:
    """Without keys, there is no row that holds the key, and the other rows are redacted."""
    inputs = stored_inputs(subject.run)
    settings = stored_settings(subject.run)
    marks = read_marks(inputs, settings)
    lines = _subject_lines(subject, marks, with_keys)
    files = [file for file in inputs if file.role == "extract" and any(name.startswith(file.name) for name in lines)]
    records = []
    for extract in (extract for file in files for extract in open_extracts(file, settings.layout)):
        if extract.table.name in lines:
            rows = extract.table.take(np.isin(extract.table.lines, lines[extract.table.name]))
            rows, emptied = (rows, []) if with_keys else redact(extract, rows, marks.key)
            records.append(Records(rows.name, _cells(rows), emptied))
    return [file for file in records if len(file.cells)]


def _subject_lines(subject: Subject, marks: Marks, with_keys: bool) -> dict[str, list[int]]:
    """By file. The tables cite only some lines of a sheet, so `marks` are needed for the others."""
    place = list(PLACE)
    tables = [subject.tables[name] for name in ("students", "erasures", "exclusions") if name in subject.tables]
    places = pd.concat(table[place] for table in tables).drop_duplicates()
    found = places.merge(marks.records[marks.records["source_line"].isin(places["source_line"])], how="left")
    if len(lost := found[found["sheet"].isna()]):
        problem = f"{place_of(lost.iloc[0])}: this release cannot read it again ({counted(len(lost), 'such row')})."
        raise InputError(*marks.problems, f"{problem} {older_release(subject.run)}")
    sheets = found["sheet"].unique()
    if not with_keys:
        sheets = sheets[marks.sheets["key_row"].to_numpy()[sheets] == 0]
    rows = marks.records[marks.records["sheet"].isin(sheets)]
    return {str(name): list(lines) for name, lines in rows.groupby("source_file", observed=True)["source_line"]}


def _cells(rows: Table) -> pd.DataFrame:
    cells = [column.raw.take(column.codes).to_pylist() for column in rows.columns.values()]
    headers = [column.header for column in rows.columns.values()]
    return pd.DataFrame(zip(*cells, strict=True), pd.Index(rows.lines, name="source_line"), headers)
