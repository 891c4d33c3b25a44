"""The files that people open: the reports, and each table as CSV."""

from collections.abc import Iterable, Mapping

import pandas as pd

from secondmark.errors import InputError
from secondmark.phrases import listed
from secondmark.reports.csv_files import as_csv, csv_files
from secondmark.reports.page import render_page
from secondmark.reports.reading import page_tables
from secondmark.reports.rendering import render
from secondmark.reports.school.packets import as_pdf
from secondmark.reports.school.view import school_views
from secondmark.reports.school.words import page_stem
from secondmark.reports.study import render_study
from secondmark.reports.workbook import write_workbook
from secondmark.schemas.settings import Settings, StudySettings
from secondmark.schemas.spelling import plain_name
from secondmark.schemas.stages import Files, StoredTables


def run_documents(
    stored: StoredTables,
    settings: Settings,
    source: Mapping[str, str],
    also: Iterable[int] = (),
    earlier: pd.DataFrame | None = None,
) -> Files:
    """Every flagged school gets a page and a packet, and so do the rows `also` of `schools`.

    `earlier` takes the place of the stored `earlier_schools`.
    """
    tables = page_tables(stored) | ({} if earlier is None else {"earlier_schools": earlier})
    schools, tests = tables["schools"], tables["tests"]["test_id"].fillna("")
    if unknown := [test for test in settings.report.cut_scores if plain_name(test) not in set(map(plain_name, tests))]:
        raise InputError(
            f"cut_scores under [report]: there is no test {listed(unknown)}. The tests are {listed(tests)}."
        )
    chosen = sorted({*schools.index[schools["flagged"]], *also})
    pages = {row: page_stem(*schools.loc[row, ["district_id", "school_id"]]) for row in chosen}
    yield "tables/earlier_schools.csv", [as_csv(tables["earlier_schools"])]
    yield from csv_files(stored, without="earlier_schools")
    for view in school_views(stored, tables, chosen, settings, source):
        yield f"report/schools/{view['stem']}.pdf", map(as_pdf, [view])
        yield f"report/schools/{view['stem']}.html", [render("school.html", view=view).encode()]
    yield "report/index.html", [render_page(tables, settings, source, pages).encode()]
    yield "report/workbook.xlsx", [write_workbook(tables, source["digests"])]


def sealed_source(results_digest: str) -> dict[str, str]:
    """How a report in a run folder names its run. It cannot quote the digest of the manifest, which covers it."""
    words = f"RUN is the run folder whose results have the SHA-256 {results_digest}, as secondmark verify prints it."
    return {"run": "RUN", "digests": words}


def study_documents(stored: StoredTables, settings: StudySettings) -> Files:
    yield from csv_files(stored)
    yield "report/index.html", [render_study({name: stored.select(name, {}) for name in stored}, settings).encode()]
