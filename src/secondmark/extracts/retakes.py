"""Second sittings that no attempt names, told from the times and the answers of a log."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from secondmark.extracts.item_rows import ItemRows
from secondmark.extracts.sittings import count_visits, event_table, later_rows
from secondmark.extracts.times import DATED, Times, read_times
from secondmark.schemas.layouts import is_marked
from secondmark.schemas.stages import Codes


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
    return _later_visits(events.assign(visit=(events["time"].diff() >= THRESHOLDS.break_seconds).cumsum()))


def _in_second_passes(rows: ItemRows, acting: Codes, mark: Codes, changes: Codes) -> Codes:
    answers = acting[is_marked(mark[acting])]
    answered = _items_by_student(rows, answers)
    if len(answers) > THRESHOLDS.undated_answers_an_item * answered.sum():
        return acting[:0]
    changes_much = _items_by_student(rows, changes) >= THRESHOLDS.undated_changed_share * answered
    students = np.flatnonzero(changes_much & (answered >= THRESHOLDS.fewest_undated_items))
    events = _timed_events(rows, acting, mark, students)
    return _later_visits(events.assign(visit=_second_pass(events), time=0.0))


def _items_by_student(rows: ItemRows, chosen: Codes) -> Codes:
    has_row = np.zeros((len(rows.students), rows.width), bool)
    has_row.flat[rows.cells(chosen)] = True
    return has_row.sum(axis=1)


def _timed_events(rows: ItemRows, acting: Codes, mark: Codes, students: Codes) -> pd.DataFrame:
    """All that these students did, each student's in order."""
    chosen = acting[np.isin(rows.student[acting], students, kind="table")] if len(students) else acting[:0]
    times = read_times(rows, chosen, strict=False)
    events = event_table(rows, chosen, is_marked(mark)).assign(mark=mark[chosen], time=times.value, clock=times.clock)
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


def _later_visits(events: pd.DataFrame) -> Codes:
    """`events` are in order, with their `visit`, `time` and `mark`."""
    events, visits = count_visits(events)
    is_repeat = events["opens_item"] & events["is_again"] & (events["mark"] == events.groupby("cell")["mark"].shift())
    by_visit = events.assign(is_repeat=is_repeat, pause=events["time"].diff()).groupby(["student", "visit"])
    again, earlier = visits["again"], visits["earlier"]
    is_whole = again >= THRESHOLDS.nearly_all * earlier
    is_blind = by_visit["is_repeat"].sum() >= np.maximum(THRESHOLDS.repeated_share * again, THRESHOLDS.fewest_items)
    is_late = (by_visit["pause"].first() >= THRESHOLDS.long_break_seconds) & (2 * again > earlier)
    return later_rows(events, visits, (again >= THRESHOLDS.fewest_items) & (is_whole | is_blind | is_late))
