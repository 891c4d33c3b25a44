"""Ids that a spreadsheet or a data frame has rewritten as numbers."""

import pandas as pd

from secondmark.phrases import counted, place_of, quoted
from secondmark.schemas.layouts import UNIT_IDS
from secondmark.schemas.spelling import undecorated

_SCIENTIFIC = r"[0-9]([.,][0-9]+)?[Ee]\+[0-9]+"
# R writes 100000 as 1e+05, and loses nothing by it.
_ROUND_NUMBER = r"[0-9](\.[0-9]{1,2})?e\+0[0-9]"


def rounded_id_problems(sheets: pd.DataFrame) -> list[str]:
    problems = []
    for name in ("student_id", *UNIT_IDS):
        ids = sheets.loc[sheets[name].str.contains("+", regex=False, na=False), name]
        rounded = ids[ids.str.fullmatch(_SCIENTIFIC) & ~ids.str.fullmatch(_ROUND_NUMBER)]
        if len(rounded):
            problems.append(
                f"{place_of(sheets.loc[rounded.index[0]])}: the {name} is {quoted(rounded.iloc[0])}, a number in "
                f"scientific notation ({counted(len(rounded), 'such sheet')}). It has lost digits, so different ids "
                "may have become one. Export the file again with ids as text, and do not save it from a spreadsheet."
            )
    return problems


def join_respelt_units(sheets: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Where one id is written in several ways, as 101 and 101.0, all become the plain one. Also returns warnings."""
    warnings = []
    for name in UNIT_IDS:
        written = sheets[name].dropna().drop_duplicates()
        plain = written.map(undecorated)
        is_respelt = plain.duplicated(keep=False) & (plain != written)
        if not is_respelt.any():
            continue
        first = is_respelt.idxmax()
        ids = sheets[name].map(dict(zip(written[is_respelt], plain[is_respelt], strict=True)))
        warnings.append(
            f"{place_of(sheets.loc[first])}: the {name} {quoted(written[first])} was read as {quoted(plain[first])}, "
            f"since other sheets write that id in another way ({counted(ids.count(), 'such sheet')}). "
            "If they are different units, give them different ids."
        )
        sheets = sheets.assign(**{name: ids.fillna(sheets[name]).astype("str")})
    return sheets, warnings
