"""A school's classes against the state, and against what is usual for their own answers. It is SVG for page and PDF."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from secondmark.reports.figures import BLUE, INK, RUST, as_svg
from secondmark.reports.rendering import records

MOST_CLASSES, _LONGEST_LABEL = 15, 30
_ROW, _ABOVE, _BELOW, _LEFT = 0.3, 0.4, 0.55, 0.26


class ClassChart:
    """Many are drawn in a run, so it has no more artists than it needs: ticks and a legend would cost the most."""

    def __init__(self, class_ranges: pd.DataFrame) -> None:
        self._ranges = {row["test_id"]: row for row in records(class_ranges)}

    def draw(self, classes: list[dict[str, Any]], titles: list[str]) -> str | None:
        shown = [(own, title) for own, title in zip(classes, titles, strict=True) if own["p_value"] is not None]
        if not (shown := shown[:MOST_CLASSES]):
            return None
        observed, usual = (
            [own[name] / own["students"] for own, _ in shown] for name in ("screened_right", "usual_right")
        )
        low, high = ([self._ranges[own["test_id"]][name] for own, _ in shown] for name in ("low", "high"))
        ticks, height = (
            MaxNLocator(6).tick_values(0, max(*observed, *usual, *high)),
            _ABOVE + _BELOW + _ROW * len(shown),
        )
        rows = [height - _ABOVE - _ROW * (number + 0.5) for number in range(len(shown))]

        def across(value: float) -> float:
            return 10 * (_LEFT + (0.97 - _LEFT) * value / ticks[-1])

        def draw(figure: Figure) -> None:
            inches = figure.dpi_scale_trans

            def line(points: list[tuple[float, float]], **style: Any) -> None:
                figure.add_artist(Line2D(*zip(*points, strict=True), transform=inches, **style))

            def text(x: float, y: float, words: str, align: str) -> None:
                figure.text(x, y - 0.05, words, transform=inches, ha=align)

            gap, top = (float("nan"), float("nan")), height - _ABOVE / 2
            line(
                [own for tick in ticks for own in ((across(tick), _BELOW), (across(tick), height - _ABOVE), gap)],
                color="#e3e6e9",
                linewidth=0.8,
            )
            bars = [
                own
                for *ends, y in zip(low, high, rows, strict=True)
                for own in (*((across(end), y) for end in ends), gap)
            ]
            line([*bars, (0.25, top), (0.55, top)], color="#d0d4d8", linewidth=9, solid_capstyle="butt")
            line([*zip(map(across, usual), rows, strict=True), (2.9, top)], **_mark("o", "white", INK))
            for flagged, style, x in ((False, _mark("s", BLUE, BLUE), 5.6), (True, _mark("^", RUST, RUST), 7.5)):
                points = [
                    (across(value), y)
                    for value, y, (own, _) in zip(observed, rows, shown, strict=True)
                    if own["flagged"] == flagged
                ]
                line([*points, (x, top)], **style)
            for x, words in (
                (0.65, "Most classes in the state"),
                (3.05, "Usual for this class's answers"),
                (5.75, "Observed"),
                (7.65, "Observed, and flagged"),
            ):
                text(x, top, words, "left")
            for y, (_, title) in zip(rows, shown, strict=True):
                text(across(0) - 0.15, y, title[:_LONGEST_LABEL], "right")
            for tick in ticks:
                text(across(tick), _BELOW - 0.13, f"{tick:g}", "center")
            text(across(ticks[-1] / 2), 0.15, "Erasures ending right, for each sheet", "center")

        return as_svg(draw, height)


def _mark(shape: str, face: str, edge: str) -> dict[str, Any]:
    return {"linestyle": "", "marker": shape, "markersize": 8, "markerfacecolor": face, "markeredgecolor": edge}
