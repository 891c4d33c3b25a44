"""Answer changes in plain counts and scores."""

import numpy as np

from secondmark.stats.arrays import Floats, Integers
from secondmark.stats.tree.model import RR, RW, WR, WW

FEATURES = ("changers_first", "changers_final", "changers_gain", "keepers")


def describe_changes(outcomes: Integers) -> dict[str, float]:
    """A changer has at least one answer that went from wrong to right or back. Each of FEATURES is a sum score."""
    ww, wr, rw, rr = (np.count_nonzero(outcomes == outcome, axis=1) for outcome in (WW, WR, RW, RR))
    changer, keeper = wr + rw > 0, (wr + rw == 0) & (ww + rr > 0)
    scores = ((rr + rw)[changer], (rr + wr)[changer], (wr - rw)[changer], rr[keeper])
    counts = {"stayed_wrong": ww, "wrong_to_right": wr, "right_to_wrong": rw, "stayed_right": rr}
    return {name: float(count.sum()) for name, count in (counts | {"changers": changer, "keepers": keeper}).items()} | {
        f"{name}_{statistic}": value
        for name, own in zip(FEATURES, scores, strict=True)
        for statistic, value in zip(("mean", "sd"), _mean_and_sd(own), strict=True)
    }


def _mean_and_sd(values: Floats | Integers) -> tuple[float, float]:
    return float(values.mean()) if len(values) else np.nan, float(values.std(ddof=1)) if len(values) > 1 else np.nan
