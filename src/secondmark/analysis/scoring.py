"""Count each sheet's erasures and weigh them against the item model."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from secondmark.analysis.forms import Form, split_forms
from secondmark.analysis.jobs import run_jobs
from secondmark.analysis.stored import join_marks, mark_labels
from secondmark.schemas.layouts import NO_ANSWERS
from secondmark.schemas.stages import Administration, Calibration, Scores
from secondmark.schemas.tables import CHANGES
from secondmark.stats.arrays import Booleans, Floats, Integers, ratio
from secondmark.stats.indices import chances_at, weigh_erasures
from secondmark.stats.models import Items, score_marks
from secondmark.stats.screen.cells import ABILITIES, read_cells
from secondmark.stats.screen.sheets import ERASED, IGNORED
from secondmark.stats.shards import ShardMap


def score_sheets(
    administration: Administration, calibration: Calibration, method: str, map_shards: ShardMap = map
) -> Scores:
    forms, width = split_forms(administration), administration.final.shape[1]
    jobs = [
        (len(form.rows), partial(_score, form, form.item_model(calibration.item_parameters), method)) for form in forms
    ]
    scored = run_jobs(jobs, map_shards)
    cells = np.full(administration.final.shape, IGNORED, np.int8)
    chances = np.full((forms[-1].number + 1, len(ABILITIES), width), np.nan)
    for form, own in zip(forms, scored, strict=True):
        cells[form.rows, : len(form.items)], chances[form.number, :, : len(form.items)] = own.cells, own.chances
    students, item_counts = (
        pd.concat(getattr(own, name) for own in scored).sort_index() for name in ("students", "item_counts")
    )
    erasures = pd.concat(own.erasures for own in scored).sort_values(["sheet", "item"], ignore_index=True)
    return Scores(students, cells, chances, item_counts, erasures)


def _score(form: Form, items: Items, method: str, map_shards: ShardMap) -> Scores:
    responses, erased = form.responses()
    evidence = weigh_erasures(items, responses, erased, method, map_shards)
    scores = score_marks(form.final, form.right)
    sheet, item, kinds = _changes(form, scores)
    reading = vars(read_cells(items, responses, evidence.theta, *form.whole_sheet(), form.modelled, len(form.options)))
    cells, chances = reading.pop("cells"), reading.pop("chances")

    unerased = form.erased < 0
    answers, right = (unerased & (scores >= 0)).sum(axis=0), (unerased & (scores == 1)).sum(axis=0)
    discrimination = np.full(len(form.items), np.nan)
    discrimination[form.modelled] = items.discrimination()
    counts = {"answers": answers, "share_right": ratio(right, answers), "discrimination": discrimination}

    unanswered = np.nonzero(form.final < 0)
    codes = {name: form.final[unanswered] == code for name, code in NO_ANSWERS.items()}
    by_sheet = _count(sheet, kinds, len(form.rows)) | _count(unanswered[0], codes, len(form.rows))
    by_sheet["score"] = np.count_nonzero(scores == 1, axis=1)
    by_sheet["score_before"] = by_sheet["score"] - by_sheet["wrong_to_right"] + by_sheet["right_to_wrong"]
    by_item = _count(item, kinds, len(form.items)) | _count(unanswered[1], codes, len(form.items))
    return Scores(
        pd.DataFrame(
            by_sheet | vars(evidence) | reading | {"final_marks": join_marks(form.final, form.options).array},
            index=form.rows,
        ),
        cells,
        chances,
        pd.DataFrame(counts | by_item | {"form": form.number}, index=form.items.index),
        _list_erasures(form, items, evidence.theta, sheet, item).assign(
            change=pd.Categorical.from_codes(np.argmax([kinds[name] for name in CHANGES[1:]], axis=0), CHANGES[1:]),
            screened=(cells[sheet, item] & ERASED) > 0,
        ),
    )


def _list_erasures(form: Form, items: Items, theta: Floats, sheet: Integers, item: Integers) -> pd.DataFrame:
    tested, probability = np.isin(item, form.modelled) & ~np.isnan(theta[sheet]), np.full(len(item), np.nan)
    probability[tested] = chances_at(items, form.modelled.searchsorted(item[tested]), theta[sheet[tested]])
    labels = pd.array(mark_labels(form.options), "str")
    marks = {name: labels.take(getattr(form, name)[sheet, item]) for name in ("erased", "final")}
    return pd.DataFrame(
        {"sheet": form.rows[sheet], "item": form.items.index[item], **marks, "probability": probability}
    )


def _changes(form: Form, scores: Integers) -> tuple[Integers, Integers, dict[str, Booleans]]:
    """Each erased cell's sheet and item, and which kind of change it is. A blank counts as wrong."""
    sheet, item = np.nonzero(form.erased >= 0)
    was_right, is_right = form.right[item, form.erased[sheet, item]], scores[sheet, item] == 1
    kinds = {
        "erasures": np.ones(len(sheet), bool),
        "wrong_to_right": ~was_right & is_right,
        "right_to_wrong": was_right & ~is_right,
        "wrong_to_wrong": ~was_right & ~is_right,
        "right_to_right": was_right & is_right,
    }
    return sheet, item, kinds


def _count(owner: Integers, kinds: dict[str, Booleans], owners: int) -> dict[str, Any]:
    return {name: np.bincount(owner[chosen], minlength=owners) for name, chosen in kinds.items()}
