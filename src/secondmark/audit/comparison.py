"""Whether recomputed tables bear the stored ones out."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from secondmark.audit.inventory import files_of_data
from secondmark.audit.records import stored_settings
from secondmark.lineage.digests import code_digest
from secondmark.lineage.runs import Run
from secondmark.phrases import counted
from secondmark.reports.documents import run_documents, sealed_source
from secondmark.stats.arrays import Booleans, Floats

# Another processor or library rounds differently, and so may stop a fit a step sooner or later. Our p-values are shares
# of simulated copies, so they move further when one copy changes places.
TOLERANCE = 0.001
P_TOLERANCE = 0.05
_OF_THE_SCREEN = {"p_value", "q_value", "strongest_p", "summed_p"}
# These follow from numbers that are compared, but jump where one of those crosses a limit.
_BORDERLINE = re.compile(r"standout_\w+|\w+_critical|observed|suspects|heavy_erasers|checking_classes|iterations")
_PROSE = {"finding", "reasons", "note", "message", "reason", "remedy", "meaning"}
_TABLES_OF_PROSE = ("dictionary", "warnings")


@dataclass
class Comparison:
    same_code: bool
    faults: list[str] = field(default_factory=list)
    agreeing: list[str] = field(default_factory=list)
    """The columns that were compared and have no fault, as table.column."""
    unchecked: list[str] = field(default_factory=list)
    """What was not compared, and why."""
    values: int = 0
    unequal: int = 0
    """Those that differ, within the tolerances."""

    def leave(self, names: Iterable[str], reason: str) -> None:
        if shown := ", ".join(sorted(set(names))):
            self.unchecked.append(f"{shown}: {reason}.")


def compare_tables(run: Run, recomputed: Mapping[str, pd.DataFrame]) -> Comparison:
    """Another version may add tables and columns and word things differently, so only what both have is compared.

    Prose and borderline counts must agree too if the code is the same and the abilities match to the last bit.
    """
    result = Comparison(run.manifest.code_digest == code_digest())
    stored = dict(run.tables)
    is_strict = result.same_code and stored["students"]["theta"].equals(recomputed["students"].get("theta"))
    only_stored = _parts_without_a_match(stored, recomputed)
    only_recomputed = _parts_without_a_match(recomputed, stored)
    if result.same_code:
        result.faults += [f"{name}: it is stored, but this code does not make it" for name in only_stored]
        result.faults += [f"{name}: it is missing from the run" for name in only_recomputed]
    else:
        result.leave(only_stored, "the run has these, but this release does not make them")
        result.leave(only_recomputed, "this release makes these, but the run does not have them")
        result.leave(_TABLES_OF_PROSE, "another release may word these tables differently")
        stored = {name: table for name, table in stored.items() if name not in _TABLES_OF_PROSE}

    passed_over = []
    for name in sorted(stored.keys() & recomputed.keys()):
        columns = stored[name].columns.intersection(recomputed[name].columns)
        loose = [column for column in columns if not is_strict and (column in _PROSE or _BORDERLINE.fullmatch(column))]
        passed_over += loose
        _compare_table(result, name, stored[name][columns].drop(columns=loose), recomputed[name])
    result.leave(passed_over, "sentences and borderline counts need the same code, and abilities equal to the last bit")

    documents = ["the reports and the CSV files"]
    if not result.same_code:
        result.leave(documents, "they need the same code and libraries")
    elif result.faults:
        result.leave(documents, "the tables that they are made from differ")
    else:
        result.faults += _unfaithful_documents(run)
    return result


def compare_bundle(bundle: Run, recomputed: Mapping[str, pd.DataFrame]) -> Comparison:
    """Most of a bundle rests on the whole run, so `recomputed` has only some of its tables and columns."""
    result = Comparison(bundle.manifest.code_digest == code_digest())
    for name, table in recomputed.items():
        stored = bundle[name]
        _compare_table(result, name, stored[stored.columns.intersection(table.columns)], table)
    if "students" in recomputed and "theta" not in recomputed["students"]:
        result.leave(["theta", "exact_p", "l_index"], "they rest on items whose keys the bundle withholds")
    result.leave(["the verdicts, the item parameters and all other values"], "they need the whole run")
    result.leave(["the explanation, the records and the CSV files"], "export the bundle again to compare them")
    return result


def _parts_without_a_match(tables: Mapping[str, pd.DataFrame], others: Mapping[str, pd.DataFrame]) -> list[str]:
    parts = [name for name in tables if name not in others]
    for name in sorted(tables.keys() & others.keys()):
        parts += [f"{name}.{column}" for column in tables[name] if column not in others[name]]
    return parts


def _compare_table(result: Comparison, name: str, stored: pd.DataFrame, recomputed: pd.DataFrame) -> None:
    if len(stored) != len(recomputed):
        result.faults.append(f"{name}: {counted(len(stored), 'row')} stored, and {len(recomputed):,} recomputed")
        return
    for column in stored:
        old = stored[column].reset_index(drop=True)
        new = recomputed[column].reset_index(drop=True)
        equal = ((old == new).fillna(False) | (old.isna() & new.isna())).to_numpy(bool)
        close = equal
        if old.dtype == float and new.dtype == float:
            close = equal | _within_tolerance(column, old.to_numpy(), new.to_numpy())
        result.values += len(old)
        result.unequal += int((close & ~equal).sum())
        if len(rows := np.flatnonzero(~close)):
            result.faults.append(
                f"{name}.{column}: differs in {counted(len(rows), 'row')}; in row {rows[0] + 1:,}, "
                f"{old.iloc[rows[0]]} is stored and {new.iloc[rows[0]]} recomputed"
            )
        else:
            result.agreeing.append(f"{name}.{column}")


def _within_tolerance(column: str, old: Floats, new: Floats) -> Booleans:
    if column in _OF_THE_SCREEN:
        return np.isclose(new, old, rtol=P_TOLERANCE, atol=0)
    close = np.isclose(new, old, rtol=TOLERANCE, atol=TOLERANCE)
    if column.endswith("_p"):
        # By that alone, 1e-9 would pass for 1e-4. Far out, a tail moves by more than 5% when its index moves by 0.1%.
        old_log, new_log = np.log(np.maximum([old, new], np.finfo(float).tiny))
        close &= np.isclose(new_log, old_log, rtol=P_TOLERANCE, atol=P_TOLERANCE)
    return close


def _unfaithful_documents(run: Run) -> Iterator[str]:
    """People read the report and the CSV files, so those must follow from the tables too, and there may be no more."""
    source = sealed_source(run.manifest.results_digest)
    data = files_of_data(run)
    sealed = {name: digest for name, digest in run.manifest.files.items() if name not in data}
    for name, pieces in run_documents(run.tables, stored_settings(run), source):
        digest = hashlib.sha256()
        for piece in pieces:
            digest.update(piece)
        if name not in sealed:
            yield f"{name}: it is missing from the run"
        elif digest.hexdigest() != sealed.pop(name):
            yield f"{name}: it is not what the stored tables give"
    for name in sealed:
        yield f"{name}: the stored tables give no such file"
