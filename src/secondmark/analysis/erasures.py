"""The table with a row for each erasure."""

import numpy as np
import pandas as pd

from secondmark.schemas.layouts import PLACE, SHEET_IDS
from secondmark.schemas.stages import Administration


def erasure_table(administration: Administration, erasures: pd.DataFrame, rows: slice) -> pd.DataFrame:
    """For these rows of the sheets. `erasures` is as in Scores. Each has the place of its own row, or of its sheet."""
    erasures = erasures[slice(*erasures["sheet"].searchsorted([rows.start, rows.stop]))].reset_index(drop=True)
    sheets = administration.sheets[rows][[*SHEET_IDS, *PLACE]].iloc[erasures["sheet"] - rows.start]
    items = administration.items[["item_id", "key", "position"]].iloc[erasures["item"]]
    table = sheets.set_axis(erasures.index).join(items.set_axis(erasures.index)).join(erasures.drop(columns="item"))
    places = administration.erasure_places
    if len(own := places[places["sheet"].between(rows.start, rows.stop, "left")]):
        row = pd.MultiIndex.from_frame(own[["sheet", "position"]]).get_indexer(
            pd.MultiIndex.from_frame(table[["sheet", "position"]])
        )
        for name in PLACE:
            table[name] = np.where(row >= 0, own[name].to_numpy()[row], table[name])
    return table
