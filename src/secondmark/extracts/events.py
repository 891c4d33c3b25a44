"""Online logs, with a row for each event. An item's first and last answers count."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secondmark.errors import InputError
from secondmark.extracts.cells import Labels
from secondmark.extracts.extract import Extract
from secondmark.extracts.forms import Forms
from secondmark.extracts.item_rows import ItemRows, number_in_order, place_rows
from secondmark.extracts.sheets import Sheets, not_given
from secondmark.phrases import counted, listed, place_of, quoted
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
    cell = rows.student[acting] * rows.width + rows.position[acting]
    final = not_given(len(rows.students), rows.width)
    lengths = np.array([*map(len, forms.items), 0])[rows.students["form"]]
    final[np.arange(rows.width) < lengths[:, None]] = OMITTED
    erased = final.copy()
    final.flat[cell] = mark[acting]

    changed = np.zeros(final.size, bool)
    changed[cell[final.ravel()[cell] != mark[acting]]] = True
    acting, cell = acting[changed[cell]], cell[changed[cell]]
    time = _times(rows, acting, warnings)
    order = np.lexsort((time, cell))
    acting, cell, time = acting[order], cell[order], time[order]
    is_last, answers = np.diff(cell, append=-1) != 0, np.flatnonzero(is_marked(mark[acting]))
    first = answers[np.diff(cell[answers], prepend=-1) != 0]
    final.flat[cell[is_last]], erased.flat[cell[first]] = mark[acting[is_last]], mark[acting[first]]
    erased[is_marked(erased) & (erased == final)] = OMITTED

    sheets = rows.as_sheets(*number_in_order(rows.student), (final, erased), mark)
    cleared = acting[is_last & (kind[acting] == _ANSWER) & (mark[acting] == OMITTED)]
    if len(cleared) > max(_MOST_CLEARED_SHARE * np.count_nonzero(final >= 0), _FEWEST_CLEARED):
        raise InputError(
            f"{place_of(sheets.records.iloc[cleared.min()])}: an item's last event has no answer, so it reads as "
            f"taken back ({counted(len(cleared), 'such row')}). If these are other events, such as visits, "
            "give the column that tells them apart as event under [layout.columns], or remove them."
        )
    if len(tied := acting[1:][(np.diff(cell) == 0) & (np.diff(time) == 0) & (np.diff(mark[acting]) != 0)]):
        warnings.append(
            f"{place_of(sheets.records.iloc[tied.min()])}: two answers to an item have the same time, so the later "
            f"row counts as later ({counted(len(tied), 'such row')}). "
            "If the rows were ever sorted, give finer times."
        )
    sheets.warnings.extend(warnings)
    return sheets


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


def _times(rows: ItemRows, chosen: Codes, warnings: list[str]) -> NDArray[np.float64]:
    """Only the times of answers that changed are read."""
    needed = np.zeros(len(rows.student), bool)
    needed[chosen] = True
    if untimed := [own.table.name for own in rows.extracts if "time" not in own.fields.columns]:
        if len(chosen):
            warnings.append(
                f"There is no time in {listed(untimed)}, so the events were taken in the order of their rows. "
                "If there is such a column, give it as time under [layout.columns]."
            )
        return chosen.astype(float)
    return np.concatenate([_read_times(extract, own) for extract, own in rows.by_extract(needed)])


def _read_times(extract: Extract, needed: NDArray[np.bool_]) -> NDArray[np.float64]:
    column, form = extract.fields.columns["time"].take(needed), extract.layout.events.time_format
    text = column.text()
    is_number = text.str.fullmatch(r"-?[0-9]+([.,][0-9]+)?")
    if form == "ISO8601" and is_number[:1].all():
        times = text.where(is_number).str.replace(",", ".").astype(float).to_numpy()
    else:
        try:
            moments = pd.to_datetime(text, format=form, utc=True, errors="coerce", cache=False)
        except ValueError as error:
            raise InputError(f"The settings, layout.events.time_format: {error}. Correct it.") from None
        times = (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    if len(faulty := np.flatnonzero(np.isnan(times))):
        raise InputError(
            f"{extract.table.place(np.flatnonzero(needed)[faulty[0]])}, column {quoted(column.header)}: "
            f"found {quoted(text.fillna('')[faulty[0]])}, but times are all numbers, or all as in "
            f"{'2026-04-30 09:05:00' if form == 'ISO8601' else form} ({counted(len(faulty), 'such row')}). "
            "Correct the file, or give time_format under [layout.events]."
        )
    return times
