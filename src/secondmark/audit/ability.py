"""The answers behind one sheet's ability."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from secondmark.analysis.forms import Form
from secondmark.analysis.stored import SIGNS, of_form, split_marks, stored_form
from secondmark.schemas.layouts import OMITTED
from secondmark.stats.models import Items


def explain_ability(tables: Mapping[str, pd.DataFrame], sheet: dict[str, Any]) -> list[dict[str, Any]]:
    """A row an item. `pull` is the slope of the answer's log-likelihood at the ability, and null if it is not used.

    The pulls add up to the ability under MAP, and to zero under ML, unless it is at the end of its range. In a
    bundle, an answer is `withheld` if its item's key and parameters are.
    """
    items = of_form(tables["items"], sheet["test_id"], sheet["form_id"])
    parameters = of_form(tables["item_parameters"], sheet["test_id"], sheet["form_id"])
    erased = [change["item_id"] for change in sheet["changes"]]
    rows = [
        {
            "item_id": item,
            "key": None if pd.isna(key) else key,
            "final": mark,
            "erased": item in erased,
            "probability": None,
            "pull": None,
            "withheld": pd.isna(key) and mark not in SIGNS.values(),
        }
        for item, key, mark in zip(items["item_id"], items["key"], split_marks(sheet["final_marks"]), strict=True)
    ]
    disclosed = disclosed_form(items, parameters, [sheet["final_marks"]], [erased])
    if disclosed and sheet["theta"] is not None:
        form, model = disclosed
        theta = np.array([sheet["theta"]])
        responses, was_erased = form.responses()
        chances = model.right_chances(theta)[0]
        pulls = (model.derivatives(theta) / model.probabilities(theta))[:, :, 0]
        for place, (item, answer) in enumerate(zip(form.modelled, responses[0], strict=True)):
            is_used = answer >= 0 and not was_erased[0, place]
            rows[item] |= {
                "probability": float(chances[place]),
                "pull": float(pulls[place, answer]) if is_used else None,
            }
    return rows


def disclosed_form(
    items: pd.DataFrame, parameters: pd.DataFrame, final_marks: Sequence[str], erased: Sequence[Sequence[str]]
) -> tuple[Form, Items] | None:
    """As `stored_form`, with the items that a bundle withholds set aside. None if that leaves no item in the model."""
    if not parameters["slope" if "option" in parameters else "a"].count():
        return None
    return stored_form(items.fillna({"key": SIGNS[OMITTED]}), parameters, final_marks, erased)
