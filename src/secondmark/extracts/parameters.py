"""Supplied item parameters: a, b and c, or each option's slope and intercept in rows or in columns."""

import re

import pandas as pd

from secondmark.errors import InputError
from secondmark.extracts.formats.files import read_table
from secondmark.extracts.forms import form_name, scopes
from secondmark.extracts.parameter_columns import guessing_name, review_other_columns, scaling_name
from secondmark.extracts.table import Table, as_numbers, unguarded
from secondmark.phrases import listed
from secondmark.schemas.layouts import FORM_IDS, LOGISTIC_PARAMETERS, NOMINAL_PARAMETERS
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.spelling import plain_mark, plain_name

_IDS = (*FORM_IDS, "item_id")


def read_supplied(file: InputFile) -> tuple[pd.DataFrame, list[str]]:
    """A row for each item (and option), and warnings. An item whose parameters are all empty stays out of the model."""
    table = read_table(file, "item_id")
    options = [match[1] for name in table.columns if (match := re.fullmatch(r"slope_(?!se$|se_)(.+)", name))]
    is_nominal = "option" in table.columns or bool(options)
    rows, warnings = _nominal_rows(table, options) if is_nominal else _logistic_rows(table)
    numbers = list(NOMINAL_PARAMETERS if is_nominal else LOGISTIC_PARAMETERS)
    for column in _IDS:
        rows[column] = unguarded(rows[column])

    has_values = rows[numbers].notna().any(axis=1)
    for column in numbers:
        rows[column] = as_numbers(rows[column])
    if "scaling" in rows:
        rows["a"] *= as_numbers(rows.pop("scaling"))
    names = rows[list(_IDS)].fillna("").map(plain_name).assign(option=rows.get("option", ""))
    unreadable = has_values & rows[numbers].isna().any(axis=1)
    return rows.assign(name=names["item_id"], unreadable=unreadable * 1, repeats=names.duplicated() * 1), warnings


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


def _logistic_rows(table: Table) -> tuple[pd.DataFrame, list[str]]:
    """The rows as text, and warnings."""
    fields = {"a": "a", "b": "b", guessing_name(table): "c"}
    if scaling := scaling_name(table):
        fields[scaling] = "scaling"
    # This comes first, or someone whose file has an intercept d would be told to rename it b.
    warnings = review_other_columns(table, [*_IDS, *fields])
    table.require_whole(["a", "b"], [*_IDS, *fields])
    rows = table.texts([*_IDS, *fields]).rename(columns=fields)
    return rows.assign(c=rows["c"].mask(rows["c"].isna() & rows["b"].notna(), "0")), warnings


def _nominal_rows(table: Table, options: list[str]) -> tuple[pd.DataFrame, list[str]]:
    if not options:
        read = ["option", *NOMINAL_PARAMETERS]
        table.require_whole(read, _IDS)
        rows = table.texts([*_IDS, *read])
    else:
        columns = {option: {f"{name}_{option}": name for name in NOMINAL_PARAMETERS} for option in options}
        read = [name for pair in columns.values() for name in pair]
        table.require_whole(read, _IDS)
        parts = [
            table.texts([*_IDS, *pair]).rename(columns=pair).assign(option=option) for option, pair in columns.items()
        ]
        rows = pd.concat(parts, ignore_index=True)
    return rows.assign(option=rows["option"].fillna("").map(plain_mark)), review_other_columns(table, [*_IDS, *read])
