"""The unit or student that an auditor names, and its rows in a run's tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import pyarrow as pa

from secondmark.errors import InputError
from secondmark.extracts.table import Column
from secondmark.lineage.runs import Run
from secondmark.phrases import options_for, quoted
from secondmark.schemas.layouts import PLACE, UNIT_IDS

PATH = (*UNIT_IDS, "student_id")
TABLE_OF = dict(zip(PATH, ("districts", "schools", "classes", "students"), strict=True))
_BELOW = {"districts": 1, "schools": 2, "school_tests": 2, "classes": 3, "students": 4, "erasures": 4, "exclusions": 4}
_MOST_CHOICES = 12

Ids = Mapping[str, str | None]


@dataclass(frozen=True)
class Subject:
    """`ids` runs from the district down to its own id, with None where it has no such parent."""

    run: Run
    ids: Ids
    line: tuple[str, int] | None = None
    """For one excluded record, which may have no ids at all."""

    @property
    def level(self) -> str:
        return "record" if self.line else PATH[len(self.ids) - 1].removesuffix("_id")

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Its own rows and those of everything in it. A table that the run lacks is absent."""
        tables = self.run.tables
        if self.line:
            return {"exclusions": tables.select("exclusions", dict(zip(PLACE, self.line, strict=True)))}
        names = (name for name, depth in _BELOW.items() if depth >= len(self.ids) and name in tables)
        return {name: tables.select(name, self.ids) for name in names}


def find_subject(run: Run, given: Ids, line: tuple[str, int] | None = None) -> Subject:
    """`given` has any of PATH, of which the lowest is the subject's own. An empty id stands for none."""
    if "students" not in run.tables:
        raise InputError(f"{run.path}: this is a study, not a run. Give a folder in <out>/runs.")
    if line:
        return _at_line(run, line)
    typed = {name: value.strip() or None for name in PATH if (value := given.get(name)) is not None}
    wanted = {name: value and _as_read(value) for name, value in typed.items()}
    own = list(wanted)[-1]
    # Format 1 may have an id just as it was typed.
    found = _places(run, typed)
    if found.empty and wanted != typed:
        found = _places(run, wanted)
    choices = [_ids(row) for _, row in found.drop_duplicates().iterrows()]
    if len(choices) == 1:
        return Subject(run, choices[0])
    name = f"{own.removesuffix('_id')} {quoted(wanted[own] or '')}"
    if not choices:
        within = f" with {options_for({key: value for key, value in wanted.items() if key != own})}" * (len(wanted) > 1)
        raise InputError(f"This run has no {name}{within}. Spell the id as the extract does, with any leading zeros.")
    raise InputError(
        f"There is a {name} in {len(choices):,} places. Name one by its parents:",
        *(
            options_for({key: own or "" for key, own in ids.items() if found[key].notna().any()})
            for ids in choices[:_MOST_CHOICES]
        ),
    )


def _as_read(typed: str) -> str:
    """As the same text in an extract is read, with its double and no-break spaces made plain."""
    return Column.of("", 0, pa.array([typed])).values[0].as_py()


def _places(run: Run, wanted: Ids) -> pd.DataFrame:
    """The ids, from the district down, of the rows that fit. They may all have been left out of the analysis."""
    lowest = list(wanted)[-1]
    path = list(PATH[: PATH.index(lowest) + 1])
    found = run.tables.select(TABLE_OF[lowest], wanted, path)
    if lowest == "student_id" or found.empty:
        return pd.concat([found, run.tables.select("exclusions", wanted, path)])
    return found


def _at_line(run: Run, line: tuple[str, int]) -> Subject:
    place = dict(zip(PLACE, line, strict=True))
    for table in ("students", "erasures"):
        if table in run.tables and len(found := run.tables.select(table, place, list(PATH))):
            return Subject(run, _ids(found.iloc[0]))
    if len(run.tables.select("exclusions", place, list(PLACE))):
        return Subject(run, {}, line)
    raise InputError(
        f"{quoted(line[0])} line {line[1]}: no sheet begins there, and it is no erasure or excluded row of this run. "
        "Name the file as the table files does."
    )


def _ids(row: pd.Series) -> Ids:
    return {str(name): None if pd.isna(value) else value for name, value in row.items()}
