"""The funnel plot, as SVG."""

import io
import warnings
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from secondmark.reports.summary import LEVELS

# Flags differ from the rest in shape and lightness too, so the plot reads in grey print.
_ORDINARY, _FLAGGED, _INK = "#6a9cc4", "#b8430b", "#444444"
_MOST_VECTOR_POINTS, _MOST_LABELS, _LONGEST_LABEL = 5_000, 8, 24
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "secondmark", "text.parse_math": False, "font.size": 10}
_NAMES = {"schools": "school_id", "classes": "class_id"}


def draw_funnel(units: pd.DataFrame, limits: pd.DataFrame) -> str:
    """`units` is the table of the level that `limits` is for."""
    level, units = limits["level"].iloc[0], units.dropna(subset="p_value").sort_values("p_value", kind="stable")
    size = units["screened_erasures"].astype(float)
    points = units.assign(x=size, y=100 * (units["screened_right"] - units["norm_expected"]).astype(float) / size)
    # The reader's browser draws the text, so a letter that matplotlib's own font lacks does no harm.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure(figsize=(10, 4.8), layout="constrained")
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
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1.02), ncols=4, frameon=False)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", dpi=150, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return "<svg" + svg.getvalue().partition("<svg")[2]


def _draw_limits(axes: Axes, limits: pd.DataFrame) -> None:
    axes.axhline(0, color=_INK, linewidth=0.6)
    for (tail, curve), dashes in zip(limits.groupby("tail"), ("--", ":"), strict=True):
        for sign, label in ((1, f"{100 * (1 - 2 * tail):g}% of honest units"), (-1, None)):
            axes.plot(
                curve["size"], sign * 100 * curve["limit"].clip(upper=1), dashes, color=_INK, linewidth=1, label=label
            )


def _draw_points(axes: Axes, points: pd.DataFrame, name: str | None) -> None:
    ordinary, flagged = points[~points["flagged"]], points[points["flagged"]]
    crowded = len(points) > _MOST_VECTOR_POINTS
    axes.scatter(
        ordinary["x"],
        ordinary["y"],
        s=16,
        color=_ORDINARY,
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
            color=_FLAGGED,
            marker="^",
            linewidths=0,
            label="Flagged for review",
            gid="flagged",
        )
    if name and len(flagged) <= _MOST_LABELS:
        for label, x, y in flagged[[name, "x", "y"]].itertuples(index=False):
            axes.annotate(label[:_LONGEST_LABEL], (x, y), xytext=(6, 2), textcoords="offset points", color=_FLAGGED)
