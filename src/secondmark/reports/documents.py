"""The files that people open: the report, and each table as CSV."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from secondmark.reports.page import render_page
from secondmark.reports.study import render_study
from secondmark.schemas.layouts import FORMULA_START
from secondmark.schemas.settings import Settings, StudySettings
from secondmark.schemas.stages import Documents


def write_documents(tables: Mapping[str, pd.DataFrame], settings: Settings) -> Documents:
    return _documents(tables, render_page(tables, settings))


def write_study_documents(tables: Mapping[str, pd.DataFrame], settings: StudySettings) -> Documents:
    return _documents(tables, render_study(tables, settings))


def _documents(tables: Mapping[str, pd.DataFrame], page: str) -> Documents:
    files = {f"tables/{name}.csv": _as_csv(table) for name, table in tables.items()}
    return Documents(files | {"report/index.html": page.encode()})


def _as_csv(table: pd.DataFrame) -> bytes:
    """UTF-8, with an apostrophe before any text that a spreadsheet would run as a formula."""
    guarded = {
        name: table[name].str.replace(f"^({FORMULA_START})", r"'\1", regex=True) for name in table.select_dtypes("str")
    }
    buffer = pa.BufferOutputStream()
    pyarrow.csv.write_csv(
        pa.Table.from_pandas(table.assign(**guarded), preserve_index=False),
        buffer,
        pyarrow.csv.WriteOptions(quoting_header="none"),
    )
    return buffer.getvalue().to_pybytes()
