"""The funnel plot, as SVG."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from secondmark.reports.figures import BLUE, INK, RUST, as_svg
from secondmark.reports.summary import LEVELS

_MOST_VECTOR_POINTS, _MOST_LABELS, _LONGEST_LABEL = 5_000, 8, 24
# As shares of the points' spread.
_LABEL_WIDTH, _LABEL_HEIGHT = 0.08, 0.07
_NAMES = {"schools": "school_id", "classes": "class_id"}


def draw_funnel(units: pd.DataFrame, limits: pd.DataFrame) -> str:
    """`units` is the table of the level that `limits` is for."""
    level, units = limits["level"].iloc[0], units.dropna(subset="p_value").sort_values("p_value", kind="stable")
    size = units["screened_erasures"].astype(float)
    points = units.assign(x=size, y=100 * (units["screened_right"] - units["norm_expected"]).astype(float) / size)

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        _draw_limits(axes, limits)
        _draw_points(axes, points, _NAMES.get(level))
        axes.set(
            xscale="log",
            xlabel=f"Erasures per {LEVELS[level]}",
            ylabel="Share ending right, less the norm's\n(percentage points)",
        )
        axes.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)),
            major_formatter=StrMethodFormatter("{x:,.0f}"),
            minor_formatter=NullFormatter(),
        )
        axes.set_ymargin(0.08)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1.02), ncols=4)

    return as_svg(draw, 4.8, layout="constrained")


def _draw_limits(axes: Axes, limits: pd.DataFrame) -> None:
    axes.axhline(0, color=INK, linewidth=0.6)
    for (tail, curve), dashes in zip(limits.groupby("tail"), ("--", ":"), strict=True):
        for sign, label in ((1, f"{100 * (1 - 2 * tail):g}% of honest units"), (-1, None)):
            axes.plot(
                curve["size"], sign * 100 * curve["limit"].clip(upper=1), dashes, color=INK, linewidth=1, label=label
            )


def _draw_points(axes: Axes, points: pd.DataFrame, name: str | None) -> None:
    ordinary, flagged = points[~points["flagged"]], points[points["flagged"]]
    crowded = len(points) > _MOST_VECTOR_POINTS
    axes.scatter(
        ordinary["x"],
        ordinary["y"],
        s=16,
        color=BLUE,
        alpha=0.7,
        linewidths=0,
        label="Not flagged",
        rasterized=crowded,
    )
    if len(flagged):
        axes.scatter(
            flagged["x"],
            flagged["y"],
            s=48,
            color=RUST,
            marker="^",
            linewidths=0,
            label="Flagged for review",
            gid="flagged",
        )
    if name and 0 < len(flagged) <= _MOST_LABELS:
        _label(axes, flagged[[name, "x", "y"]], (np.ptp(np.log(points["x"])), np.ptp(points["y"])))


def _label(axes: Axes, flagged: pd.DataFrame, spans: tuple[float, float]) -> None:
    """From the top down. A label that would cover an earlier one goes below it."""
    placed: list[tuple[float, float]] = []
    for label, x, y in flagged.sort_values("y", ascending=False).itertuples(index=False):
        near = [level for left, level in placed if abs(np.log(left / x)) < _LABEL_WIDTH * spans[0]]
        placed.append((x, min([y, *(level - _LABEL_HEIGHT * spans[1] for level in near)])))
        axes.annotate(label[:_LONGEST_LABEL], placed[-1], xytext=(7, -3), textcoords="offset points", color=RUST)
