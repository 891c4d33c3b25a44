"""Count each sheet's erasures and weigh them against the item model."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from secondmark.analysis.forms import Form, split_forms
from secondmark.analysis.jobs import fill_rows
from secondmark.analysis.stored import join_marks, mark_labels
from secondmark.schemas.layouts import NO_ANSWERS
from secondmark.schemas.stages import Administration, Calibration, Scores
from secondmark.schemas.tables import CHANGES
from secondmark.stats.arrays import Booleans, Floats, Integers, ratio
from secondmark.stats.indices import chances_at, weigh_erasures
from secondmark.stats.models import Items, score_marks
from secondmark.stats.screen.cells import ABILITIES, read_cells, screened_chances
from secondmark.stats.screen.sheets import ERASED, IGNORED
from secondmark.stats.shards import ShardMap

_CHANGE_NAMES = (*CHANGES[1:], "unknown_to_right", "unknown_to_wrong")


@dataclass(frozen=True)
class _Scored:
    """One shard of one form."""

    rows: Integers
    by_sheet: dict[str, Any]
    by_item: pd.DataFrame
    final_marks: pd.Series
    cells: Integers
    erasures: pd.DataFrame


def score_sheets(
    administration: Administration, calibration: Calibration, method: str, map_shards: ShardMap = map
) -> Scores:
    forms, (sheets, width) = split_forms(administration), administration.final.shape
    models = [form.item_model(calibration.item_parameters) for form in forms]
    shards = ((shard, model) for form, model in zip(forms, models, strict=True) for shard in form.shards())
    cells = np.full((sheets, width), IGNORED, np.int8)
    columns: dict[str, Any] = {}
    by_item, marks, erasures = [], [], []
    for scored in map_shards(partial(_score, method), shards):
        cells[scored.rows, : scored.cells.shape[1]] = scored.cells
        fill_rows(columns, scored.by_sheet, scored.rows, sheets)
        by_item.append(scored.by_item)
        marks.append(scored.final_marks)
        erasures.append(scored.erasures)

    counts = pd.concat(by_item).groupby(level=0).sum().assign(form=administration.items["form"], discrimination=np.nan)
    counts["share_right"] = ratio(counts.pop("right").to_numpy(), counts["answers"].to_numpy())
    chances = np.full((forms[-1].number + 1, len(ABILITIES), width), np.nan)
    for form, model in zip(forms, models, strict=True):
        chances[form.number][:, form.modelled] = screened_chances(model)
        counts.loc[form.items.index[form.modelled], "discrimination"] = model.discrimination()
    students = pd.DataFrame(columns, copy=False).assign(final_marks=pd.concat(marks).sort_index())
    return Scores(students, cells, chances, counts, pd.concat(erasures).sort_values("sheet", kind="stable"))


def _score(method: str, shard: tuple[Form, Items]) -> _Scored:
    form, items = shard
    evidence = weigh_erasures(items, *(marked := form.responses()), method)
    scores = score_marks(form.final, form.right)
    sheet, item, kinds = _changes(form, scores)
    # Where the erased mark is not known, none of the counted kinds applies, and the erasure is named by its end.
    ended_right = scores[sheet, item] == 1
    change = np.argmax([*(kinds[name] for name in CHANGES[1:]), ended_right, ~ended_right], axis=0)
    reading = read_cells(items, marked[0], evidence.theta, *form.whole_sheet(), form.modelled, len(form.options))

    unanswered, unerased = np.nonzero(form.final < 0), form.erased < 0
    codes = {name: form.final[unanswered] == code for name, code in NO_ANSWERS.items()}
    by_item = _count(item, kinds, len(form.items)) | _count(unanswered[1], codes, len(form.items))
    by_item |= {"answers": (unerased & (scores >= 0)).sum(axis=0), "right": (unerased & (scores == 1)).sum(axis=0)}
    counts = _count(sheet, kinds, len(form.rows)) | _count(unanswered[0], codes, len(form.rows))
    counts["score"] = np.count_nonzero(scores == 1, axis=1)
    counts["score_before"] = counts["score"] - counts["wrong_to_right"] + counts["right_to_wrong"]
    counts |= {name: getattr(reading, name) for name in ("ability_node", "shifted_erasures", "redone_erasures")}
    return _Scored(
        form.rows,
        {name: own.astype(np.int16) for name, own in counts.items()}
        | vars(evidence)
        | {"guessing_odds": reading.guessing_odds},
        pd.DataFrame(by_item, index=form.items.index),
        join_marks(form.final, form.options).set_axis(form.rows),
        reading.cells,
        _list_erasures(form, items, evidence.theta, sheet, item).assign(
            change=pd.Categorical.from_codes(change, _CHANGE_NAMES),
            screened=(reading.cells[sheet, item] & ERASED) > 0,
        ),
    )


def _list_erasures(form: Form, items: Items, theta: Floats, sheet: Integers, item: Integers) -> pd.DataFrame:
    tested, probability = np.isin(item, form.modelled) & ~np.isnan(theta[sheet]), np.full(len(item), np.nan)
    probability[tested] = chances_at(items, form.modelled.searchsorted(item[tested]), theta[sheet[tested]])
    labels = pd.array(mark_labels([*form.options, *form.several_erased]), "str")
    marks = {name: labels.take(getattr(form, name)[sheet, item]) for name in ("erased", "final")}
    return pd.DataFrame(
        {"sheet": form.rows[sheet], "item": form.items.index[item], **marks, "probability": probability}
    )


def _changes(form: Form, scores: Integers) -> tuple[Integers, Integers, dict[str, Booleans]]:
    """Each erased cell's sheet and item, and which kind of change it is. A blank counts as wrong."""
    sheet, item = np.nonzero(form.erased >= 0)
    first = form.first_scores()[sheet, item]
    was_right = first == 1
    was_wrong = first == 0
    is_right = scores[sheet, item] == 1
    kinds = {
        "erasures": np.ones(len(sheet), bool),
        "wrong_to_right": was_wrong & is_right,
        "right_to_wrong": was_right & ~is_right,
        "wrong_to_wrong": was_wrong & ~is_right,
        "right_to_right": was_right & is_right,
    }
    return sheet, item, kinds


def _count(owner: Integers, kinds: dict[str, Booleans], owners: int) -> dict[str, Any]:
    return {name: np.bincount(owner[chosen], minlength=owners) for name, chosen in kinds.items()}
