"""The report's section on the answer-change tree: each form's rows of the tables, and its figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from secondmark.reports.figures import BLUE, INK, RUST, as_svg
from secondmark.schemas.layouts import FORM_IDS

MODELS = {"three_traits": "Three traits", "one_trait": "One trait", "two_stage": "Two stages, fixed ability"}
_ALPHAS, _MOST_DRAWN = (0.05, 0.01, 0.001), 3
_TRAITS = ("First-answer trait", "Correcting trait", "Keeping trait")
_NODE_MARKS = ((INK, "o", "1: first answer"), (RUST, "^", "2: correcting"), (BLUE, "s", "3: keeping"))
_LINES = {-1: (BLUE, ":"), 0: (INK, "-"), 1: (RUST, "--")}


@dataclass(frozen=True)
class FormSection:
    changes: dict[str, Any]
    correlations: pd.DataFrame
    significant: dict[str, list[int]]
    """For each model that was applied, the sheets with p at or below each alpha."""
    figures: dict[str, Markup]


def tree_sections(tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """Only the largest forms are drawn."""
    changes = tables["answer_changes"]
    drawn = changes.dropna(subset="three_traits_benefit_mean").nlargest(_MOST_DRAWN, "changers").index
    by_form = len(changes) > changes["test_id"].nunique(dropna=False)
    ids = list(FORM_IDS) if by_form else ["test_id"]
    students = tables["students"][
        [*ids, *(f"{name}_p" for name in MODELS), "three_traits_benefit", "one_trait_benefit"]
    ]
    sections = []
    for number, form in changes.to_dict("index").items():
        sheets, items, correlations, curves = (
            _of_form(table, {name: form[name] for name in ids})
            for table in (students, tables["tree_items"], tables["tree_correlations"], tables["tree_curves"])
        )
        significant = {
            title: [int((p_values <= alpha).sum()) for alpha in _ALPHAS]
            for name, title in MODELS.items()
            if (p_values := sheets[f"{name}_p"]).notna().any()
        }
        figures = {
            "items": partial(_draw_items, items[items["model"] == "tree_three_traits"]),
            "information": partial(_draw_information, curves),
            "benefit": partial(_draw_benefit, curves, sheets),
        }
        svgs = {name: Markup(as_svg(draw, 3.1)) for name, draw in figures.items() if number in drawn}
        sections.append(
            FormSection(form, correlations[correlations["model"] == "tree_three_traits"], significant, svgs)
        )
    return {"trees": sections, "tree_alphas": _ALPHAS}


def _of_form(table: pd.DataFrame, ids: dict[str, Any]) -> pd.DataFrame:
    """A null id is that of a key that does not tell them apart."""
    chosen = [table[name] == value for name, value in ids.items() if pd.notna(value)]
    return table[np.logical_and.reduce(chosen)] if chosen else table


def _panels(figure: Figure, count: int) -> Any:
    return figure.subplots(
        1, count, gridspec_kw={"left": 0.07, "right": 0.99, "bottom": 0.17, "top": 0.86, "wspace": 0.36}
    )


def _draw_items(items: pd.DataFrame, figure: Figure) -> None:
    changes, slopes, intercepts = _panels(figure, 3)
    for (node, own), (colour, marker, label) in zip(items.groupby("node"), _NODE_MARKS, strict=True):
        style = {"color": colour, "marker": marker, "markersize": 3.5, "linestyle": ""}
        place, reached, right = (
            np.arange(1, len(own) + 1),
            own["reached"].astype(float),
            own["went_right"].astype(float),
        )
        slopes.plot(place, own["slope"], label=f"Node {label}", **style)
        intercepts.plot(place, own["intercept"], **style)
        if node == 1:
            answers = reached.to_numpy()
        else:
            changes.plot(place, 100 * (right if node == 2 else reached - right) / answers, **style)
    for axes, label in ((changes, "Answers changed (%)"), (slopes, "Slope"), (intercepts, "Intercept")):
        axes.set(xlabel="Item", ylabel=label)
    changes.set_ylim(bottom=0)
    figure.legend(loc="upper center", ncols=3)


def _draw_curves(panels: Any, curves: pd.DataFrame, column: str, label: str) -> None:
    for axes, (_, node), trait in zip(panels, curves.groupby("node"), _TRAITS, strict=False):
        for others, own in node.groupby("other_traits"):
            colour, dashes = _LINES[int(others)]
            name = f"Other traits at {others:+.0f}".replace("+0", "0").replace("-", "\N{MINUS SIGN}")
            axes.plot(own["trait"], own[column], dashes, color=colour, label=name if axes is panels[0] else None)
        axes.set(xlabel=trait)
    panels[0].set(ylabel=label)


def _draw_information(curves: pd.DataFrame, figure: Figure) -> None:
    _draw_curves(_panels(figure, 3), curves, "information", "Test information")
    figure.legend(loc="upper center", ncols=3)


def _draw_benefit(curves: pd.DataFrame, students: pd.DataFrame, figure: Figure) -> None:
    panels = _panels(figure, 4)
    _draw_curves(panels, curves, "benefit", "Expected benefit (points)")
    both = students.filter(like="_benefit").dropna(axis=1, how="all").dropna()
    edges = np.linspace(np.quantile(both, 0.005) - 0.01, np.quantile(both, 0.99) + 0.01, 31)
    for (name, own), fill in zip(both.items(), (True, False), strict=False):
        label = MODELS[name.removesuffix("_benefit")]
        panels[3].stairs(
            100 * np.histogram(own, edges)[0] / len(own), edges, fill=fill, color=BLUE if fill else INK, label=label
        )
    panels[3].set(xlabel="Student's benefit (points)", ylabel="Students (%)")
    figure.legend(loc="upper center", ncols=5)
