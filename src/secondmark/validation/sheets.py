"""The columns that the rules about sheets look at. One count a row is far cheaper than a rule for every item."""

import numpy as np
import pandas as pd

from secondmark.errors import counted, listed, quoted
from secondmark.schemas.layouts import BLANK, ERASED_SUFFIX, NOT_GIVEN, UNIT_IDS, UNKNOWN
from secondmark.schemas.rules import UNKNOWN_MARK_RULE
from secondmark.schemas.stages import Codes, Marks
from secondmark.validation.options import Decoded

_MOST_UNKNOWN_MARKS = 20


def describe_sheets(marks: Marks, decoded: Decoded) -> pd.DataFrame:
    """The sheets, with the test as its form spells it, and the counts that the rules need."""
    final, erased = decoded.final, decoded.erased
    test_of_form = marks.items.groupby("form")["test_id"].first()
    sheets = marks.sheets.assign(
        test_id=marks.sheets["form"].map(test_of_form).astype("str").fillna(marks.sheets["test_id"]),
        marks=(((final != BLANK) & (final != NOT_GIVEN)) | (erased >= 0)).sum(axis=1),
        unknown_marks=((final == UNKNOWN) | (erased == UNKNOWN)).sum(axis=1),
        remarked=((erased >= 0) & (erased == final)).sum(axis=1),
    )
    copy, conflicting = _duplicates(sheets, final, erased)
    return sheets.assign(copy=copy, conflicting=conflicting)


def with_shared_ids(analysed: pd.DataFrame) -> pd.DataFrame:
    """Add `shared_id`, and drop the unit ids that no sheet has: they are absent, not missing."""
    absent = [name for name in UNIT_IDS if analysed[name].isna().all()]
    return analysed.drop(columns=absent).assign(shared_id=analysed.duplicated(["student_id", "test_id"]) * 1)


def unknown_mark_problems(marks: Marks, decoded: Decoded, rows: Codes) -> list[str]:
    """One problem for each unknown mark on these sheets, at its first place."""
    problems = []
    for column, raw, read in (("final", marks.final, decoded.final), ("initial", marks.erased, decoded.erased)):
        unknown = np.where(read[rows] == UNKNOWN, raw[rows], BLANK)
        for code in pd.unique(unknown[unknown != BLANK])[:_MOST_UNKNOWN_MARKS]:
            cells = unknown == code
            row, position = np.unravel_index(cells.argmax(), cells.shape)
            form, records = marks.sheets["form"].iloc[rows[row]], marks.records
            record = records[(records["sheet"] == rows[row]) & records["position"].isin([-1, position])].iloc[0]
            item = marks.items.loc[marks.items["form"] == form, "item_id"].iloc[position]
            is_wide = record["position"] < 0
            header = (item + ERASED_SUFFIX * (column == "initial")) if is_wide else column
            fault = UNKNOWN_MARK_RULE.fault.format(
                mark=quoted(marks.labels[code]), options=listed(decoded.options[form])
            )
            cases = counted((cells.any(axis=1) if is_wide else cells).sum(), "such row")
            place = f"{record['source_file']} line {record['source_line']}, column {quoted(header)}"
            problems.append(f"{place}: {fault} ({cases}). {UNKNOWN_MARK_RULE.remedy}")
    return problems


def _duplicates(sheets: pd.DataFrame, final: Codes, erased: Codes) -> tuple[Codes, Codes]:
    """Which sheets repeat an earlier one of the same student, class and test, and which disagree with another."""
    copy, conflicting = np.zeros(len(sheets), np.int64), np.zeros(len(sheets), np.int64)
    identity = ["student_id", *UNIT_IDS, "test_id"]
    usable = sheets[sheets["student_id"].notna() & (sheets["marks"] > 0)]
    repeated = usable[usable["student_id"].duplicated(keep=False)]
    group = repeated.groupby(identity, dropna=False).ngroup().to_numpy()
    rows, form = repeated.index.to_numpy(), sheets["form"].to_numpy()
    first = rows[np.unique(group, return_index=True)[1]][group]
    cells_differ = (final[rows] != NOT_GIVEN) & ((final[rows] != final[first]) | (erased[rows] != erased[first]))
    differs = cells_differ.any(axis=1) | (form[rows] != form[first])
    copy[rows], conflicting[rows] = rows != first, np.isin(group, group[differs])
    return copy, conflicting
