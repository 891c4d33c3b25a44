"""The overview's list of flagged schools, and its table of all schools. The tables are without small groups."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from secondmark.reports.rendering import chance, number
from secondmark.reports.school.words import SCHOOL, outcome, school_title
from secondmark.reports.small_groups import by_evidence

EDI_ALPHA = 0.001


def ranked_schools(tables: Mapping[str, pd.DataFrame], pages: Mapping[int, str]) -> list[dict[str, Any]]:
    """`pages` has the file stem of each school that has one, by its row."""
    flagged = by_evidence(tables["schools"].query("flagged"))
    return [
        school | {"title": school_title(school), "page": pages[row]} for row, school in flagged.to_dict("index").items()
    ]


def school_directory(tables: Mapping[str, pd.DataFrame], pages: Mapping[int, str]) -> dict[str, Any]:
    """For the page's script: each column's heading, texts and values to sort by, and each row's page."""
    schools = by_evidence(tables["schools"])
    columns = []

    def add(heading: str, texts: Any, values: pd.Series | None = None) -> None:
        order = None if values is None else values.astype(float).rank(na_option="bottom").tolist()
        columns.append({"heading": heading, "texts": list(texts), "order": order})

    for level in ("district", "school"):
        if schools[f"{level}_id"].notna().any():
            add(level.capitalize(), (schools[f"{level}_id"] + (" " + schools[f"{level}_name"]).fillna("")).fillna(""))
    add("Sheets", map(number, schools["students"]), schools["students"])
    if len(tables["tests"]) > 1:
        counts = schools["flagged_tests"].astype("str") + " of " + schools["screened_tests"].astype("str")
        screened = schools["screened_tests"] > 0
        add("Tests flagged", counts.where(screened, number(None)), schools["flagged_tests"].where(screened))
    add("Ended right", map(number, schools["screened_right"]), schools["screened_right"])
    add("Usual", map(number, schools["usual_right"]), schools["usual_right"])
    add("p", map(chance, schools["p_value"]), schools["p_value"])
    add("Verdict", map(outcome, schools["flagged"], schools["screened"]))
    for label, earlier in tables["earlier_schools"].groupby("earlier_run", sort=False):
        then = schools[list(SCHOOL)].merge(earlier, how="left")
        add(label, map(outcome, then["flagged"], then["screened"]))
    add("EDI", (number(value, 1) for value in schools["edi"]), schools["edi"])
    add("State tier", schools["state_tier"].fillna(""))
    add("Why the other rules differ", _differences(schools))
    links = [pages.get(row) for row in schools.index]
    return {"columns": columns, "pages": links, "flagged": schools["flagged"].tolist()}


def _differences(schools: pd.DataFrame) -> list[str]:
    flagged, screened = schools["flagged"].to_numpy(bool), schools["p_value"].notna().to_numpy()
    by_count, by_edi = schools["state_flagged"].fillna(False).to_numpy(bool), (schools["edi_p"] <= EDI_ALPHA).to_numpy()
    cases = {
        "The count and the EDI are high, but not beyond honest schools": screened & ~flagged & by_count & by_edi,
        "Many erasures, but not unusually often to right": screened & ~flagged & by_count,
        "The EDI is high, but honest changes help too": screened & ~flagged & by_edi,
        "The evidence is on few sheets, or spread thinly": screened & flagged & ~(by_count & by_edi),
    }
    return np.select(list(cases.values()), list(cases), "").tolist()
