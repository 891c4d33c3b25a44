"""Classes, schools and districts: which sheets belong together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from secondmark.schemas.layouts import NORM_IDS, UNIT_IDS
from secondmark.stats.arrays import Integers

OWN_IDS = {"classes": "class_id", "schools": "school_id", "districts": "district_id"}


@dataclass(frozen=True)
class Units:
    """`ids` has a row for each unit, in order of its ids. `member` is each sheet's unit, or -1."""

    ids: pd.DataFrame
    member: Integers

    def __len__(self) -> int:
        return len(self.ids)


def find_units(sheets: pd.DataFrame, own_id: str | None, also: Sequence[str] = ()) -> Units:
    """Group sheets by `own_id` within its parents, since codes repeat, and by `also`.

    Nothing is joined on an empty id. A parent that no sheet has is simply not part of this administration.
    """
    path = list(UNIT_IDS[: UNIT_IDS.index(own_id) + 1]) if own_id else []
    required = [name for name in path if name == own_id or sheets[name].notna().any()]
    complete = sheets[required].notna().all(axis=1).to_numpy()
    ids = sheets.loc[complete, [*path, *also]]
    member = np.full(len(sheets), -1)
    member[complete] = numbers = ids.groupby(list(ids), dropna=False).ngroup().to_numpy()
    return Units(ids.iloc[np.unique(numbers, return_index=True)[1]].reset_index(drop=True), member)


def screened_units(sheets: pd.DataFrame) -> tuple[Units, dict[str, Units]]:
    """The tests, each apart in each mode; and from students to districts, the units within those."""
    groups = {level: find_units(sheets, own_id, NORM_IDS) for level, own_id in OWN_IDS.items()}
    return find_units(sheets, None, NORM_IDS), {"students": Units(sheets, np.arange(len(sheets)))} | groups


def parent_of(children: Units, parents: Units) -> Integers:
    """The unit of `parents` in which each unit of `children` lies."""
    parent, inside = np.full(len(children), -1), children.member >= 0
    parent[children.member[inside]] = parents.member[inside]
    return parent
