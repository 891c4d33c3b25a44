"""Which items can enter the model, and whether supplied parameters cover them."""

import numpy as np
import pandas as pd

from secondmark.phrases import counted, listed, place_of, quoted
from secondmark.schemas.layouts import KEY_SEPARATOR
from secondmark.schemas.stages import Codes


def review_items(
    items: pd.DataFrame, options: list[str], final: Codes, erased: Codes, parameters: pd.DataFrame
) -> tuple[pd.Series, list[str]]:
    """For one form: the reason that each item is set aside, or null; and any problems with the parameters."""
    any_counts = [len(options) > 1 and set(options) <= set(key.split(KEY_SEPARATOR)) for key in items["key"].fillna("")]
    reasons = pd.Series(index=items.index, dtype="str")
    problems = []
    if parameters.empty:
        reasons[~((final >= 0) & (erased < 0)).any(axis=0)] = "there are no unerased answers"
    else:
        given = parameters.dropna(subset="slope" if "option" in parameters else "a")
        reasons[~items["position"].isin(given["position"])] = "the supplied parameters are empty"
        if "option" in parameters:
            problems = _missing_options(items, options, final, given)
    reasons[any_counts] = "any answer counts as right"
    if reasons.notna().all():
        problems.append(
            f"{place_of(items.iloc[0])}: no item of this test can be used, "
            f"the first because {reasons.iloc[0]}. Check the key and the columns of erased marks."
        )
    return reasons, problems


def left_out_warnings(items: pd.DataFrame) -> list[str]:
    return [
        f"Left out for the role {quoted(role)}: {counted(len(names), 'item')} ({listed(names)})."
        for role, names in items[~items["counted"]].drop_duplicates(["test_id", "name"]).groupby("role")["item_id"]
    ]


def choose_model(parameters: pd.DataFrame, asked: str | None) -> tuple[str, list[str]]:
    """The model to use, and a problem if supplied parameters are not those of the model that was asked for."""
    if parameters.empty:
        return asked or "nrm", []
    if "option" in parameters:
        fitting = ["nrm"]
    elif (parameters["c"] > 0).any():
        fitting = ["3pl"]
    else:
        fitting = ["rasch", "2pl", "3pl"][int(parameters.groupby("form")["a"].nunique().max() > 1) :]
    if asked is None or asked in fitting:
        return asked or fitting[0], []
    return asked, [
        f"{parameters['source_file'].iloc[0]}: these are parameters of the {fitting[0]} model, but the model is set "
        f"to {asked}. Leave the model unset, or supply its parameters."
    ]


def _missing_options(items: pd.DataFrame, options: list[str], final: Codes, given: pd.DataFrame) -> list[str]:
    problems = []
    for position, rows in given.groupby("position"):
        item, marks = items.iloc[position], final[:, position]
        needed = {options[code] for code in np.flatnonzero(np.bincount(marks[marks >= 0]))}
        if missing := sorted(needed.union(str(item["key"]).split(KEY_SEPARATOR)) - set(rows["option"])):
            problems.append(
                f"{place_of(rows.iloc[0])}: item {quoted(item['item_id'])} has "
                f"no parameters for {listed(missing)}, which the key or the extract uses. Add a row for each option."
            )
    return problems
