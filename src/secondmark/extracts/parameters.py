"""Supplied item parameters: a, b and c, or each option's slope and intercept in rows or in columns."""

import re

import pandas as pd

from secondmark.errors import InputError
from secondmark.extracts.formats.files import read_table
from secondmark.extracts.forms import form_name, scopes
from secondmark.extracts.table import Table, as_numbers, unguarded
from secondmark.phrases import listed
from secondmark.schemas.layouts import FORM_IDS, LOGISTIC_PARAMETERS, NOMINAL_PARAMETERS
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.spelling import plain_mark, plain_name

_IDS = (*FORM_IDS, "item_id")


def read_parameters(file: InputFile) -> pd.DataFrame:
    """A row for each item (and option). An item whose parameters are all empty stays out of the model."""
    table = read_table(file, "item_id")
    options = [match[1] for name in table.columns if (match := re.fullmatch(r"slope_(?!se$|se_)(.+)", name))]
    if "option" in table.columns or options:
        rows, numbers = _nominal_rows(table, options), list(NOMINAL_PARAMETERS)
    else:
        table.require_whole(["a", "b"], [*_IDS, "c"])
        rows, numbers = table.texts([*_IDS, *LOGISTIC_PARAMETERS]), list(LOGISTIC_PARAMETERS)
        rows["c"] = rows["c"].mask(rows["c"].isna() & rows["b"].notna(), "0")
    for column in _IDS:
        rows[column] = unguarded(rows[column])

    has_values = rows[numbers].notna().any(axis=1)
    for column in numbers:
        rows[column] = as_numbers(rows[column])
    names = rows[list(_IDS)].fillna("").map(plain_name).assign(option=rows.get("option", ""))
    return rows.assign(
        name=names["item_id"],
        unreadable=(has_values & rows[numbers].isna().any(axis=1)) * 1,
        repeats=names.duplicated() * 1,
    )


def match_parameters(parameters: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """The rows that apply to each form's items, with `form` and `position`. Rows for other items are dropped."""
    ids = zip(parameters["test_id"], parameters["form_id"], strict=True)
    row_scopes, matched, problems = [form_name(*pair) for pair in ids], [], []
    for _, form in items[items["counted"]].groupby("form"):
        applicable = scopes(*form_name(*form[list(FORM_IDS)].iloc[0]))
        rank = pd.Series([applicable.index(scope) if scope in applicable else -1 for scope in row_scopes])
        rows = parameters[(rank >= 0) & (rank == rank.groupby(parameters["name"]).transform("max"))]
        if len(missing := form.loc[~form["name"].isin(rows["name"]), "item_id"]):
            spare = parameters.loc[~parameters["name"].isin(items["name"]), "item_id"].fillna("").unique()
            problems.append(
                f"{parameters['source_file'].iloc[0]}: no parameters for these items of the key: {listed(missing)}. "
                f"Only in the parameter file: {listed(spare)}. Name items, tests and forms alike in both files."
            )
        matched.append(form[["form", "position", "name"]].merge(rows, on="name"))
    if problems:
        raise InputError(*dict.fromkeys(problems))
    return pd.concat(matched, ignore_index=True) if matched else pd.DataFrame()


def _nominal_rows(table: Table, options: list[str]) -> pd.DataFrame:
    if not options:
        table.require_whole(["option", *NOMINAL_PARAMETERS], _IDS)
        rows = table.texts([*_IDS, "option", *NOMINAL_PARAMETERS])
    else:
        columns = {option: {f"{name}_{option}": name for name in NOMINAL_PARAMETERS} for option in options}
        table.require_whole([name for pair in columns.values() for name in pair], _IDS)
        parts = [
            table.texts([*_IDS, *pair]).rename(columns=pair).assign(option=option) for option, pair in columns.items()
        ]
        rows = pd.concat(parts, ignore_index=True)
    return rows.assign(option=rows["option"].fillna("").map(plain_mark))
