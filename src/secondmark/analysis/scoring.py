"""Count each sheet's erasures and weigh them against the item model."""

from typing import Any

import numpy as np
import pandas as pd

from secondmark.analysis.forms import Form, split_forms
from secondmark.schemas.stages import Administration, Calibration, Scores
from secondmark.stats.arrays import Booleans, Integers, ratio
from secondmark.stats.indices import weigh_erasures
from secondmark.stats.models import score_marks
from secondmark.stats.screen.cells import ABILITIES, read_cells
from secondmark.stats.screen.sheets import IGNORED
from secondmark.stats.shards import ShardMap


def score_sheets(
    administration: Administration, calibration: Calibration, method: str, map_shards: ShardMap = map
) -> Scores:
    students, item_counts, forms = [], [], int(administration.items["form"].max()) + 1
    cells = np.full(administration.final.shape, IGNORED, np.int8)
    chances = np.full((forms, len(ABILITIES), administration.final.shape[1]), np.nan)
    for form in split_forms(administration):
        items, (responses, erased) = form.item_model(calibration.item_parameters), form.responses()
        evidence = weigh_erasures(items, responses, erased, method, map_shards)
        scores = score_marks(form.final, form.right)
        sheet, item, kinds = _changes(form, scores)

        order = form.sheet_order
        marks, places = (
            (form.final.take(order, axis=1), form.erased.take(order, axis=1)),
            order.argsort()[form.modelled],
        )
        reading = vars(read_cells(items, responses, evidence.theta, places, marks, len(form.options))).copy()
        cells[form.rows, : len(order)], chances[form.number, :, : len(order)] = (
            reading.pop("cells"),
            reading.pop("chances"),
        )
        students.append(pd.DataFrame(_count(sheet, kinds, len(form.rows)) | vars(evidence) | reading, index=form.rows))

        unerased = form.erased < 0
        answers, right = (unerased & (scores >= 0)).sum(axis=0), (unerased & (scores == 1)).sum(axis=0)
        discrimination = np.full(len(form.items), np.nan)
        discrimination[form.modelled] = items.discrimination()
        counts = {
            "form": form.number,
            "answers": answers,
            "share_right": ratio(right, answers),
            "discrimination": discrimination,
        }
        item_counts.append(pd.DataFrame(counts | _count(item, kinds, len(form.items)), index=form.items.index))
    return Scores(pd.concat(students).sort_index(), cells, chances, pd.concat(item_counts).sort_index())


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
