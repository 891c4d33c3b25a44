"""The overview: one file that loads nothing and names no student."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

import pandas as pd
from markupsafe import Markup

from secondmark.reports import summary, tree
from secondmark.reports.funnel import draw_funnel
from secondmark.reports.overview import EDI_ALPHA, ranked_schools, school_directory
from secondmark.reports.rendering import render
from secondmark.schemas.layouts import FORM_IDS, NORM_IDS
from secondmark.schemas.settings import Settings

_UNFLAGGED_SHOWN = {"classes": 5, "districts": 5}
_UNSCREENED_SHOWN, _MOST_SHOWN, _MOST_ITEMS_SHOWN = 20, 15, 2_000
_BATCHES_SHOWN = 30
_SCRIPT = (files(__package__) / "templates" / "directory.js").read_text("utf-8")
_LABELS = ("district_id", "district_name", "school_id", "school_name", "class_id", "class_name", "test_id")
_MODEL_NAMES = {"nrm": "Nominal", "3pl": "3PL", "2pl": "2PL", "rasch": "Rasch"} | {
    f"tree_{form}": f"Tree, {form.replace('_', ' ')}"
    for form in ("three_traits", "two_traits", "one_trait", "equal_items")
}


@dataclass(frozen=True)
class Ranking:
    level: str
    ids: list[str]
    rows: pd.DataFrame
    total: int
    screened: bool


def render_page(
    tables: Mapping[str, pd.DataFrame], settings: Settings, source: Mapping[str, str], pages: Mapping[int, str]
) -> str:
    limits, has_erasures = tables["funnel"], bool(tables["tests"]["erasures"].sum())
    funnel_level = limits["level"].iloc[0] if len(limits) else None
    return render(
        "index.html",
        tables=tables,
        source=source,
        ranked=ranked_schools(tables, pages),
        directory=school_directory(tables, pages),
        script=_SCRIPT,
        script_digest=base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode(),
        headline=summary.headline(tables),
        level_lines=summary.describe_levels(tables),
        departures=summary.describe_departures(tables["tests"]),
        has_erasures=has_erasures,
        rankings=[_rank(level, tables[level]) for level in _UNFLAGGED_SHOWN if has_erasures and len(tables[level])],
        funnel_level=funnel_level,
        funnel=Markup(draw_funnel(tables[funnel_level], limits)) if funnel_level else None,
        exclusions=summary.exclusions_by_reason(tables["exclusions"]),
        form_ids=_ids_in_use(tables["fits"], FORM_IDS),
        norm_ids=_ids_in_use(tables["norms"], NORM_IDS),
        batches=tables["batches"].sort_values("note", key=pd.isna, kind="stable").head(_BATCHES_SHOWN),
        items=tables["items"].head(_MOST_ITEMS_SHOWN),
        ability=settings.scoring.ability,
        false_discovery_rate=settings.screen.false_discovery_rate,
        state_rules=settings.state_rules,
        comparison=_compare(tables),
        tiers=tables["schools"]["state_tier"].value_counts().reindex(list(settings.state_rules.tiers), fill_value=0),
        model_names=_MODEL_NAMES,
        tree_models=tree.MODELS,
        **tree.tree_sections(tables),
    )


def _rank(level: str, table: pd.DataFrame) -> Ranking:
    """Units that were not screened stay in the order of their ids: a ranking by raw EDI would read as a verdict."""
    screened = table.dropna(subset="p_value").sort_values("p_value", kind="stable")
    rows = (
        screened.head(min(table["flagged"].sum() + _UNFLAGGED_SHOWN[level], _MOST_SHOWN))
        if len(screened)
        else table.head(_UNSCREENED_SHOWN)
    )
    return Ranking(level, _ids_in_use(table, _LABELS), rows, len(table), bool(len(screened)))


def _compare(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """For each level, how many units each rule flags."""
    rows = [
        {
            "level": level,
            "units": len(table),
            "screen": table["flagged"].sum() if table["p_value"].notna().any() else None,
            "state": table["state_flagged"].sum(),
            "both": (table["flagged"] & table["state_flagged"]).sum(),
            "edi": (table["edi_p"] <= EDI_ALPHA).sum(),
        }
        for level in summary.LEVELS
        if len(table := tables[level])
    ]
    return pd.DataFrame(rows)


def _ids_in_use(table: pd.DataFrame, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name in table and table[name].notna().any()]
