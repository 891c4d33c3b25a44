"""The sheets' optional fields, summed up for the units that hold them."""

from collections import defaultdict

import pandas as pd

from secondmark.analysis.units import Units
from secondmark.schemas.layouts import LIST_SEPARATOR, LISTED_DETAILS, UNIT_NAMES
from secondmark.stats.arrays import group_sums

_LISTED = ("mode", "administrator", "batch")
_MOST_LISTED = 10


def unit_details(sheets: pd.DataFrame, units: Units) -> pd.DataFrame:
    """A unit's name is the commonest among its sheets. The other fields list their values, the commonest first."""
    details = pd.DataFrame(index=pd.RangeIndex(len(units)))
    names = [name for name in UNIT_NAMES if name.replace("_name", "_id") in units.ids]
    for field in (*names, *_LISTED):
        if sheets[field].notna().any():
            counts = sheets[[field]].assign(unit=units.member).value_counts().reset_index()
            if field in LISTED_DETAILS:
                counts = _singly(counts, field)
            values: dict[int, list[str]] = defaultdict(list)
            ranked = counts.sort_values(["count", field], ascending=[False, True])
            for unit, value in zip(ranked["unit"], ranked[field].tolist(), strict=True):
                values[unit].append(value)
            details[field] = pd.Series(
                {unit: own[0] if field in names else _joined(own) for unit, own in values.items()}
            )
    if sheets["transcribed"].notna().any():
        counts = group_sums(units.member, sheets["transcribed"].to_numpy(bool), len(units))
        details["transcribed_sheets"] = pd.Series(counts)
    return details.reindex(range(len(units)))


def _singly(counts: pd.DataFrame, field: str) -> pd.DataFrame:
    """A sheet that lists several values counts for each."""
    if not counts[field].str.contains(LIST_SEPARATOR, regex=False).any():
        return counts
    single = counts.assign(**{field: counts[field].str.split(LIST_SEPARATOR)}).explode(field)
    return single.groupby(["unit", field])["count"].sum().reset_index()


def _joined(values: list[str]) -> str:
    shown = LIST_SEPARATOR.join(values[:_MOST_LISTED])
    return f"{shown} and {len(values) - _MOST_LISTED} more" if len(values) > _MOST_LISTED else shown
