"""The answers behind one sheet's ability."""

from typing import Any

import numpy as np

from secondmark.analysis.stored import of_form, split_marks, stored_form
from secondmark.lineage.runs import Run


def explain_ability(run: Run, sheet: dict[str, Any]) -> list[dict[str, Any]]:
    """A row an item. `pull` is the slope of the answer's log-likelihood at the ability, and null if it is not used.

    The pulls add up to the ability under MAP, and to zero under ML, unless it is at the end of its range.
    """
    items, parameters = (
        of_form(run[name], sheet["test_id"], sheet["form_id"]) for name in ("items", "item_parameters")
    )
    erased = [change["item_id"] for change in sheet["changes"]]
    form, model = stored_form(items, parameters, [sheet["final_marks"]], [erased])
    rows = [
        {"item_id": item, "key": key, "final": mark, "erased": item in erased, "probability": None, "pull": None}
        for item, key, mark in zip(items["item_id"], items["key"], split_marks(sheet["final_marks"]), strict=True)
    ]
    if sheet["theta"] is not None:
        theta, (responses, was_erased) = np.array([sheet["theta"]]), form.responses()
        chances, pulls = model.right_chances(theta)[0], (model.derivatives(theta) / model.probabilities(theta))[:, :, 0]
        for place, (item, answer) in enumerate(zip(form.modelled, responses[0], strict=True)):
            is_used = answer >= 0 and not was_erased[0, place]
            rows[item] |= {
                "probability": float(chances[place]),
                "pull": float(pulls[place, answer]) if is_used else None,
            }
    return rows
