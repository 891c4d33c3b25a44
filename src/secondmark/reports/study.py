"""A study's page, and its summary in sentences."""

from collections.abc import Mapping

import pandas as pd

from secondmark.reports.rendering import render
from secondmark.reports.summary import in_test
from secondmark.schemas.settings import StudySettings

_TITLES = {
    1: "Errors in ability, by erasures on the sheet",
    2: "Errors in ability, by erasures and quintile",
    3: "False positives without continuity correction, by kind of honest erasure",
    4: "False positives without continuity correction",
    5: "False positives with continuity correction, by kind of honest erasure",
    6: "False positives with continuity correction",
    7: "Power without continuity correction, by answers changed",
    8: "Power with continuity correction, by answers changed",
    9: "Chance of a right answer below which that many changes are significant",
}


def render_study(tables: Mapping[str, pd.DataFrame], settings: StudySettings) -> str:
    if "recovery" in tables:
        return render("recovery.html", tables=tables, settings=settings)
    return render("study.html", tables=tables, settings=settings, titles=_TITLES, summary=describe_study(tables))


def describe_study(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    if "paper_tables" in tables:
        return _describe_paper(tables["paper_tables"])
    if "recovery" in tables:
        return [
            f"Bias in {row.parameter}, node {row.node}: "
            f"{_span(row.least_bias, row.most_bias)}, published {_span(row.published_least, row.published_most)}."
            for row in tables["recovery_summary"].itertuples()
        ]
    lines = [f"Warning: {message}" for message in tables["warnings"]["message"]]
    for row in tables["detection"].query("level == 'classes' and units > 0").itertuples():
        classes = (
            f"classes with {row.changes} changed on each of {row.tampered_sheets} sheets"
            if row.changes
            else "honest classes"
        )
        test = in_test(row.test_id)
        lines.append(f"Flagged{test}: {row.flagged:.{0 if row.changes else 2}%} of {row.units:,} {classes}.")
    return lines


def _span(low: float, high: float) -> str:
    return f"{low:.3f}" + (f" to {high:.3f}" if high > low else "")


def _describe_paper(cells: pd.DataFrame) -> list[str]:
    gaps = (cells["ours"] - cells["published"]).abs().groupby(cells["paper_table"]).max()
    power = cells.query("paper_table == 8 and measure == '0.001'").groupby("condition")[["published", "ours", "screen"]]
    return [f"Table 9 is within {gaps[9]:.4f} of the published figures."] + [
        f"Mean power at 0.001 for {row.Index} changed answers: {row.published:.3f} published, {row.ours:.3f} for the "
        f"EDI here, {row.screen:.3f} for the screen."
        for row in power.mean().loc[["5", "10", "15"]].itertuples()
    ]
