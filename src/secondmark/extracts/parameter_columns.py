"""The columns of a file of item parameters beside those that secondmark names itself."""

import re
from collections.abc import Collection

from secondmark.errors import InputError
from secondmark.extracts.table import Column, Table, as_numbers
from secondmark.phrases import listed, quoted
from secondmark.schemas.layouts import FORM_IDS
from secondmark.schemas.spelling import plain_word
from secondmark.schemas.tables import TABLES

_GUESSING_NAMES = ("c", "g", "guess", "guessing")
_SCALING_NAMES = ("d", "scaling", "scaling_constant")
_NORMAL_METRIC = (1.7, 1.702)
_UPPER_NAMES = ("u", "upper")
# A word that programs use in the name of a parameter, and one that marks a statistic about it instead.
_PARAMETER_WORD = re.compile(
    r"(par|irt)?[abcdgu]\d*(par|parm|param)?|(slope|intercept|step|threshold|tau|gamma)\d*|.*(guess|asymptote).*"
    r"|lower|upper|chance|slip|slipping|scaling"
)
_STATISTIC_WORD = re.compile(r"se|sd|err|error|stderr|ci|pct|percent|count|n")


def guessing_name(table: Table) -> str:
    """The column that holds c. It need not exist."""
    given = [name for name in _GUESSING_NAMES if name in table.columns and not table.columns[name].is_empty]
    if len(given) > 1:
        raise InputError(f"{table.header_place}: each of the columns {listed(given)} may be the guessing. Keep one.")
    return given[0] if given else "c"


def scaling_name(table: Table) -> str | None:
    """The column that holds the factor D of a, if any. Programs also call an intercept or an upper asymptote d."""
    given = (name for name in _SCALING_NAMES if name in table.columns and not table.columns[name].is_empty)
    return next((name for name in given if _holds_only(table.columns[name], (1, *_NORMAL_METRIC))), None)


def review_other_columns(table: Table, read: Collection[str]) -> list[str]:
    """Refuse a column that is not `read` and may belong to the model, and return warnings of the others."""
    used = [column for name, column in table.columns.items() if name in read or _is_from_a_run(table, name)]
    others = table.unused(column.number for column in used)
    if doubtful := [column.title for name, column in others.items() if _may_change_the_model(name, column)]:
        raise InputError(
            f"{table.header_place}: the model would change if {' or '.join(map(quoted, doubtful[:6]))} held a "
            "parameter, but only a, b, c and a factor D of 1.7 are read, or else each option's slope and intercept. "
            "Convert the parameters to those, or delete the column if it is no part of the model."
        )
    return table.ignored(used)


def _is_from_a_run(table: Table, name: str) -> bool:
    """A run's own tables have standard errors and counts beside the parameters."""
    has_errors = any(other == "a_se" or other.startswith("slope_se") for other in table.columns)
    is_declared = any(TABLES[written].declaration(name) for written in ("items", "item_parameters"))
    is_parameter = re.fullmatch(r"[abc]|(slope|intercept)(?!_se).*", name)
    return has_errors and set(FORM_IDS) <= set(table.columns) and is_declared and not is_parameter


def _may_change_the_model(name: str, column: Column) -> bool:
    if column.is_empty or (name in _UPPER_NAMES and _holds_only(column, (1,))):
        return False
    words = [plain_word(word) for word in re.split(r"[\W_]+", column.header)]
    is_named_so = any(map(_PARAMETER_WORD.fullmatch, words)) and not any(map(_STATISTIC_WORD.fullmatch, words))
    return is_named_so and bool(as_numbers(column.text()).notna().any())


def _holds_only(column: Column, values: Collection[float]) -> bool:
    return bool(as_numbers(column.text().dropna()).isin(values).all())
