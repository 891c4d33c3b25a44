"""Whether supplied item parameters fit the answers. A group may be able or weak, but only so far."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from secondmark.phrases import counted, listed, place_of
from secondmark.schemas.layouts import LOGISTIC_PARAMETERS, NOMINAL_PARAMETERS, right_options
from secondmark.schemas.stages import Codes
from secondmark.stats.models import MISSING, Items, score_marks
from secondmark.stats.supplied import SuppliedFit, fit_supplied, flat_items


@dataclass(frozen=True)
class _Limits:
    mean: float
    sd: float
    gap: float
    """The typical difference between an item's share right and the predicted one."""


# A gifted or special programme may pass the first. A group beyond the second averages in the top or bottom 1%.
_DOUBTFUL = _Limits(mean=1.5, sd=1.4, gap=0.07)
_IMPOSSIBLE = _Limits(mean=2.5, sd=3, gap=0.2)
# Students who are all alike, as when a whole group gets everything right, show too little of the scale to stop a run.
_LEAST_SD = 0.5
# The gap at which one item is named, however well the others fit.
_ITEM_GAP = 0.15
_SCALE = "Give them on the scale of a standard normal ability, or leave them out to calibrate the items."
_OVERRIDE = "If they are right after all, set trust_parameters = true under [validation]."


def review_parameters(
    items: pd.DataFrame, options: list[str], answers: Codes, parameters: pd.DataFrame
) -> tuple[list[str], list[str]]:
    """Problems and warnings for one form. `answers` are a sample's unerased ones, and negative elsewhere."""
    items = items[items["set_aside"].isna()]
    parameters = parameters[parameters["position"].isin(items["position"])]
    place = place_of(parameters.iloc[0])
    model, responses = _model_and_responses(items, options, answers[:, items["position"]], parameters)
    if (flat := flat_items(model)).mean() > 0.5:
        return [
            f"{place}: under these item parameters, ability makes no difference between -4 and 4 on {flat.sum():,} of "
            f"{counted(len(items), 'item')}, as if they were on a reporting scale. {_SCALE} {_OVERRIDE}"
        ], []
    fit = fit_supplied(model, responses)
    if fit.sd >= _LEAST_SD and (fault := _fault(fit, _IMPOSSIBLE, items)):
        return [f"{place}: {fault} {_OVERRIDE}"], []
    if fault := _fault(fit, _DOUBTFUL, items):
        return [], [f"{place}: {fault} They were used as given, which may bias the abilities and the EDI."]
    if len(odd := items.loc[fit.gaps_beyond(_ITEM_GAP), "item_id"]):
        return [], [
            f"{place}: the share right is far from what these item parameters predict on {counted(len(odd), 'item')} "
            f"({listed(odd)}). They were used as given; check them and the key."
        ]
    return [], []


def _fault(fit: SuppliedFit, limits: _Limits, items: pd.DataFrame) -> str | None:
    if (gap := fit.typical_gap()) > limits.gap:
        worst = items["item_id"].iloc[np.argsort(-np.abs(fit.gaps))[:3]]
        return (
            f"these item parameters do not fit the answers. An item's share right is typically {100 * gap:.0f} points "
            f"from the one that they predict, and furthest on {listed(worst)}. Check that they are for these items "
            f"and this key, and that no column holds something else, such as intercepts under b. {_SCALE}"
        )
    if fit.is_beyond(limits.mean, limits.sd):
        return (
            f"under these item parameters the students' abilities have a mean of about {fit.mean:g} and an SD of about "
            f"{fit.sd:g}, where 0 and 1 are expected. Unless the group is that unusual, the parameters are on another "
            f"scale or lack the factor 1.7. {_SCALE}"
        )
    return None


def _model_and_responses(
    items: pd.DataFrame, options: list[str], answers: Codes, parameters: pd.DataFrame
) -> tuple[Items, Codes]:
    right = right_options(items["key"], options)
    if "option" not in parameters:
        values = parameters.set_index("position").loc[items["position"], list(LOGISTIC_PARAMETERS)]
        return Items.logistic(*values.to_numpy().T), score_marks(answers, right)
    by_option = parameters.pivot(index="position", columns="option")
    slope, intercept = (
        by_option[name].reindex(index=items["position"], columns=options).to_numpy(float) for name in NOMINAL_PARAMETERS
    )
    return Items.nominal(slope, intercept, right), np.maximum(answers, MISSING)
