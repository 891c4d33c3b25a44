"""Which rows belong to a student's second sitting of a test, whose answers are no changes to those of the first.

A student's rows fall into visits: by their attempt, or by the breaks between them. A visit that only goes on with the
test, or changes some of its answers, belongs to the same sheet. A visit that starts the test again does not.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secondmark.extracts.item_rows import ItemRows
from secondmark.extracts.row_details import pooled_texts
from secondmark.phrases import counted
from secondmark.schemas.spelling import plain_mark
from secondmark.schemas.stages import Codes

Chosen = NDArray[np.bool_]
# One or two short attempts may be sittings that were given up.
_FEWEST_PARTIAL = 3


def attempt_ranks(rows: ItemRows) -> Codes | None:
    """Each row's attempt, in the order of their numbers, if there are several. An empty cell is attempt 1."""
    if not any("attempt" in extract.fields.columns for extract in rows.extracts):
        return None
    codes, texts = pooled_texts(rows.extracts, "attempt")
    names = [plain_mark(text) for text in (*texts, "1")]
    in_order = sorted(set(names), key=lambda name: (len(name), name))
    rank_of = {name: rank for rank, name in enumerate(in_order)}
    ranks = np.array([rank_of[name] for name in names], np.int32)[codes]
    return ranks if ranks.min() < ranks.max() else None


def of_several_attempts(rows: ItemRows, attempt: Codes) -> Chosen:
    """The rows of the students who have more than one."""
    any_attempt = np.zeros(len(rows.students), attempt.dtype)
    any_attempt[rows.student] = attempt
    return np.isin(rows.student, rows.student[attempt != any_attempt[rows.student]], kind="table")


def later_attempts(rows: ItemRows, attempt: Codes, chosen: Codes, is_answer: Chosen) -> tuple[Codes, list[str]]:
    """Those of the `chosen` rows with which a later attempt answers the test again, and warnings."""
    events = event_table(rows, chosen, is_answer).assign(visit=attempt[chosen])
    events, visits = count_visits(events)
    later = later_rows(events, visits, visits["again"] > 0)
    remedy = 'If attempt means something else, give attempt = { value = "1" } under [layout.columns].'
    return later, sitting_warnings(rows, later, "a student answers items again in a later attempt", remedy)


def counts_answers(rows: ItemRows, attempt: Codes, chosen: Codes, is_answer: Chosen) -> bool:
    """Whether `attempt` numbers the answers to an item, and not the sittings.

    Then no item has two answers in one attempt, and most later attempts only answer a few items again.
    """
    events, visits = count_visits(event_table(rows, chosen, is_answer).assign(visit=attempt[chosen]))
    later = visits[visits["earlier"] > 0]
    is_partial = (later["again"] == later["items"]) & (2 * later["again"] <= later["earlier"])
    is_one_each = not events[events["is_answer"]].duplicated(["cell", "visit"]).any()
    return bool(is_one_each and is_partial.sum() >= _FEWEST_PARTIAL and is_partial.mean() > 0.5)


def sitting_warnings(rows: ItemRows, later: Codes, evidence: str, remedy: str) -> list[str]:
    if not len(later):
        return []
    students = counted(len(np.unique(rows.student[later])), "such student")
    return [
        f"{rows.place(later.min())}: {evidence}, which was taken for a second sitting ({students}). The first answers "
        f"are analysed. The later ones count as no changes, and exclusions lists their rows. {remedy}"
    ]


def event_table(rows: ItemRows, chosen: Codes, is_answer: Chosen) -> pd.DataFrame:
    """The `chosen` rows, indexed by their numbers."""
    columns = {"student": rows.student[chosen], "cell": rows.cells(chosen), "is_answer": is_answer[chosen]}
    return pd.DataFrame(columns, index=chosen)


def count_visits(events: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The events, with whether each `is_again` about an item that an earlier visit answered; and the visits.

    A visit has its answered `items`, those of them that it answered `again`, and those that were answered `earlier`.
    """
    first_visit = events["visit"].where(events["is_answer"]).groupby(events["cell"]).transform("min")
    events = events.assign(
        is_again=events["visit"] > first_visit,
        opens_item=events["is_answer"] & ~events.duplicated(["cell", "visit", "is_answer"]),
    )
    counts = events.assign(items=events["opens_item"], again=events["opens_item"] & events["is_again"])
    visits = counts.groupby(["student", "visit"])[["items", "again"]].sum()
    new_items = visits["items"] - visits["again"]
    return events, visits.assign(earlier=new_items.groupby("student").cumsum() - new_items)


def later_rows(events: pd.DataFrame, visits: pd.DataFrame, starts_again: pd.Series) -> Codes:
    """From the first visit that `starts_again`: all rows of one that mostly has old items, else those of old items."""
    is_later = starts_again.groupby("student").cummax().to_numpy(bool)
    is_mostly_old = (2 * visits["again"] > visits["items"]).to_numpy()
    visit = events.groupby(["student", "visit"]).ngroup().to_numpy()
    return events.index.to_numpy()[is_later[visit] & (is_mostly_old[visit] | events["is_again"].to_numpy())]
