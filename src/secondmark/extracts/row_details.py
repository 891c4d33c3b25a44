"""A sheet's details, such as its administrator, where the sheet has many rows and they may disagree."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from secondmark.extracts.extract import Extract
from secondmark.phrases import counted, place_of, quoted
from secondmark.schemas.layouts import LIST_SEPARATOR, LISTED_DETAILS, SHEET_DETAILS
from secondmark.schemas.spelling import is_set
from secondmark.schemas.stages import Codes

_PLAIN: dict[str, Callable[[str], str]] = {"mode": str.lower, "transcribed": lambda flag: "Y" if is_set(flag) else "N"}


def pooled_texts(extracts: list[Extract], field: str) -> tuple[Codes, pd.Index]:
    """For the rows of all the extracts: an index into the field's sorted texts, or -1 where there is none."""
    columns = [extract.fields.columns.get(field) for extract in extracts]
    values = [pd.Series(column.values if column else [""], dtype="str").replace("", None) for column in columns]
    texts = pd.concat(values, ignore_index=True)
    if field in _PLAIN:
        texts = texts.map(_PLAIN[field], na_action="ignore")
    numbers, distinct = pd.factorize(texts, sort=True)
    by_extract = np.split(numbers.astype(np.int32), np.cumsum([len(part) for part in values])[:-1])
    codes = [
        part[column.codes] if column else part.repeat(len(extract.table.lines))
        for extract, column, part in zip(extracts, columns, by_extract, strict=True)
    ]
    return np.concatenate(codes), pd.Index(distinct, dtype="str")


def sheet_details(
    extracts: list[Extract], records: pd.DataFrame, first: Codes
) -> tuple[dict[str, pd.Series], list[str]]:
    """The details that the extracts have, and warnings. `first` is each sheet's first row of the `records`.

    A sheet lists all its values of the LISTED_DETAILS, and is transcribed if any row says so. Of the other details it
    takes the first.
    """
    details, warnings, sheet = {}, [], records["sheet"].to_numpy()
    for field in SHEET_DETAILS:
        if not any(field in extract.fields.columns for extract in extracts):
            continue
        codes, texts = pooled_texts(extracts, field)
        rows = np.union1d(first, np.flatnonzero(codes != codes[first][sheet]))
        found = pd.DataFrame({"sheet": sheet[rows], "code": codes[rows]}, rows).query("code >= 0").drop_duplicates()
        is_second = found["sheet"].duplicated()
        if field == "transcribed":
            kept = found.sort_values("code").drop_duplicates("sheet", keep="last")
        else:
            kept = found if field in LISTED_DETAILS else found[~is_second]
        details[field] = _joined(kept, texts, len(first))
        if is_second.any() and field != "transcribed":
            warnings.append(_disagreement(field, found, texts, records))
    return details, warnings


def _joined(found: pd.DataFrame, texts: pd.Index, sheets: int) -> pd.Series:
    found = found.sort_values(["sheet", "code"])
    offsets = found["sheet"].searchsorted(np.arange(sheets + 1))
    values = pa.array(texts, pa.large_string()).take(found["code"].to_numpy())
    joined = pc.binary_join(
        pa.LargeListArray.from_arrays(offsets, values), pa.scalar(LIST_SEPARATOR, pa.large_string())
    )
    return pd.Series(joined, dtype="str").replace("", None)


def _disagreement(field: str, found: pd.DataFrame, texts: pd.Index, records: pd.DataFrame) -> str:
    seconds = found[found["sheet"].duplicated()]
    earlier, later = texts[found.loc[found["sheet"] == seconds["sheet"].iloc[0], "code"][:2]]
    outcome = "Each sheet lists all of its values." if field in LISTED_DETAILS else "Each sheet takes its first."
    return (
        f"{place_of(records.iloc[seconds.index[0]])}: the {field} is {quoted(later)}, but {quoted(earlier)} in another "
        f"row of the same sheet ({counted(seconds['sheet'].nunique(), 'such sheet')}). {outcome} "
        "If one is wrong, correct the file."
    )
