"""The columns that the rules about sheets look at. One count a row is far cheaper than a rule for every item."""

import numpy as np
import pandas as pd

from secondmark.schemas.layouts import MULTIPLE, NESTED, NOT_GIVEN, UNIT_IDS, UNKNOWN
from secondmark.schemas.spelling import undecorated
from secondmark.schemas.stages import Codes, Marks
from secondmark.validation.options import Decoded

_FEWEST_COMPLETE = 10
# What databases, spreadsheets and people write for a missing value, in lower case.
_NO_VALUE = (
    *("null", "(null)", "none", "nil", "nan", "n/a", "<na>", "\\n", "unknown", "unk", "missing", "blank", "(blank)"),
    *("#n/a", "#ref!", "#value!", "#name?", "#null!", "-", "--", ".", "?", "*", NESTED),
)
_NO_NUMBER = r"0+(\.0+)?|9{3,}|-(1|9+)"


def describe_sheets(marks: Marks, decoded: Decoded, unwanted: Codes) -> pd.DataFrame:
    """The sheets, with the test as its form spells it, and the counts that the rules need."""
    final, erased, forms = decoded.final, decoded.erased, marks.items.groupby("form")
    is_erased, unchanged, is_unknown = erased >= 0, erased == final, final == UNKNOWN
    sheets = marks.sheets.assign(
        test_id=marks.sheets["form"].map(forms["test_id"].first()).astype("str").fillna(marks.sheets["test_id"]),
        marks=((final >= 0) | is_unknown | is_erased).any(axis=1) * 1,
        unknown_marks=(is_unknown | (erased == UNKNOWN)).any(axis=1) * (1 - unwanted),
        unwanted=unwanted,
        remarked=(is_erased & unchanged).any(axis=1) * 1,
        items=np.count_nonzero(final != NOT_GIVEN, axis=1).clip(min=1),
        erasures=np.count_nonzero(is_erased & ~unchanged, axis=1),
        multiple=np.count_nonzero(final == MULTIPLE, axis=1),
    )
    copy, conflicting = _duplicates(sheets, final, erased)
    incomplete = sheets["items"] < sheets["form"].map(forms["counted"].sum())
    return sheets.assign(copy=copy, conflicting=conflicting, ends_file=_ends_file(marks.records, incomplete))


def describe_analysed(analysed: pd.DataFrame) -> pd.DataFrame:
    """Add what the rules compare between sheets, and drop the fields that no sheet has: absent is not missing."""
    absent = [name for name in (*UNIT_IDS, "mode") if analysed[name].isna().all()]
    numbered = analysed.dropna(subset="serial")
    shared_serial = numbered.duplicated(["serial", "test_id"]) & ~numbered.duplicated(["serial", "student_id"])
    return analysed.drop(columns=absent).assign(
        shared_id=analysed.duplicated(["student_id", "test_id"]) * 1,
        shared_serial=shared_serial.reindex(analysed.index, fill_value=False) * 1,
        **_respelt(analysed),
        **_placeholders(analysed),
    )


def _ends_file(records: pd.DataFrame, incomplete: pd.Series) -> Codes:
    """Which sheet, if any, is the only one to lack rows and has the last row of a file."""
    if incomplete.sum() != 1 or len(incomplete) < _FEWEST_COMPLETE:
        return np.zeros(len(incomplete), np.int64)
    last = records.drop_duplicates("source_file", keep="last").query("position >= 0")
    return (incomplete & incomplete.index.isin(last["sheet"])).to_numpy(np.int64)


def _respelt(sheets: pd.DataFrame) -> dict[str, pd.Series]:
    """By level, the first sheet of each unit whose id looks like an earlier one's, as after a spreadsheet saved it."""
    found, units = {}, sheets[list(UNIT_IDS)].drop_duplicates()
    for level, name in enumerate(UNIT_IDS):
        distinct = units[list(UNIT_IDS[: level + 1])].drop_duplicates()
        alike = distinct.assign(
            **{name: distinct[name].map(undecorated, na_action="ignore").astype("str").str.lower().str.lstrip("0")}
        ).duplicated()
        found[f"respelt_{name}"] = alike.reindex(sheets.index, fill_value=False) * 1
    return found


def _placeholders(sheets: pd.DataFrame) -> dict[str, pd.Series]:
    """By id, the sheets on which it looks like a code for a missing one."""
    students = sheets["student_id"]
    found = {"placeholder_student_id": students.str.lower().isin(_NO_VALUE) * 1}
    counts_from_zero = students.str.strip("0").eq("").any()
    for name in UNIT_IDS:
        ids = sheets[name].dropna().drop_duplicates()
        words = ids[ids.str.lower().isin([*_NO_VALUE, "na"])]
        numbers = ids[ids.str.fullmatch(_NO_NUMBER)]
        codes = [number for number in numbers if not _is_in_sequence(number, ids, name, counts_from_zero)]
        found[f"placeholder_{name}"] = sheets[name].isin([*codes, *words]) * 1
    return found


def _is_in_sequence(number: str, ids: pd.Series, name: str, counts_from_zero: bool) -> bool:
    """999 after 998 is. So is class 0 or 00 before 1 or 01, and any first zero if the students count from zero too."""
    if number.endswith("9"):
        return bool(ids.eq(number[:-1] + "8").any())
    is_before_one = number.endswith("0") and bool(ids.eq(number[:-1] + "1").any())
    if counts_from_zero:
        return is_before_one or len(ids) == 1
    return is_before_one and name == "class_id" and len(number) <= 2


def _duplicates(sheets: pd.DataFrame, final: Codes, erased: Codes) -> tuple[Codes, Codes]:
    """Which sheets repeat an earlier one of the same student, class and test, and which disagree with another."""
    copy, conflicting = np.zeros(len(sheets), np.int64), np.zeros(len(sheets), np.int64)
    identity = ["student_id", *UNIT_IDS, "test_id"]
    is_skipped = (sheets["marks"] == 0) | (sheets["unwanted"] > 0) | (sheets["later_sitting"] > 0)
    usable = sheets[sheets["student_id"].notna() & ~is_skipped]
    repeated = usable[usable["student_id"].duplicated(keep=False)]
    group = repeated.groupby(identity, dropna=False).ngroup().to_numpy()
    rows, form = repeated.index.to_numpy(), sheets["form"].to_numpy()
    first = rows[np.unique(group, return_index=True)[1]][group]
    cells_differ = (final[rows] != NOT_GIVEN) & ((final[rows] != final[first]) | (erased[rows] != erased[first]))
    differs = cells_differ.any(axis=1) | (form[rows] != form[first])
    copy[rows], conflicting[rows] = rows != first, np.isin(group, group[differs])
    return copy, conflicting
