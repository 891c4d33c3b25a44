"""Which rows belong to a student's second sitting of a test, whose answers are no changes to those of the first.

A student's rows fall into visits: by their attempt, or by the breaks between them. A visit that only goes on with the
test, or changes some of its answers, belongs to the same sheet. A visit that starts the test again does not.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secondmark.extracts.item_rows import ItemRows
from secondmark.extracts.row_details import pooled_texts
from secondmark.extracts.times import DATED, Times, read_times
from secondmark.phrases import counted
from secondmark.schemas.layouts import is_marked
from secondmark.schemas.spelling import plain_mark
from secondmark.schemas.stages import Codes

Chosen = NDArray[np.bool_]


@dataclass(frozen=True)
class Thresholds:
    """Set by judgement, not from data. Laxer ones would hide tampering, and stricter ones count retakes as changes."""

    break_seconds: float = 3600
    long_break_seconds: float = 7 * 24 * 3600
    fewest_items: int = 3
    nearly_all: float = 0.9
    """Of the items answered before. Someone who corrects a sheet leaves its right answers alone."""
    repeated_share: float = 0.25
    """Of the items answered again. Only someone who faces an empty sheet gives an item the answer that it has."""
    fewest_undated_items: int = 10
    undated_changed_share: float = 0.2
    """Without dates, a second pass that changes less than this is a review."""
    undated_answers_an_item: float = 1.75
    """A log with more than this records most answers twice, so that a second pass means nothing."""


THRESHOLDS = Thresholds()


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
    events = _events(rows, chosen, is_answer).assign(visit=attempt[chosen])
    events, visits = _count_visits(events)
    later = _later_rows(events, visits, visits["again"] > 0)
    remedy = 'If attempt means something else, give attempt = { value = "1" } under [layout.columns].'
    return later, sitting_warnings(rows, later, "a student answers items again in a later attempt", remedy)


def counts_answers(rows: ItemRows, attempt: Codes, chosen: Codes, is_answer: Chosen) -> bool:
    """Whether `attempt` numbers the answers to an item, and not the sittings.

    Then no item has two answers in one attempt, and most later attempts only answer a few items again.
    """
    events, visits = _count_visits(_events(rows, chosen, is_answer).assign(visit=attempt[chosen]))
    later = visits[visits["earlier"] > 0]
    is_partial = (later["again"] == later["items"]) & (2 * later["again"] <= later["earlier"])
    is_one_each = not events[events["is_answer"]].duplicated(["cell", "visit"]).any()
    return bool(is_one_each and is_partial.sum() >= THRESHOLDS.fewest_items and is_partial.mean() > 0.5)


def later_by_time(rows: ItemRows, acting: Codes, mark: Codes, changes: Codes, times: Times) -> Codes:
    """Those of the `acting` rows of a log that start the test again.

    `changes` are the rows of the items whose answer changed, by item and then by their `times`. Only the students who
    have such an item are looked at.
    """
    later = _after_breaks(rows, acting, mark, changes, times)
    if (is_undated := times.clock != DATED).any():
        later = np.union1d(later, _in_second_passes(rows, acting, mark, changes[is_undated]))
    return later


def _after_breaks(rows: ItemRows, acting: Codes, mark: Codes, changes: Codes, times: Times) -> Codes:
    is_step = np.diff(rows.cells(changes), prepend=-1) == 0
    after_break = is_step & (times.clock == DATED) & (np.diff(times.value, prepend=0) >= THRESHOLDS.break_seconds)
    events = _timed_events(rows, acting, mark, rows.student[changes[after_break]])
    events = events[events["clock"] == DATED]
    return _retakes(events.assign(visit=(events["time"].diff() >= THRESHOLDS.break_seconds).cumsum()))


def _in_second_passes(rows: ItemRows, acting: Codes, mark: Codes, changes: Codes) -> Codes:
    answers = acting[is_marked(mark[acting])]
    answered = _items_by_student(rows, answers)
    if len(answers) > THRESHOLDS.undated_answers_an_item * answered.sum():
        return acting[:0]
    changes_much = _items_by_student(rows, changes) >= THRESHOLDS.undated_changed_share * answered
    events = _timed_events(
        rows, acting, mark, np.flatnonzero(changes_much & (answered >= THRESHOLDS.fewest_undated_items))
    )
    return _retakes(events.assign(visit=_second_pass(events), time=0.0))


def _items_by_student(rows: ItemRows, chosen: Codes) -> Codes:
    has_row = np.zeros((len(rows.students), rows.width), bool)
    has_row.flat[rows.cells(chosen)] = True
    return has_row.sum(axis=1)


def sitting_warnings(rows: ItemRows, later: Codes, evidence: str, remedy: str) -> list[str]:
    if not len(later):
        return []
    students = counted(len(np.unique(rows.student[later])), "such student")
    return [
        f"{rows.place(later.min())}: {evidence}, which was taken for a second sitting ({students}). The first answers "
        f"are analysed. The later ones count as no changes, and exclusions lists their rows. {remedy}"
    ]


def _events(rows: ItemRows, chosen: Codes, is_answer: Chosen) -> pd.DataFrame:
    columns = {"student": rows.student[chosen], "cell": rows.cells(chosen), "is_answer": is_answer[chosen]}
    return pd.DataFrame(columns, index=chosen)


def _timed_events(rows: ItemRows, acting: Codes, mark: Codes, students: Codes) -> pd.DataFrame:
    """All that these students did, each student's in order."""
    chosen = acting[np.isin(rows.student[acting], students, kind="table")] if len(students) else acting[:0]
    times = read_times(rows, chosen, strict=False)
    events = _events(rows, chosen, is_marked(mark)).assign(mark=mark[chosen], time=times.value, clock=times.clock)
    return events.iloc[np.lexsort((times.value, times.clock, rows.student[chosen]))]


