"""Tables that may be published: no student's row, and no small group that can be read or worked out."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secondmark.reports.csv_files import as_csv
from secondmark.reports.school.words import CAUTION, SCHOOL
from secondmark.schemas.stages import Files, StoredTables

_COUNTS = ["students", "erasures", "wrong_to_right", "right_to_wrong", "wrong_to_wrong"]
_VERDICT = ["p_value", "q_value", "flagged"]
_LEVELS = {"districts": SCHOOL[:1], "schools": SCHOOL}


def public_files(stored: StoredTables, fewest: int) -> Files:
    """The state, its districts and their schools, over all tests. Tables by test would give hidden cells away."""
    sheets = stored.select("students", {}, [*SCHOOL, "student_id"]).drop_duplicates()
    tables = {name: stored.select(name, {}) for name in ("tests", "dictionary", *_LEVELS)}
    state = tables["tests"][_COUNTS].sum().to_frame().T
    published = {"state": _masked(state, [], np.array([sheets["student_id"].nunique() < fewest]))}
    parents = pd.DataFrame({"people": [len(sheets)], "hidden": published["state"]["suppressed"].to_numpy()})
    parent_ids: list[str] = []
    for name, ids in _LEVELS.items():
        if len(table := tables[name]):
            people = sheets.groupby(list(ids), dropna=False).size().rename("people").reset_index()
            units = table[list(ids)].merge(people, how="left")
            hidden = _suppress(units, parents, parent_ids, fewest)
            labels = [own for id_ in ids for own in (id_, id_.replace("_id", "_name")) if table[own].notna().any()]
            published[name] = _masked(table[[*labels, *_COUNTS, *_VERDICT]], labels, hidden)
            parents, parent_ids = units.assign(hidden=hidden), list(ids)
    meanings = tables["dictionary"].drop_duplicates("column").set_index("column")["meaning"]
    notes = [
        CAUTION,
        f"A row with suppressed = true has no values. It has fewer than {fewest} students, or it is hidden so that "
        "such a row cannot be worked out by subtraction. Any other empty cell could not be computed.",
        *(f"{column}: {meanings[column]}" for column in (*_COUNTS, *_VERDICT)),
    ]
    files = [(f"{name}.csv", [as_csv(table)]) for name, table in published.items()]
    return [*files, ("README.txt", ["\n\n".join(notes).encode(), b"\n"])]


def _suppress(units: pd.DataFrame, parents: pd.DataFrame, ids: list[str], fewest: int) -> NDArray[np.bool_]:
    """Within each parent, what is not shown (hidden units, and students in no unit) is nobody or at least `fewest`."""
    people, hidden = units["people"].to_numpy(), np.zeros(len(units), bool)
    numbered = parents[ids].assign(parent=np.arange(len(parents)))
    parent = units[ids].merge(numbered, how="left")["parent"].to_numpy() if ids else np.zeros(len(units))
    for number, (total, is_hidden) in enumerate(zip(parents["people"], parents["hidden"], strict=True)):
        own = np.flatnonzero(parent == number)
        unseen = total - people[own].sum()
        for unit in own[np.argsort(people[own], kind="stable")]:
            hidden[unit] = is_hidden or people[unit] < fewest or 0 < unseen < fewest
            unseen += people[unit] * hidden[unit]
    return hidden


def _masked(table: pd.DataFrame, labels: list[str], hidden: NDArray[np.bool_]) -> pd.DataFrame:
    values = table.drop(columns=labels).mask(pd.Series(hidden, table.index), axis=0)
    return table[labels].assign(suppressed=hidden).join(values)
