"""Supplied norms: the `norm_parameters` table of an earlier run."""

from collections.abc import Sequence

from secondmark.errors import InputError
from secondmark.extracts.formats.files import read_table
from secondmark.extracts.table import as_numbers, unguarded
from secondmark.phrases import listed, quoted
from secondmark.schemas.layouts import NORM_IDS
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.spelling import plain_name
from secondmark.schemas.stages import Norms
from secondmark.stats.screen.norm import PARAMETERS

_REMEDY = "Supply the table as the run wrote it."


def read_norms(inputs: Sequence[InputFile]) -> Norms:
    """Empty if no input has that role."""
    file = next((file for file in inputs if file.role == "norms"), None)
    if file is None:
        return {}
    table = read_table(file, "parameter")
    table.require_whole(["parameter", "value"], NORM_IDS)
    read = [*NORM_IDS, "parameter", "value"]
    if others := [column.title for name, column in table.unused([]).items() if name not in read]:
        raise InputError(f"{table.header_place}: a table of norms has no column {listed(others)}. {_REMEDY}")
    rows = table.texts(read)
    rows = rows.assign(parameter=rows["parameter"].fillna("").map(plain_name), number=as_numbers(rows["value"]))
    problems = []
    for row in rows.fillna({"value": ""}).itertuples():
        low, high = PARAMETERS.get(row.parameter, (0, 0))
        place = f"{file.name} line {row.source_line}"
        if row.parameter not in PARAMETERS:
            problems.append(f"{place}: a norm has no parameter {quoted(row.parameter)}. {_REMEDY}")
        elif not low <= row.number <= high and (row.value or not row.parameter.endswith("_lean_sd")):
            problems.append(f"{place}: found {quoted(row.value)}, not a number from {low:g} to {high:g}. {_REMEDY}")
    tests = dict(list(rows.groupby([unguarded(rows[name].fillna("")).map(plain_name) for name in NORM_IDS])))
    for (test, _), own in tests.items():
        times = own["parameter"].value_counts().reindex(list(PARAMETERS))
        if len(faulty := times.index[times != 1]):
            problems.append(
                f"{file.name}: missing or repeated{test and f' in {quoted(test)}'}: {listed(faulty)}. {_REMEDY}"
            )
    if problems:
        raise InputError(*problems[:20])
    return {test: own.set_index("parameter").loc[list(PARAMETERS), "number"].to_numpy() for test, own in tests.items()}
