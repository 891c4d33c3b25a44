"""The files that people open: the reports, and each table as CSV."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from os import cpu_count

import pandas as pd

from secondmark.errors import InputError, listed
from secondmark.reports.csv_files import as_csv
from secondmark.reports.page import render_page
from secondmark.reports.rendering import render
from secondmark.reports.school.packets import as_pdf
from secondmark.reports.school.view import school_views
from secondmark.reports.school.words import page_stem
from secondmark.reports.study import render_study
from secondmark.reports.workbook import write_workbook
from secondmark.schemas.layouts import plain_name
from secondmark.schemas.settings import Settings, StudySettings
from secondmark.schemas.stages import Documents


def write_documents(
    tables: Mapping[str, pd.DataFrame],
    settings: Settings,
    source: Mapping[str, str],
    also: Iterable[int] = (),
) -> Documents:
    """Every flagged school gets a page and a packet, and so do the rows `also` of `schools`."""
    schools, tests = tables["schools"], tables["tests"]["test_id"].fillna("")
    if unknown := [test for test in settings.report.cut_scores if plain_name(test) not in set(map(plain_name, tests))]:
        raise InputError(
            f"cut_scores under [report]: there is no test {listed(unknown)}. The tests are {listed(tests)}."
        )
    chosen = sorted({*schools.index[schools["flagged"]], *also})
    pages = {row: page_stem(*schools.loc[row, ["district_id", "school_id"]]) for row in chosen}
    # Arrow and Typst release the GIL, so they work while the pages are put together.
    with ThreadPoolExecutor(cpu_count()) as beside:
        coming: dict[str, Future[bytes]] = {
            f"tables/{name}.csv": beside.submit(as_csv, own) for name, own in tables.items()
        }
        files = {}
        for view in school_views(tables, chosen, settings, source):
            coming[f"report/schools/{view['stem']}.pdf"] = beside.submit(as_pdf, view)
            files[f"report/schools/{view['stem']}.html"] = render("school.html", view=view).encode()
        files["report/index.html"] = render_page(tables, settings, source, pages).encode()
        files["report/workbook.xlsx"] = write_workbook(tables, source["digests"])
        return Documents(files | {name: future.result() for name, future in coming.items()})


def sealed_source(results_digest: str) -> dict[str, str]:
    """How a report in a run folder names its run. It cannot quote the digest of the manifest, which covers it."""
    words = f"RUN is the run folder whose results have the SHA-256 {results_digest}, as secondmark verify prints it."
    return {"run": "RUN", "digests": words}


def write_study_documents(tables: Mapping[str, pd.DataFrame], settings: StudySettings) -> Documents:
    files = {f"tables/{name}.csv": as_csv(table) for name, table in tables.items()}
    return Documents(files | {"report/index.html": render_study(tables, settings).encode()})
