"""The overview: one file that loads nothing and names no student."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import pandas as pd
from markupsafe import Markup

from secondmark.reports import summary, tree
from secondmark.reports.funnel import draw_funnel
from secondmark.reports.overview import EDI_ALPHA, ranked_schools, school_directory
from secondmark.reports.rendering import render
from secondmark.reports.school.words import CAUTION, SCHOOL
from secondmark.reports.small_groups import WITHHELD, by_evidence
from secondmark.schemas.layouts import FORM_IDS, NORM_IDS
from secondmark.schemas.settings import Settings

_UNFLAGGED_SHOWN = 5
# A ranking of this many rows takes no further unit that is not flagged.
_FULL_RANKING = 15
_UNSCREENED_SHOWN = 20
_MOST_ITEMS_SHOWN = 2_000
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
    tables: Mapping[str, pd.DataFrame],
    shown: Mapping[str, pd.DataFrame],
    settings: Settings,
    source: Mapping[str, str],
    pages: Mapping[int, str],
) -> str:
    """`shown` is `tables` without small groups. Only numbers of units are taken from `tables`."""
    limits = tables["funnel"]
    has_erasures = bool(tables["tests"]["erasures"].sum())
    funnel_level = limits["level"].iloc[0] if len(limits) else None
    return render(
        "index.html",
        **_unit_sections(shown, settings, source, pages),
        headline=summary.headline(tables),
        level_lines=summary.describe_levels(tables),
        departures=summary.describe_departures(shown["tests"]),
        has_erasures=has_erasures,
        funnel_level=funnel_level,
        funnel=Markup(draw_funnel(shown[funnel_level], limits)) if funnel_level else None,
        checking_classes=tables["classes"]["checking_classes"].sum(min_count=1),
        exclusions=summary.exclusions_by_reason(tables["exclusions"]),
        form_ids=_ids_in_use(tables["fits"], FORM_IDS),
        norm_ids=_ids_in_use(tables["norms"], NORM_IDS),
        batches=shown["batches"].sort_values("note", key=pd.isna, kind="stable").head(_BATCHES_SHOWN),
        items=shown["items"].head(_MOST_ITEMS_SHOWN),
        ability=settings.scoring.ability,
        state_rules=settings.state_rules,
        comparison=_compare(tables),
        tiers=tables["schools"]["state_tier"].value_counts().reindex(list(settings.state_rules.tiers), fill_value=0),
        model_names=_MODEL_NAMES,
        tree_models=tree.MODELS,
        **tree.tree_sections(shown),
    )


def render_district_page(
    headline: str,
    shown: Mapping[str, pd.DataFrame],
    settings: Settings,
    source: Mapping[str, str],
    pages: Mapping[int, str],
) -> str:
    """`shown` has the units of one district, without small groups."""
    return render("district.html", **_unit_sections(shown, settings, source, pages), headline=headline, caution=CAUTION)


def _unit_sections(
    shown: Mapping[str, pd.DataFrame], settings: Settings, source: Mapping[str, str], pages: Mapping[int, str]
) -> dict[str, Any]:
    """What the templates of the flags, the directory and the rankings need."""
    stems = shown["schools"].loc[list(pages), list(SCHOOL)].assign(page=list(pages.values()))
    units = {"classes": shown["classes"].merge(stems, how="left"), "districts": shown["districts"].assign(page=None)}
    has_small_group = any(table["withheld"].any() for table in shown.values() if "withheld" in table)
    return {
        "tables": shown,
        "source": source,
        "ranked": ranked_schools(shown, pages),
        "directory": school_directory(shown, pages),
        "script": _SCRIPT,
        "script_digest": base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode(),
        "rankings": [_rank(level, table) for level, table in units.items() if len(table)],
        "withheld": WITHHELD if has_small_group else None,
        "false_discovery_rate": settings.screen.false_discovery_rate,
    }


def _rank(level: str, table: pd.DataFrame) -> Ranking:
    """Every flagged unit, and the next few.

    Units that were not screened stay in the order of their ids: a ranking by raw EDI would read as a verdict.
    """
    screened = by_evidence(table[table["screened"]])
    flagged = int(table["flagged"].sum())
    if len(screened):
        rows = screened.head(max(flagged, min(flagged + _UNFLAGGED_SHOWN, _FULL_RANKING)))
    else:
        rows = table.head(_UNSCREENED_SHOWN)
    return Ranking(level, _ids_in_use(table, _LABELS), rows, len(table), bool(len(screened)))


def _compare(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """For each level, how many units each rule flags. It is null where the rule could judge none of them."""
    rows = []
    for level in summary.LEVELS:
        table = tables[level]
        if table.empty:
            continue
        by_screen = table["flagged"].mask(table["p_value"].isna())
        by_state = table["state_flagged"]
        flags = {
            "screen": by_screen,
            "state": by_state,
            "both": (by_screen & by_state).mask(by_screen.isna() | by_state.isna()),
            "edi": table["edi_p"].dropna() <= EDI_ALPHA,
        }
        counts = {rule: flagged.sum(min_count=1) for rule, flagged in flags.items()}
        rows.append({"level": level, "units": len(table), **counts})
    return pd.DataFrame(rows)


def _ids_in_use(table: pd.DataFrame, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name in table and table[name].notna().any()]
