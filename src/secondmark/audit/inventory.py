"""Whether a sealed folder has the parts that it says it has, and no others. This holds whichever release made it."""

import re
from collections.abc import Collection, Iterator

from secondmark.audit.bundles import BUNDLE_FILES, BUNDLE_TABLES
from secondmark.lineage.copies import name_in_run
from secondmark.lineage.digests import value_digest
from secondmark.lineage.runs import Run
from secondmark.schemas.manifest import EVENTS_NAME


def misplaced_columns(run: Run) -> list[str]:
    """A line for each table or column that only the dictionary has, or only the folder."""
    if "dictionary" not in run.tables:
        return ["dictionary: it is missing from the folder"]
    described = run["dictionary"].groupby("table")["column"].agg(list).to_dict()
    expected = BUNDLE_TABLES if run.manifest.evidence else described
    faults = list(_unmatched(expected, run.tables))
    for name in (name for name in run.tables if name in described):
        columns = next(run.tables.slices(name)).column_names
        faults += [f"{name}.{fault}" for fault in _unmatched(described[name], columns)]
    return faults


def misplaced_files(run: Run) -> list[str]:
    """A line for each file that is not as a stage recorded it or, in a bundle, is none that an export writes."""
    sealed = run.manifest.files
    if run.manifest.evidence:
        tables = [f"tables/{name}.{ending}" for name in BUNDLE_TABLES for ending in ("csv", "parquet")]
        others = [name for name in sealed if not re.fullmatch(r"records/\d+-[^/]+\.csv", name)]
        return list(_unmatched([*tables, *BUNDLE_FILES], others))
    results, documents = run.manifest.stages[-2:]
    written = results.outputs | {name.removeprefix("files/"): digest for name, digest in documents.outputs.items()}
    faults = list(_unmatched(files_of_data(run) | written.keys(), sealed))
    faults += [
        f"{name}: it is not what its stage wrote" for name in written if sealed.get(name) not in (None, written[name])
    ]
    if value_digest(results.outputs) != run.manifest.results_digest:
        faults.append("The results' SHA-256 is not that of the tables")
    return faults


def files_of_data(run: Run) -> set[str]:
    """Those of a run's files that are not made from its tables."""
    tables = {f"tables/{name}.parquet" for name in run.tables}
    return {EVENTS_NAME, *tables, *map(name_in_run, run.manifest.inputs)}


def _unmatched(expected: Collection[str], found: Collection[str]) -> Iterator[str]:
    yield from (f"{name}: it is missing from the folder" for name in sorted(expected) if name not in found)
    yield from (f"{name}: it was added to the folder" for name in sorted(found) if name not in expected)
