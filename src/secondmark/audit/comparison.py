"""Whether recomputed tables bear the stored ones out."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from secondmark.lineage.digests import code_digest
from secondmark.lineage.runs import Run
from secondmark.phrases import counted
from secondmark.reports.documents import run_documents, sealed_source
from secondmark.schemas.settings import Settings

# Another processor or library rounds differently, and so may stop a fit a step sooner or later. Our p-values are shares
# of simulated copies, so they move further when one copy changes places.
TOLERANCE, P_TOLERANCE = 0.001, 0.05
# These follow from numbers that are compared, but jump where one of those crosses a limit.
_BORDERLINE = re.compile(r"standout_\w+|\w+_critical|observed|suspects|heavy_erasers|checking_classes|iterations")
_PROSE = {"finding", "reasons", "note", "message", "reason", "remedy", "meaning"}


@dataclass
class Comparison:
    same_code: bool
    faults: list[str] = field(default_factory=list)
    values: int = 0
    unequal: int = 0
    """Those that differ, within the tolerances."""


def compare_tables(run: Run, recomputed: Mapping[str, pd.DataFrame]) -> Comparison:
    """Another version may add tables and columns and word things differently, so only what both have is compared.

    Prose and borderline counts must agree too if the code is the same and the abilities match to the last bit.
    """
    result, stored = Comparison(run.manifest.code_digest == code_digest()), dict(run.tables)
    thetas = [tables["students"]["theta"] for tables in (stored, recomputed) if "students" in tables]
    is_strict = result.same_code and thetas[0].equals(thetas[-1])
    for name in sorted(stored.keys() & recomputed.keys() - (set() if result.same_code else {"dictionary", "warnings"})):
        old, new = stored[name], recomputed[name]
        if len(old) != len(new):
            result.faults.append(f"{name}: {counted(len(old), 'row')} stored, and {len(new):,} recomputed")
            continue
        for column in old.columns.intersection(new.columns):
            if is_strict or not (column in _PROSE or _BORDERLINE.fullmatch(column)):
                _compare_column(result, f"{name}.{column}", old[column], new[column].reset_index(drop=True))
    if result.same_code and not run.manifest.evidence:
        result.faults += [f"{name}: the table is missing" for name in recomputed if name not in stored]
        result.faults += [] if result.faults else _unfaithful_documents(run)
    return result


def _compare_column(result: Comparison, name: str, old: pd.Series, new: pd.Series) -> None:
    equal = close = ((old == new).fillna(False) | (old.isna() & new.isna())).to_numpy(bool)
    if old.dtype == float:
        is_chance = name.endswith(("p_value", "q_value"))
        close = equal | np.isclose(new.astype(float), old, *((P_TOLERANCE, 0) if is_chance else (TOLERANCE, TOLERANCE)))
    result.values += len(old)
    result.unequal += int((close & ~equal).sum())
    if len(rows := np.flatnonzero(~close)):
        result.faults.append(
            f"{name}: differs in {counted(len(rows), 'row')}; in row {rows[0] + 1:,}, {old.iloc[rows[0]]} is stored "
            f"and {new.iloc[rows[0]]} recomputed"
        )


def _unfaithful_documents(run: Run) -> Iterator[str]:
    """People read the report and the CSV files, so those must follow from the tables too."""
    source = sealed_source(run.manifest.results_digest)
    for name, pieces in run_documents(run.tables, Settings(**run.manifest.settings), source):
        digest = hashlib.sha256()
        for piece in pieces:
            digest.update(piece)
        if digest.hexdigest() != run.manifest.files.get(name):
            yield f"{name}: it is not what the stored tables give"
