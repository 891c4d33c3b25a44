"""The files that people open: the reports, and each table as CSV."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from secondmark.errors import InputError
from secondmark.reports.csv_files import as_csv, csv_files
from secondmark.reports.district import district_csv_files, district_tables
from secondmark.reports.page import render_district_page, render_page
from secondmark.reports.reading import page_tables
from secondmark.reports.rendering import render
from secondmark.reports.school.packets import as_pdf
from secondmark.reports.school.view import school_views
from secondmark.reports.school.words import SCHOOL, page_stem
from secondmark.reports.small_groups import without_small_groups
from secondmark.reports.study import render_study
from secondmark.reports.summary import district_headline, headline
from secondmark.reports.workbook import write_workbook
from secondmark.schemas.cut_scores import cut_score_problems
from secondmark.schemas.layouts import FORM_IDS
from secondmark.schemas.settings import Settings, StudySettings
from secondmark.schemas.stages import Files, StoredTables


def run_documents(
    stored: StoredTables,
    settings: Settings,
    source: Mapping[str, str],
    also: Iterable[int] = (),
    earlier: pd.DataFrame | None = None,
) -> Files:
    """Every school that is flagged or has a flagged class gets a page and a packet, as do those in `also`.

    `also` has rows of `schools`. `earlier` takes the place of the stored `earlier_schools`.
    """
    tables = _checked_tables(stored, settings, earlier)
    pages = _page_stems(tables, also)
    yield "tables/earlier_schools.csv", [as_csv(tables["earlier_schools"])]
    yield from csv_files(stored, without="earlier_schools")
    yield from _school_documents(stored, tables, list(pages), settings, source)
    shown = without_small_groups(stored, tables)
    yield "report/index.html", [render_page(tables, shown, settings, source, pages).encode()]
    yield "report/workbook.xlsx", [write_workbook(shown, headline(tables), source["digests"])]


def district_documents(
    stored: StoredTables,
    settings: Settings,
    source: Mapping[str, str],
    district: str,
    also: Iterable[int] = (),
    earlier: pd.DataFrame | None = None,
) -> Files:
    """As `run_documents`, with nothing of any other district and no answer key."""
    tables = district_tables(stored, _checked_tables(stored, settings, earlier), district)
    pages = _page_stems(tables, also)
    yield from district_csv_files(stored, tables, district)
    yield from _school_documents(stored, tables, list(pages), settings, source)
    shown = without_small_groups(stored, tables)
    title = district_headline(district, tables)
    yield "report/index.html", [render_district_page(title, shown, settings, source, pages).encode()]
    yield "report/workbook.xlsx", [write_workbook(shown, title, source["digests"])]


def _checked_tables(stored: StoredTables, settings: Settings, earlier: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
    if problems := cut_score_problems(settings.report, stored.select("items", {}, list(FORM_IDS))):
        raise InputError(*problems)
    return page_tables(stored) | ({} if earlier is None else {"earlier_schools": earlier})


def _page_stems(tables: Mapping[str, pd.DataFrame], also: Iterable[int]) -> dict[int, str]:
    """The file stem of each school that gets a page, by its row in `schools`."""
    schools = tables["schools"]
    ids = schools[list(SCHOOL)]
    with_flagged_class = ids.reset_index(names="row").merge(tables["classes"].query("flagged")[list(SCHOOL)])
    chosen = {*schools.index[schools["flagged"]], *with_flagged_class["row"], *also}
    return {row: page_stem(*ids.loc[row]) for row in sorted(chosen)}


def _school_documents(
    stored: StoredTables,
    tables: Mapping[str, pd.DataFrame],
    rows: Sequence[int],
    settings: Settings,
    source: Mapping[str, str],
) -> Files:
    for view in school_views(stored, tables, rows, settings, source):
        yield f"report/schools/{view['stem']}.pdf", map(as_pdf, [view])
        yield f"report/schools/{view['stem']}.html", [render("school.html", view=view).encode()]


def sealed_source(results_digest: str) -> dict[str, str]:
    """How a report in a run folder names its run. It cannot quote the digest of the manifest, which covers it."""
    words = f"RUN is the run folder whose results have the SHA-256 {results_digest}, as secondmark verify prints it."
    return {"run": "RUN", "digests": words}


def study_documents(stored: StoredTables, settings: StudySettings) -> Files:
    yield from csv_files(stored)
    yield "report/index.html", [render_study({name: stored.select(name, {}) for name in stored}, settings).encode()]
