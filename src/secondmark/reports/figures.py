"""What the report's figures share: their colours, and the way to SVG."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

# Marks differ in shape and lightness too, so that the figures read in grey print.
BLUE, RUST, INK = "#6a9cc4", "#b8430b", "#444444"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "secondmark",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def as_svg(draw: Callable[[Figure], None], height: float, **layout: Any) -> str:
    # The default style undoes any matplotlibrc of the user's.
    # The reader's browser draws the text, so a letter that matplotlib's own font lacks does no harm.
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure, svg = Figure(figsize=(10, height), **layout), io.StringIO()
        draw(figure)
        figure.savefig(svg, format="svg", dpi=150, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return "<svg" + svg.getvalue().partition("<svg")[2]
