"""Calibrate each form on its unerased cells, or take the supplied parameters."""

from typing import Any

import numpy as np
import pandas as pd

from secondmark.analysis.forms import Form, id_order, split_forms
from secondmark.errors import counted, listed
from secondmark.schemas.layouts import FORM_IDS, LOGISTIC_PARAMETERS, NOMINAL_PARAMETERS
from secondmark.schemas.stages import Administration, Calibration
from secondmark.schemas.tables import FIT_STATISTICS
from secondmark.stats.arrays import Integers
from secondmark.stats.calibration import Fit, fit_items, marginal_log_likelihood
from secondmark.stats.models import MISSING, WRONG_OR_RIGHT
from secondmark.stats.shards import ShardMap

_STEADY_STUDENTS = 500


def calibrate_forms(administration: Administration, max_iterations: int, map_shards: ShardMap = map) -> Calibration:
    tables, fits, warnings = [], [], []
    for form in split_forms(administration):
        responses, erased = form.responses()
        unerased = np.where(erased, MISSING, responses)[id_order(administration, form)]
        if administration.parameters.empty:
            parameters, summary = _estimate(form, unerased, max_iterations, map_shards)
        else:
            parameters, summary = _adopt(form, unerased, administration.parameters, map_shards)
        tables.append(_for_every_item(form, parameters))
        fits.append(
            {**form.ids, "model": form.model, "students": len(unerased), "items": len(form.modelled), **summary}
        )
        warnings += _fit_warnings(form, summary)
    table = pd.DataFrame(fits).astype({**dict.fromkeys(FORM_IDS, "str"), "converged": "boolean"})
    if table["test_id"].duplicated().any():
        warnings.append("The key tells forms apart, so each form was calibrated on its own.")
    return Calibration(pd.concat(tables, ignore_index=True), table, warnings)


def _estimate(
    form: Form, responses: Integers, max_iterations: int, map_shards: ShardMap
) -> tuple[pd.DataFrame, dict[str, Any]]:
    right = form.right[form.modelled] if form.model == "nrm" else np.tile(WRONG_OR_RIGHT, (len(form.modelled), 1))
    fit = fit_items(responses, form.model, right, map_shards, max_iterations)
    return _parameter_table(form, fit), {"supplied": False, **{name: getattr(fit, name) for name in FIT_STATISTICS}}


def _adopt(
    form: Form, responses: Integers, supplied: pd.DataFrame, map_shards: ShardMap
) -> tuple[pd.DataFrame, dict[str, Any]]:
    log_likelihood = marginal_log_likelihood(form.item_model(supplied), responses, map_shards)
    columns = ["option", *NOMINAL_PARAMETERS] if form.model == "nrm" else list(LOGISTIC_PARAMETERS)
    rows = supplied[(supplied["form"] == form.number) & supplied["position"].isin(form.modelled)]
    errors = {f"{name}_se": np.nan for name in columns if name != "option"}
    summary = {"supplied": True, "log_likelihood": log_likelihood, "parameter_count": 0, "converged": None}
    return rows[["position", *columns]].assign(**errors), summary


def _parameter_table(form: Form, fit: Fit) -> pd.DataFrame:
    rows = pd.DataFrame({"position": form.modelled})
    if form.model == "nrm":
        rows = rows.merge(pd.DataFrame({"option": form.options}), how="cross")
    values = fit.parameters | {f"{name}_se": errors for name, errors in fit.standard_errors.items()}
    return rows.assign(**{name: array.ravel() for name, array in values.items()})


def _for_every_item(form: Form, parameters: pd.DataFrame) -> pd.DataFrame:
    """An item that was set aside gets a row of nulls, so that the table can be supplied to a later run."""
    return form.items[["form", *FORM_IDS, "position", "item_id"]].merge(parameters, on="position", how="left")


def _fit_warnings(form: Form, summary: dict[str, Any]) -> list[str]:
    warnings = [
        f"Set aside from {form.title} because {reason}: {counted(len(items), 'item')} ({listed(items)})."
        for reason, items in form.items.groupby("set_aside")["item_id"]
    ]
    if summary["converged"] is False:
        warnings.append(
            f"The {form.model} model of {form.title} did not converge, so nothing is flagged from it and its indices "
            "are provisional. Raise max_iterations under [calibration], try a simpler model, or supply item parameters."
        )
    if not summary["supplied"] and len(form.rows) < _STEADY_STUDENTS:
        warnings.append(
            f"The items of {form.title} were calibrated on only {counted(len(form.rows), 'student')}, so their "
            "parameters and the indices that rest on them are rough. Supply item parameters if you have them."
        )
    return warnings