def _second_pass(events: pd.DataFrame) -> pd.Series:
    """1 after the moment at which nearly all items have an answer behind them and another to come, if there is one."""
    answered = events["cell"].where(events["is_answer"])
    is_first = events["is_answer"] & ~answered.duplicated()
    is_last = events["is_answer"] & ~answered.duplicated(keep="last")
    pending = is_first.cumsum() - is_last.cumsum()
    most_pending = pending.groupby(events["student"]).transform("max")
    items = is_first.groupby(events["student"]).transform("sum")
    is_moment = (pending == most_pending) & (most_pending >= THRESHOLDS.nearly_all * items)
    moments_before = is_moment.groupby(events["student"]).cumsum() - is_moment
    return moments_before.clip(upper=1)


def _retakes(events: pd.DataFrame) -> Codes:
    """`events` are in order, with their `visit`, `time` and `mark`."""
    events, visits = _count_visits(events)
    is_repeat = events["opens_item"] & events["is_again"] & (events["mark"] == events.groupby("cell")["mark"].shift())
    by_visit = events.assign(is_repeat=is_repeat, pause=events["time"].diff()).groupby(["student", "visit"])
    again, earlier = visits["again"], visits["earlier"]
    is_whole = again >= THRESHOLDS.nearly_all * earlier
    is_blind = by_visit["is_repeat"].sum() >= np.maximum(THRESHOLDS.repeated_share * again, THRESHOLDS.fewest_items)
    is_late = (by_visit["pause"].first() >= THRESHOLDS.long_break_seconds) & (2 * again > earlier)
    return _later_rows(events, visits, (again >= THRESHOLDS.fewest_items) & (is_whole | is_blind | is_late))


def _count_visits(events: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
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


def _later_rows(events: pd.DataFrame, visits: pd.DataFrame, starts_again: pd.Series) -> Codes:
    """From the first visit that `starts_again`: all rows of one that mostly has old items, else those of old items."""
    is_later = starts_again.groupby("student").cummax().to_numpy(bool)
    is_mostly_old = (2 * visits["again"] > visits["items"]).to_numpy()
    visit = events.groupby(["student", "visit"]).ngroup().to_numpy()
    return events.index.to_numpy()[is_later[visit] & (is_mostly_old[visit] | events["is_again"].to_numpy())]
