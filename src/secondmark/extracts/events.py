"""Online logs, with a row for each event. An item's first and last answers count."""

import numpy as np
import pandas as pd

from secondmark.errors import InputError
from secondmark.extracts.cells import Labels
from secondmark.extracts.extract import Extract
from secondmark.extracts.forms import Forms
from secondmark.extracts.item_rows import ItemRows, number_in_order, place_rows
from secondmark.extracts.retakes import THRESHOLDS, later_by_time
from secondmark.extracts.sheets import Sheets, not_given
from secondmark.extracts.sittings import (
    attempt_ranks,
    counts_answers,
    later_attempts,
    of_several_attempts,
    sitting_warnings,
)
from secondmark.extracts.times import DATED, UNTIMED, Times, read_times
from secondmark.phrases import counted, listed, place_of
from secondmark.schemas.layouts import OMITTED, is_marked
from secondmark.schemas.spelling import plain_word
from secondmark.schemas.stages import Codes

_OTHER, _ANSWER, _CLEAR = 0, 1, 2
# Students seldom take an answer back for good. More than this, and the empty answers mean something else.
_MOST_CLEARED_SHARE, _FEWEST_CLEARED = 0.1, 10


def read_events(extracts: list[Extract], forms: Forms, labels: Labels) -> Sheets:
    """An item without an answer was omitted, since a log need not mention it."""
    warnings: list[str] = []
    kind = np.concatenate([_kinds(extract, warnings) for extract in extracts])
    rows = place_rows(extracts, forms, kind != _OTHER)
    mark = np.concatenate(
        [
            labels.encode(extract.fields.columns["answer"], counts)
            for extract, counts in rows.by_extract(rows.counts & (kind == _ANSWER))
        ]
    )
    mark[kind != _ANSWER] = OMITTED

    acting = np.flatnonzero((kind != _OTHER) & (rows.position >= 0))
    rows = rows.with_later_sittings(_later_attempts(rows, acting, mark, warnings))
    changes, times = _order_changes(rows, acting, mark)
    if len(later := _retakes(rows, acting, mark, changes, times, warnings)):
        rows = rows.with_later_sittings(later)
        changes, times = _order_changes(rows, acting, mark)
    warnings += _time_warnings(rows, changes, mark, times)

    final = not_given(len(rows.students), rows.width)
    lengths = np.array([*map(len, forms.items), 0])[rows.students["form"]]
    final[np.arange(rows.width) < lengths[:, None]] = OMITTED
    erased = final.copy()
    final.flat[rows.cells(acting)] = mark[acting]

    cell = rows.cells(changes)
    is_last = np.diff(cell, append=-1) != 0
    answers = np.flatnonzero(is_marked(mark[changes]))
    first = answers[np.diff(cell[answers], prepend=-1) != 0]
    final.flat[cell[is_last]] = mark[changes[is_last]]
    erased.flat[cell[first]] = mark[changes[first]]
    erased[is_marked(erased) & (erased == final)] = OMITTED

    sheets = rows.as_sheets(*number_in_order(rows.student), (final, erased), mark)
    cleared = changes[is_last & (kind[changes] == _ANSWER) & (mark[changes] == OMITTED)]
    if len(cleared) > max(_MOST_CLEARED_SHARE * np.count_nonzero(final >= 0), _FEWEST_CLEARED):
        raise InputError(
            f"{place_of(sheets.records.iloc[cleared.min()])}: an item's last event has no answer, so it reads as "
            f"taken back ({counted(len(cleared), 'such row')}). If these are other events, such as visits, "
            "give the column that tells them apart as event under [layout.columns], or remove them."
        )
    sheets.warnings.extend(warnings)
    return sheets


def _order_changes(rows: ItemRows, acting: Codes, mark: Codes) -> tuple[Codes, Times]:
    """The rows of the items whose answer changed, by item and then by time; and those times."""
    cell = rows.cells(acting)
    any_mark = not_given(len(rows.students), rows.width).ravel()
    any_mark[cell] = mark[acting]
    changed = np.zeros(len(any_mark), bool)
    changed[cell[any_mark[cell] != mark[acting]]] = True
    changes = acting[changed[cell]]
    times = read_times(rows, changes, strict=True)
    order = np.lexsort((times.value, rows.cells(changes)))
    changes, times = changes[order], times.take(order)
    if len(mixed := np.flatnonzero((np.diff(rows.cells(changes)) == 0) & (np.diff(times.clock) != 0))):
        raise InputError(
            f"{rows.place(changes[mixed[0]])} and {rows.place(changes[mixed[0] + 1])}: two answers to one item "
            "cannot be put in order, since only one has a time, or only one a date "
            f"({counted(len(mixed), 'such pair')}). Give all of a student's rows times of one kind."
        )
    return changes, times


