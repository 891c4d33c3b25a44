"""Calibrate each test on its unerased cells, or take the supplied parameters."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from secondmark.analysis.forms import Form, split_forms
from secondmark.analysis.jobs import run_jobs
from secondmark.analysis.linking import Linked, link_forms
from secondmark.errors import InputError
from secondmark.phrases import counted, listed
from secondmark.schemas.layouts import FORM_IDS, LOGISTIC_PARAMETERS, NOMINAL_PARAMETERS
from secondmark.schemas.stages import Administration, Calibration
from secondmark.schemas.tables import FIT_STATISTICS
from secondmark.stats.arrays import Integers
from secondmark.stats.calibration import Fit, MatchedItemsError, fit_items, marginal_log_likelihood
from secondmark.stats.shards import ShardMap

_STEADY_STUDENTS, _STEADY_ANSWERS = 500, 100
# An item is clearly reversed if its slope is this many standard errors below 0, which is p = 0.01.
_CLEAR_Z = 2.33


@dataclass(frozen=True)
class _Calibrated:
    """One fit: its forms' parameters, its row of `fits`, and its rows of `forms` in Calibration."""

    parameters: list[pd.DataFrame]
    fit: dict[str, Any]
    forms: list[dict[str, Any]]
    warnings: list[str]


def calibrate_forms(administration: Administration, max_iterations: int, map_shards: ShardMap = map) -> Calibration:
    forms, supplied = split_forms(administration), administration.parameters
    sets, warnings = link_forms(forms) if supplied.empty else (list(map(Linked.alone, forms)), [])
    jobs = [
        partial(_estimate, linked, max_iterations)
        if supplied.empty
        else partial(_adopt, linked, supplied[supplied["form"] == linked.forms[0].number])
        for linked in sets
    ]
    results = list(chain.from_iterable(run_jobs([linked.students for linked in sets], jobs, map_shards)))
    tables = [table for result in results for table in result.parameters]
    types = {**dict.fromkeys(FORM_IDS, "str"), "converged": "boolean"}
    return Calibration(
        pd.concat(tables).sort_values("form", kind="stable", ignore_index=True),
        pd.DataFrame(result.fit for result in results).astype(types | {"linked_forms": "str"}),
        pd.DataFrame(form for result in results for form in result.forms).astype(types),
        warnings + [warning for result in results for warning in result.warnings],
    )


def _estimate(linked: Linked, max_iterations: int, map_shards: ShardMap) -> list[_Calibrated]:
    """One fit or, if the forms cannot be put on one scale, one for each."""
    responses, right = linked.unerased()
    try:
        fit = fit_items(responses, linked.forms[0].model, right, map_shards, max_iterations)
    except MatchedItemsError as error:
        if len(linked.forms) == 1:
            raise InputError(f"Cannot calibrate {linked.title}. {error} Give them with --item-parameters.") from None
        apart = [_estimate(Linked.alone(form), max_iterations, map_shards)[0] for form in linked.forms]
        apart[0].warnings.append(
            f"In {linked.title}, abler students were given harder forms, and the shared items do not put them on one "
            f"scale, so each of these was calibrated on its own: {listed(linked.form_ids)}."
        )
        return apart
    tables = [_parameter_table(*pair, linked.options, fit) for pair in zip(linked.forms, linked.columns, strict=True)]
    summary = {"supplied": False, **{name: getattr(fit, name) for name in FIT_STATISTICS}}
    answers = int(np.median(np.count_nonzero(responses >= 0, axis=0)))
    return [_describe(linked, tables, summary, _fit_warnings(linked, fit, answers))]


def _adopt(alone: Linked, supplied: pd.DataFrame, map_shards: ShardMap) -> list[_Calibrated]:
    (form,) = alone.forms
    log_likelihood = marginal_log_likelihood(form.item_model(supplied), alone.unerased()[0], map_shards)
    columns = ["option", *NOMINAL_PARAMETERS] if form.model == "nrm" else list(LOGISTIC_PARAMETERS)
    rows = supplied[supplied["position"].isin(form.modelled)]
    errors = {f"{name}_se": np.nan for name in columns if name != "option"}
    summary = {"supplied": True, "log_likelihood": log_likelihood, "parameter_count": 0, "converged": None}
    table = rows[["position", *columns]].assign(**errors, clearly_reversed=False)
    return [_describe(alone, [table], summary, [])]


