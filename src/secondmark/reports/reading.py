"""How much of a run's tables the reports read. Those of sheets and erasures are too long to be held whole."""

import pandas as pd

from secondmark.schemas.layouts import FORM_IDS
from secondmark.schemas.stages import StoredTables

_SUMMARISED = ["p_value", "flagged", "state_flagged"]
_ON_THE_PAGE = [
    *(*_SUMMARISED, *FORM_IDS, "edi_p", "screened_erasures", "screened_right", "norm_expected"),
    *("shifted_sheets", "redone_sheets", "slip_erasures", "heavy_erasers"),
    *("three_traits_p", "one_trait_p", "two_stage_p", "three_traits_benefit", "one_trait_benefit"),
]


def summary_tables(stored: StoredTables) -> dict[str, pd.DataFrame]:
    """For a run in sentences, and for its digest."""
    tables = {name: stored.select(name, {}) for name in ("tests", "fits", "norms", "files", "exclusions", "warnings")}
    return tables | {
        level: stored.select(level, {}, _SUMMARISED) for level in ("students", "classes", "schools", "districts")
    }


def page_tables(stored: StoredTables) -> dict[str, pd.DataFrame]:
    """For the overview and the workbook."""
    names = (name for name in stored if name != "erasures")
    return {name: stored.select(name, {}, _ON_THE_PAGE if name == "students" else None) for name in names}
