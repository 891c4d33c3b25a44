"""Which sheets are left out, and the count that has every record analysed or listed."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secondmark.phrases import listed
from secondmark.schemas.layouts import FORM_IDS, PLACE, SHEET_IDS
from secondmark.schemas.stages import Codes, Marks
from secondmark.validation.suites import Breach

# In a small file a few faulty sheets are a large share, but no sign that the file as a whole is wrong.
_TOLERATED_SHEETS = 10


def exclude(sheets: pd.DataFrame, breaches: list[Breach]) -> tuple[pd.DataFrame, list[Breach]]:
    """Each sheet's `reason` and `remedy`, null if it stays; and the breaches, with each sheet under its first."""
    reasons, exclusions = pd.DataFrame(index=sheets.index, columns=["reason", "remedy"], dtype="str"), []
    for breach in breaches:
        if len(rows := breach.rows[reasons["reason"].iloc[breach.rows].isna()]):
            reasons.iloc[rows] = [breach.rule.fault, breach.rule.remedy]
            exclusions.append(Breach(breach.rule, rows))
    return reasons, exclusions


def too_many_excluded(marks: Marks, sheets: pd.DataFrame, exclusions: list[Breach], share: float) -> list[str]:
    faults = [breach for breach in exclusions if breach.rule.outcome == "exclude"]
    faulty = sum(len(breach.rows) for breach in faults)
    if sum(len(breach.rows) for breach in exclusions) == len(sheets) and not marks.problems:
        faults, verdict = exclusions, "No sheet is left to analyse."
    elif faulty > max(share * len(sheets), _TOLERATED_SHEETS) and not marks.problems:
        verdict = (
            f"{faulty:,} of {len(sheets):,} sheets are faulty, more than {100 * share:g}%. Correct them, or raise "
            "max_excluded_share under [validation] in the settings to go on without them."
        )
    else:
        return []
    problems = [breach.describe(sheets, "sheet") for breach in faults]
    if len(unkeyed := sheets[(sheets["form"] < 0) & (sheets["malformed"] == 0)]):
        problems.append(
            f"Tests and forms that the key lacks: {_form_names(unkeyed)}. It has: {_form_names(marks.key)}."
        )
    return [*problems, verdict]


def account(records: pd.DataFrame, sheets: pd.DataFrame, reasons: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each file's count of records analysed and excluded, and a row for each excluded record."""
    is_excluded = pd.Series(reasons["reason"].notna().to_numpy()[records["sheet"]])
    files = is_excluded.groupby(records["source_file"]).agg(records="size", excluded="sum").reset_index()
    ids = sheets[[*SHEET_IDS, "serial", "batch"]].join(reasons)
    excluded = records[is_excluded].join(ids, on="sheet").sort_values(list(PLACE))
    return files.assign(analysed=files["records"] - files["excluded"]), excluded.reset_index(drop=True)


def place_erasures(marks: Marks, kept: NDArray[np.bool_], erased: Codes) -> pd.DataFrame:
    """As `erasure_places` in Administration. Of an item's events, it is the last row that has the final answer."""
    records, is_erased = marks.records, np.zeros((len(kept), marks.final.shape[1] + 1), bool)
    is_erased[kept, : erased.shape[1]] = erased >= 0
    own = records[is_erased[records["sheet"], records["position"]]]
    own = own.iloc[np.argsort(own["mark"].to_numpy() == marks.final[own["sheet"], own["position"]], kind="stable")]
    own = own.drop_duplicates(["sheet", "position"], keep="last").astype({"source_file": "str"})
    return own[["position", *PLACE]].assign(sheet=kept.cumsum()[own["sheet"]] - 1)


def _form_names(frame: pd.DataFrame) -> str:
    pairs = frame[list(FORM_IDS)].drop_duplicates().itertuples(index=False)
    return listed(" / ".join(name for name in pair if pd.notna(name)) for pair in pairs)