def _describe(linked: Linked, tables: list[pd.DataFrame], summary: dict[str, Any], warnings: list[str]) -> _Calibrated:
    """`tables` are the forms' parameters."""
    first = linked.forms[0]
    fit = {**first.ids, "model": first.model, "students": linked.students, "items": linked.items, "linked_forms": None}
    if len(linked.forms) > 1:
        fit |= {"form_id": None, "linked_forms": " + ".join(linked.form_ids)}
    set_aside = [
        f"Set aside from {form.title} because {reason}: {counted(len(items), 'item')} ({listed(items)})."
        for form in linked.forms
        for reason, items in form.items.groupby("set_aside")["item_id"]
    ]
    parameters = list(map(_for_every_item, linked.forms, tables))
    return _Calibrated(parameters, fit | summary, _describe_forms(linked, tables, summary), set_aside + warnings)


def _parameter_table(form: Form, columns: Integers, options: list[str], fit: Fit) -> pd.DataFrame:
    rows = pd.DataFrame({"position": form.modelled, "clearly_reversed": fit.direction_z[columns] < -_CLEAR_Z})
    if form.model == "nrm":
        rows = rows.merge(pd.DataFrame({"option": options}), how="cross")
    values = fit.parameters | {f"{name}_se": errors for name, errors in fit.standard_errors.items()}
    return rows.assign(**{name: array[columns].ravel() for name, array in values.items()})


def _for_every_item(form: Form, parameters: pd.DataFrame) -> pd.DataFrame:
    """An item that was set aside gets a row of nulls, so that the table can be supplied to a later run."""
    if "option" in parameters:
        parameters = parameters[parameters["option"].isin(form.options)]
    table = form.items[["form", *FORM_IDS, "position", "item_id"]].merge(parameters, on="position", how="left")
    return table.assign(clearly_reversed=table["clearly_reversed"].eq(True))


def _describe_forms(linked: Linked, tables: list[pd.DataFrame], summary: dict[str, Any]) -> list[dict[str, Any]]:
    """As `forms` in Calibration."""
    students = np.zeros(linked.items)
    for form, columns in zip(linked.forms, linked.columns, strict=True):
        students[columns] += len(form.rows)
    outcome = {name: summary[name] for name in ("supplied", "converged")}
    return [
        form.ids
        | outcome
        | {"students": len(form.rows), "items": len(columns), "support": np.median(students[columns])}
        | {"clearly_reversed": table.loc[table["clearly_reversed"], "position"].nunique()}
        | {"key_trusted": form.items["key_trusted"].all()}
        for form, columns, table in zip(linked.forms, linked.columns, tables, strict=True)
    ]


def _fit_warnings(linked: Linked, fit: Fit, answers: int) -> list[str]:
    """`answers` is the number that a typical item has."""
    warnings = []
    if not fit.converged:
        warnings.append(
            f"The {fit.model} model of {linked.title} did not converge, so nothing is flagged from it and "
            "its indices are provisional. Raise max_iterations under [calibration], try a simpler model, or supply "
            "item parameters."
        )
    basis = None
    if fit.students < _STEADY_STUDENTS:
        basis = f"only {counted(fit.students, 'student')}"
    elif answers < _STEADY_ANSWERS:
        basis = f"thin data, {counted(answers, 'answer')} for a typical item"
    elif fit.matched:
        basis = "students to whose ability they were matched, as in an adaptive test"
    if basis:
        warnings.append(
            f"The items of {linked.title} were calibrated on {basis}, so their "
            "parameters and the indices that rest on them are rough. Supply item parameters if you have them."
        )
    return warnings