def _later_attempts(rows: ItemRows, acting: Codes, mark: Codes, warnings: list[str]) -> Codes:
    if (attempt := attempt_ranks(rows)) is None:
        return acting[:0]
    chosen = acting[of_several_attempts(rows, attempt)[acting]]
    if counts_answers(rows, attempt, chosen, is_marked(mark)):
        warnings.append(
            f"{rows.place(chosen[0])}: attempt seems to number the answers to an item, and not the sittings, so later "
            "attempts count as changes. If they are sittings, run their rows on their own."
        )
        return acting[:0]
    later, found = later_attempts(rows, attempt, chosen, is_marked(mark))
    warnings += found
    return later


def _retakes(rows: ItemRows, acting: Codes, mark: Codes, changes: Codes, times: Times, warnings: list[str]) -> Codes:
    """The rows of second sittings that no attempt names."""
    is_sought = np.concatenate(
        [np.full(len(extract.table.lines), extract.layout.events.find_retakes) for extract in rows.extracts]
    )
    is_sought &= (rows.students["later_sitting"] == 0).to_numpy()[rows.student]
    later = later_by_time(rows, acting[is_sought[acting]], mark, changes, times)
    remedy = (
        "If nobody sat the test twice, find out who entered them, and set find_retakes = false under [layout.events] "
        "to count them as changes."
    )
    warnings += sitting_warnings(rows, later, "a student's log starts the test again", remedy)
    return later


def _time_warnings(rows: ItemRows, changes: Codes, mark: Codes, times: Times) -> list[str]:
    is_change = (np.diff(rows.cells(changes)) == 0) & (np.diff(mark[changes]) != 0)
    pause = np.diff(times.value)
    clock = times.clock[1:]
    doubts = {
        "the row has no time, so the answers to its item were taken in the order of their rows": (
            clock == UNTIMED,
            "If there is such a column, give it as time under [layout.columns].",
        ),
        "two answers to an item have the same time, so the later row counts as later": (
            pause == 0,
            "If the rows were ever sorted, give finer times.",
        ),
        "an answer was changed a week or more after it was given, and that counts as a change": (
            (clock == DATED) & (pause >= THRESHOLDS.long_break_seconds),
            "If it is of a second sitting, number the sittings in a column named attempt.",
        ),
    }
    return [
        f"{rows.place(found.min())}: {doubt} ({counted(len(found), 'such row')}). {remedy}"
        for doubt, (applies, remedy) in doubts.items()
        if len(found := changes[1:][is_change & applies])
    ]


def _kinds(extract: Extract, warnings: list[str]) -> Codes:
    """What each row does to its item's answer."""
    table, declared = extract.fields, extract.layout.events
    answered = table.columns["answer"].recode(bool, bool)
    if not (event := table.columns.get("event")):
        return np.where(answered | table.columns["item_id"].recode(bool, bool), _ANSWER, _OTHER).astype(np.int8)
    names = event.values.to_pylist()
    words, clears = pd.Series(map(plain_word, names), dtype="str"), set(map(plain_word, declared.clear))
    with_answers = set(words[np.bincount(event.codes[answered], minlength=len(names)) > 0]) - clears
    if len(with_answers) > 1 and not declared.answer:
        raise InputError(
            f"{table.header_place}: several kinds of event carry an answer: {listed(sorted(with_answers))}. "
            "List those that choose it as answer under [layout.events], since others may only show or strike it out."
        )
    answers = set(map(plain_word, declared.answer)) or with_answers
    kinds = np.select([words.isin(answers), words.isin(clears)], [_ANSWER, _CLEAR], _OTHER).astype(np.int8)
    if others := sorted({name for name, kind in zip(names, kinds, strict=True) if kind == _OTHER}):
        warnings.append(
            f"These events were taken to change no answer: {listed(others)}. "
            "If one does, list it under [layout.events] in the settings."
        )
    return kinds[event.codes]
