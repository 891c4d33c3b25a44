"""Fit the answer-change tree to each form."""

import re
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from secondmark.analysis.forms import Form, split_forms
from secondmark.analysis.jobs import fill_rows, run_jobs
from secondmark.analysis.tree_tables import apply_fits, describe_fit, summarise_benefits
from secondmark.schemas.layouts import FORM_IDS
from secondmark.schemas.settings import TreeSettings
from secondmark.schemas.stages import Administration, Trees
from secondmark.stats.arrays import Integers
from secondmark.stats.models import score_marks
from secondmark.stats.shards import ShardMap
from secondmark.stats.tree.description import describe_changes
from secondmark.stats.tree.fitting import branch_counts, fit_forms, obstacle
from secondmark.stats.tree.model import TRAITS, outcomes_of

_BY_FORM = ("fits", "parameters", "correlations", "curves", "changes")
# NumPy raises the same error for an array of the wrong shape, which is a fault of the program and not of the data.
_DEGENERATE_MATRIX = re.compile("singular|not positive definite", re.IGNORECASE)


def fit_trees(administration: Administration, settings: TreeSettings, map_shards: ShardMap = map) -> Trees:
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    forms, sheets = split_forms(administration), administration.sheets.index
    jobs, warnings = (partial(_fit_form, form, settings) for form in forms), []
    students: dict[str, Any] = {}
    for own, own_warnings in run_jobs([len(form.rows) for form in forms], jobs, map_shards):
        warnings += own_warnings
        for name, part in own:
            if name == "students":
                fill_rows(students, dict(part), part.index, len(sheets))
            else:
                parts[name].append(part)

    def table(name: str) -> pd.DataFrame:
        whole = pd.concat(parts[name] or [pd.DataFrame()])
        return whole.astype({column: "str" for column in (*FORM_IDS, "note") if column in whole})

    items, by_form = table("items").reindex(administration.items.index), {name: table(name) for name in _BY_FORM}
    return Trees(pd.DataFrame(students, sheets, copy=False), items, warnings=warnings, **by_form)


def _fit_form(
    form: Form, settings: TreeSettings, map_shards: ShardMap
) -> tuple[list[tuple[str, pd.DataFrame]], list[str]]:
    """The parts of the tables, and warnings."""
    outcomes, parts, warnings = np.concatenate(list(map(_outcomes, form.shards()))), [], []
    summary: dict[str, Any] = dict(describe_changes(outcomes))
    note = obstacle(outcomes) if settings.fit else "the settings leave it out"
    if not note:
        own, note = _attempt(form, outcomes, settings, map_shards)
        parts = [(name, part.assign(**form.ids) if name in _BY_FORM else part) for name, part in own]
        summary |= summarise_benefits(own)
        warnings = [f"The answer-change tree of {form.title} is incomplete: {note}."] if note else []
    return [*parts, ("changes", pd.DataFrame([summary | form.ids | {"note": note}]))], warnings


def _outcomes(form: Form) -> Integers:
    return outcomes_of(form.first_scores(), score_marks(form.final, form.right)).take(form.modelled, axis=1)


def _attempt(
    form: Form, outcomes: Integers, settings: TreeSettings, map_shards: ShardMap
) -> tuple[list[tuple[str, pd.DataFrame]], str | None]:
    """The parts of the tables, and what went wrong. A degenerate matrix alone does not stop the run."""
    try:
        fits = fit_forms(outcomes, list(TRAITS), settings.guessing, map_shards, settings.max_iterations)
        counts = branch_counts(outcomes)
        parts = [part for fit in fits for part in describe_fit(form, fit, counts)]
        parts += apply_fits(
            form, {fit.form: fit for fit in fits if fit.converged}, outcomes, counts, settings.alpha, map_shards
        )
    except np.linalg.LinAlgError as error:
        if not _DEGENERATE_MATRIX.search(str(error)):
            raise
        return [], "the fit met a matrix that cannot be inverted"
    unconverged = [fit.form.replace("_", " ") for fit in fits if not fit.converged]
    if not unconverged:
        return parts, None
    return parts, f"{', '.join(unconverged)} did not converge; raise max_iterations under [tree]"
