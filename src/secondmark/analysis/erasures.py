"""The table with a row for each erasure."""

import numpy as np
import pandas as pd

from secondmark.schemas.layouts import PLACE, SHEET_IDS
from secondmark.schemas.stages import Administration


def erasure_table(administration: Administration, erasures: pd.DataFrame) -> pd.DataFrame:
    """`erasures` is as in Scores. Each has the place of its own row, or else of its sheet."""
    sheets = administration.sheets[[*SHEET_IDS, *PLACE]].iloc[erasures["sheet"]].reset_index(drop=True)
    items = administration.items[["item_id", "key", "position"]].iloc[erasures["item"]].reset_index(drop=True)
    table = sheets.join(items).join(erasures.drop(columns="item"))
    if len(own := administration.erasure_places):
        row = pd.MultiIndex.from_frame(own[["sheet", "position"]]).get_indexer(
            pd.MultiIndex.from_frame(table[["sheet", "position"]])
        )
        for name in PLACE:
            table[name] = np.where(row >= 0, own[name].to_numpy()[row], table[name])
    return table
