"""The files that people open: the report, and each table as CSV."""

from collections.abc import Mapping

import pandas as pd

from secondmark.reports.csv_files import as_csv
from secondmark.reports.page import render_page
from secondmark.reports.study import render_study
from secondmark.schemas.settings import Settings, StudySettings
from secondmark.schemas.stages import Documents


def write_documents(tables: Mapping[str, pd.DataFrame], settings: Settings) -> Documents:
    return _documents(tables, render_page(tables, settings))


def write_study_documents(tables: Mapping[str, pd.DataFrame], settings: StudySettings) -> Documents:
    return _documents(tables, render_study(tables, settings))


def _documents(tables: Mapping[str, pd.DataFrame], page: str) -> Documents:
    files = {f"tables/{name}.csv": as_csv(table) for name, table in tables.items()}
    return Documents(files | {"report/index.html": page.encode()})
