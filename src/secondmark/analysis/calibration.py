"""Calibrate each test on its unerased cells, or take the supplied parameters."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from secondmark.analysis.forms import Form, split_forms
from secondmark.analysis.jobs import run_jobs
from secondmark.analysis.linking import Linked, link_forms
from secondmark.phrases import counted, listed
from secondmark.schemas.layouts import FORM_IDS, LOGISTIC_PARAMETERS, NOMINAL_PARAMETERS
from secondmark.schemas.stages import Administration, Calibration
from secondmark.schemas.tables import FIT_STATISTICS
from secondmark.stats.arrays import Integers
from secondmark.stats.calibration import Fit, fit_items, marginal_log_likelihood
from secondmark.stats.shards import ShardMap

_STEADY_STUDENTS = 500

Calibrated = tuple[list[pd.DataFrame], dict[str, Any]]
"""Each form's parameters, and the summary of their fit."""


def calibrate_forms(administration: Administration, max_iterations: int, map_shards: ShardMap = map) -> Calibration:
    forms, supplied = split_forms(administration), administration.parameters
    sets, warnings = link_forms(forms) if supplied.empty else (list(map(Linked.alone, forms)), [])
    sizes = [sum(len(form.rows) for form in linked.forms) for linked in sets]
    jobs = [
        partial(_estimate, linked, max_iterations)
        if supplied.empty
        else partial(_adopt, linked, supplied[supplied["form"] == linked.forms[0].number])
        for linked in sets
    ]
    tables: list[pd.DataFrame] = []
    fits, by_form = [], []
    results = run_jobs(sizes, jobs, map_shards)
    for linked, students, (parameters, summary) in zip(sets, sizes, results, strict=True):
        tables += map(_for_every_item, linked.forms, parameters)
        fit = {**linked.forms[0].ids, "model": administration.model, "students": students, "items": linked.items}
        together = {"form_id": None, "linked_forms": " + ".join(linked.form_ids)} if len(linked.forms) > 1 else {}
        fits.append(fit | {"linked_forms": None} | together | summary)
        by_form += _describe_forms(linked, summary)
        warnings += _fit_warnings(linked, students, summary)
    types = {**dict.fromkeys(FORM_IDS, "str"), "converged": "boolean"}
    return Calibration(
        pd.concat(tables).sort_values("form", kind="stable", ignore_index=True),
        pd.DataFrame(fits).astype(types | {"linked_forms": "str"}),
        pd.DataFrame(by_form).astype(types),
        warnings,
    )


def _estimate(linked: Linked, max_iterations: int, map_shards: ShardMap) -> Calibrated:
    responses, right = linked.unerased()
    fit = fit_items(responses, linked.forms[0].model, right, map_shards, max_iterations)
    tables = [_parameter_table(*pair, linked.options, fit) for pair in zip(linked.forms, linked.columns, strict=True)]
    return tables, {"supplied": False, **{name: getattr(fit, name) for name in FIT_STATISTICS}}


def _adopt(alone: Linked, supplied: pd.DataFrame, map_shards: ShardMap) -> Calibrated:
    (form,) = alone.forms
    log_likelihood = marginal_log_likelihood(form.item_model(supplied), alone.unerased()[0], map_shards)
    columns = ["option", *NOMINAL_PARAMETERS] if form.model == "nrm" else list(LOGISTIC_PARAMETERS)
    rows = supplied[supplied["position"].isin(form.modelled)]
    errors = {f"{name}_se": np.nan for name in columns if name != "option"}
    summary = {"supplied": True, "log_likelihood": log_likelihood, "parameter_count": 0, "converged": None}
    return [rows[["position", *columns]].assign(**errors)], summary


def _parameter_table(form: Form, columns: Integers, options: list[str], fit: Fit) -> pd.DataFrame:
    rows = pd.DataFrame({"position": form.modelled})
    if form.model == "nrm":
        rows = rows.merge(pd.DataFrame({"option": options}), how="cross")
    values = fit.parameters | {f"{name}_se": errors for name, errors in fit.standard_errors.items()}
    return rows.assign(**{name: array[columns].ravel() for name, array in values.items()})


def _for_every_item(form: Form, parameters: pd.DataFrame) -> pd.DataFrame:
    """An item that was set aside gets a row of nulls, so that the table can be supplied to a later run."""
    if "option" in parameters:
        parameters = parameters[parameters["option"].isin(form.options)]
    return form.items[["form", *FORM_IDS, "position", "item_id"]].merge(parameters, on="position", how="left")


def _describe_forms(linked: Linked, summary: dict[str, Any]) -> list[dict[str, Any]]:
    """As `forms` in Calibration."""
    students = np.zeros(linked.items)
    for form, columns in zip(linked.forms, linked.columns, strict=True):
        students[columns] += len(form.rows)
    outcome = {name: summary[name] for name in ("supplied", "converged")}
    return [
        form.ids
        | outcome
        | {"students": len(form.rows), "items": len(columns), "support": np.median(students[columns])}
        for form, columns in zip(linked.forms, linked.columns, strict=True)
    ]


def _fit_warnings(linked: Linked, students: int, summary: dict[str, Any]) -> list[str]:
    warnings = [
        f"Set aside from {form.title} because {reason}: {counted(len(items), 'item')} ({listed(items)})."
        for form in linked.forms
        for reason, items in form.items.groupby("set_aside")["item_id"]
    ]
    if summary["converged"] is False:
        warnings.append(
            f"The {linked.forms[0].model} model of {linked.title} did not converge, so nothing is flagged from it and "
            "its indices are provisional. Raise max_iterations under [calibration], try a simpler model, or supply "
            "item parameters."
        )
    if not summary["supplied"] and students < _STEADY_STUDENTS:
        warnings.append(
            f"The items of {linked.title} were calibrated on only {counted(students, 'student')}, so their "
            "parameters and the indices that rest on them are rough. Supply item parameters if you have them."
        )
    return warnings
