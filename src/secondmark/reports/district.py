"""One district's part of a run: its own rows, and nothing from which the answer key could be read."""

from collections.abc import Iterator, Mapping

import pandas as pd
import pyarrow.compute as pc

from secondmark.reports.csv_files import as_csv
from secondmark.schemas.stages import Files, StoredTables

_OF_UNITS = ("districts", "schools", "school_tests", "classes", "earlier_schools", "exclusions")
_LONG = ("students", "erasures")
# Beside a score or the kind of a change, a student's marks give the key away too.
_MARKS = ("key", "erased", "final", "final_marks")


def district_tables(stored: StoredTables, tables: Mapping[str, pd.DataFrame], district: str) -> dict[str, pd.DataFrame]:
    """`tables` with only the district's units, which keep their row numbers. Warnings may be about any district."""
    dictionary = tables["dictionary"]
    written = dictionary["table"].isin([*_OF_UNITS, *_LONG]) & ~dictionary["column"].isin(_MARKS)
    return {
        **tables,
        **{name: tables[name][tables[name]["district_id"] == district] for name in _OF_UNITS},
        "students": stored.select("students", {"district_id": district}, list(tables["students"])),
        "warnings": tables["warnings"].head(0),
        "dictionary": dictionary[written],
    }


def district_csv_files(stored: StoredTables, tables: Mapping[str, pd.DataFrame], district: str) -> Files:
    """`tables` is from `district_tables`."""
    for name in (*_OF_UNITS, "dictionary"):
        yield f"tables/{name}.csv", [as_csv(tables[name])]
    for name in _LONG:
        yield f"tables/{name}.csv", _long_csv(stored, name, district)


def _long_csv(stored: StoredTables, table: str, district: str) -> Iterator[bytes]:
    for number, part in enumerate(stored.slices(table)):
        columns = [name for name in part.column_names if name not in _MARKS]
        yield as_csv(part.select(columns).filter(pc.field("district_id") == district), header=number == 0)
