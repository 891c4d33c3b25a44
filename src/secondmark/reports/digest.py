"""A run in three small tables that hold no student's record, for the Prefect UI."""

from collections.abc import Mapping

import pandas as pd

from secondmark.phrases import counted, without_records
from secondmark.reports.summary import LEVELS, exclusions_by_reason
from secondmark.schemas.layouts import FORM_IDS, OWN_NAMES

_MOST_ROWS = 200


def digest_tables(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    files = tables["files"]
    findings = [
        ("read", f"{counted(files['records'].sum(), 'row')} in {counted(len(files), 'file')}"),
        ("analysed", f"{counted(files['analysed'].sum(), 'row')}"),
        *(
            ("left out", f"{counted(left.rows, 'row')}: {left.reason}")
            for left in exclusions_by_reason(tables["exclusions"]).itertuples()
        ),
        *(("warning", without_records(message, OWN_NAMES)) for message in tables["warnings"]["message"]),
    ]
    flags = [
        (level, len(table), table["p_value"].notna().sum(), table["flagged"].sum(), table["state_flagged"].sum())
        for level in LEVELS
        if len(table := tables[level])
    ]
    fits = tables["fits"][[*FORM_IDS, "model", "students", "items", "log_likelihood", "converged"]]
    return {
        "validation": pd.DataFrame(findings[:_MOST_ROWS], columns=["finding", "detail"]),
        "fit": fits.dropna(axis=1, how="all").round(1).head(_MOST_ROWS),
        "flags": pd.DataFrame(flags, columns=["level", "units", "screened", "flagged for review", "states' rule"]),
    }
