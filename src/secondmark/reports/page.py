"""The HTML report: one file that loads nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from secondmark.errors import counted
from secondmark.reports import summary
from secondmark.reports.funnel import draw_funnel
from secondmark.schemas.layouts import FORM_IDS, UNIT_IDS
from secondmark.schemas.settings import ScoringSettings, ScreenSettings

_UNFLAGGED_SHOWN = {"schools": 15, "classes": 5, "districts": 5}
_UNSCREENED_SHOWN, _MOST_SHOWN, _MOST_ITEMS_SHOWN = 20, 300, 2_000
_MODEL_NAMES = {"nrm": "Nominal", "3pl": "3PL", "2pl": "2PL", "rasch": "Rasch"}


@dataclass(frozen=True)
class Ranking:
    level: str
    ids: list[str]
    rows: pd.DataFrame
    total: int
    screened: bool


def render_page(tables: Mapping[str, pd.DataFrame], scoring: ScoringSettings, screen: ScreenSettings) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": _number,
        "chance": _chance,
        "text": _text,
        "rows": _rows,
        "model_name": _MODEL_NAMES.get,
    }
    environment.tests["null"] = pd.isna
    limits, has_erasures = tables["funnel"], bool(tables["tests"]["erasures"].sum())
    funnel_level = limits["level"].iloc[0] if len(limits) else None
    return environment.get_template("index.html").render(
        tables=tables,
        counted=counted,
        headline=summary.headline(tables),
        level_lines=summary.describe_levels(tables),
        departures=summary.describe_departures(tables["tests"]),
        has_erasures=has_erasures,
        rankings=[_rank(level, tables[level]) for level in _UNFLAGGED_SHOWN if has_erasures and len(tables[level])],
        funnel_level=funnel_level,
        funnel=Markup(draw_funnel(tables[funnel_level], limits)) if funnel_level else None,
        exclusions=summary.exclusions_by_reason(tables["exclusions"]),
        form_ids=_ids_in_use(tables["fits"], FORM_IDS),
        items=tables["items"].head(_MOST_ITEMS_SHOWN),
        ability=scoring.ability,
        false_discovery_rate=screen.false_discovery_rate,
    )


def _rank(level: str, table: pd.DataFrame) -> Ranking:
    """Units that were not screened stay in the order of their ids: a ranking by raw EDI would read as a verdict."""
    screened = table.dropna(subset="p_value").sort_values("p_value", kind="stable")
    rows = (
        screened.head(min(table["flagged"].sum() + _UNFLAGGED_SHOWN[level], _MOST_SHOWN))
        if len(screened)
        else table.head(_UNSCREENED_SHOWN)
    )
    return Ranking(level, _ids_in_use(table, (*UNIT_IDS, "test_id")), rows, len(table), bool(len(screened)))


def _ids_in_use(table: pd.DataFrame, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name in table and table[name].notna().any()]


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.to_dict("records")


def _text(value: Any) -> str:
    return "" if pd.isna(value) else str(value)


def _number(value: Any, places: int = 0) -> str:
    return "\N{EN DASH}" if pd.isna(value) else f"{value:z,.{places}f}".replace("-", "\N{MINUS SIGN}")


def _chance(value: Any) -> str:
    return "< 0.0001" if pd.notna(value) and value < 1e-4 else _number(value, 4)
