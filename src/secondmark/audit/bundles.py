"""An evidence bundle: a sealed folder with one unit's part of a run, and no other unit's students."""

import json
import re
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pandas as pd

from secondmark.audit.disclosure import OF_TESTS, describe_disclosure, disclosed_tables
from secondmark.audit.explanation import explain
from secondmark.audit.records import subject_records
from secondmark.audit.subjects import Subject
from secondmark.audit.wording import describe
from secondmark.errors import InputError
from secondmark.lineage.sealing import seal_folder
from secondmark.lineage.verify import verify_files
from secondmark.lineage.writing import write_new_folder
from secondmark.reports.csv_files import as_csv
from secondmark.schemas.manifest import MANIFEST_NAME, RUN_MANIFEST_NAME, Evidence

_OF_UNITS = ("districts", "schools", "school_tests", "classes", "students", "erasures", "exclusions")
# Only tables that are known to hold no other student, and no key but those disclosed, go along.
BUNDLE_TABLES = (*_OF_UNITS, *OF_TESTS, "items", "item_parameters", "warnings", "dictionary")
BUNDLE_FILES = ("explanation.txt", "explanation.json", RUN_MANIFEST_NAME)


def export_bundle(subject: Subject, folder: Path, with_abilities: bool = False) -> list[str]:
    """Returns sentences that say what it gives away. `with_abilities` is as in `disclosed_tables`."""
    run = subject.run
    if faults := verify_files(run.path):
        raise InputError(*faults, f"{run.path} is not as it was sealed. Restore it from a copy.")
    records = subject_records(subject, with_keys=False)
    tables = {name: subject.tables[name] if name in subject.tables else run[name].head(0) for name in _OF_UNITS}
    tables |= disclosed_tables(subject, with_abilities)
    tables["dictionary"] = run["dictionary"]
    explanation = explain(subject, tables)
    notice = [describe_disclosure(tables["items"])]
    if emptied := ", ".join(dict.fromkeys(part for rows in records for part in rows.emptied)):
        notice.append(f"In its records, these are emptied because they may give keys away: {emptied}.")

    files = {f"tables/{name}.csv": as_csv(table) for name, table in tables.items()}
    files |= {f"tables/{name}.parquet": table.to_parquet(index=False) for name, table in tables.items()}
    for number, rows in enumerate(records):
        files[_record_file(number, rows.source_file)] = _as_csv(rows.cells, rows.source_file)
    files |= {
        "explanation.txt": "\n".join([describe(explanation, everything=True), "", *notice, ""]).encode(),
        "explanation.json": json.dumps(explanation, indent=1).encode(),
        RUN_MANIFEST_NAME: (run.path / MANIFEST_NAME).read_bytes(),
    }
    evidence = Evidence(manifest_sha256=run.digest, ids=dict(subject.ids), exported_at=datetime.now(UTC))
    seal = partial(seal_folder, manifest=run.manifest.model_copy(update={"evidence": evidence}))
    write_new_folder(folder, ((name, [content]) for name, content in files.items()), seal)
    return notice


def _record_file(number: int, name: str) -> str:
    return f"records/{number + 1}-{re.sub(r'[^A-Za-z0-9.-]+', '_', name)}.csv"


def _as_csv(rows: pd.DataFrame, name: str) -> bytes:
    """The header is a row like the others, since a file's own headers may be empty, repeated or formulas."""
    cells = [
        ["source_file", "source_line", *rows.columns],
        *([name, str(line), *row] for line, *row in rows.itertuples()),
    ]
    return as_csv(pd.DataFrame(cells, dtype="str").rename(columns=str), header=False)
