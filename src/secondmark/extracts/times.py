"""When the events of logs happened. Reading a time is dear, so only those of chosen rows are read."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secondmark.errors import InputError
from secondmark.extracts.extract import Extract
from secondmark.extracts.item_rows import ItemRows
from secondmark.phrases import counted, quoted
from secondmark.schemas.stages import Codes

UNTIMED, NUMBERED, DATED = 0, 1, 2
# Seconds since 1970, for the years 2001 to 2096.
_UNIX_SECONDS = (1e9, 4e9)
# The number that a spreadsheet gives to 1 January 1970.
_SPREADSHEET_1970 = 25_569
_DAY_SECONDS = 86_400
_YEAR_DAYS = 366


class Times(NamedTuple):
    """Two times can be compared only if they have the same `clock`."""

    value: NDArray[np.float64]
    """Seconds if DATED, the file's number if NUMBERED, and the row's number if UNTIMED."""
    clock: Codes

    def take(self, rows: Codes) -> "Times":
        return Times(self.value[rows], self.clock[rows])


def read_times(rows: ItemRows, chosen: Codes, *, strict: bool) -> Times:
    """For the `chosen` rows, which are in order. A time that cannot be read is refused if `strict`, else UNTIMED."""
    needed = np.zeros(len(rows.student), bool)
    needed[chosen] = True
    parts = [_read_log(extract, in_extract, strict) for extract, in_extract in rows.by_extract(needed)]
    value = np.concatenate([times for times, _ in parts])
    clock = np.concatenate([np.full(len(times), clock, np.int8) for times, clock in parts])
    is_untimed = np.isnan(value)
    value[is_untimed] = chosen[is_untimed]
    clock[is_untimed] = UNTIMED
    return Times(value, clock)


def _read_log(extract: Extract, needed: NDArray[np.bool_], strict: bool) -> tuple[NDArray[np.float64], int]:
    """NaN where there is no time; and the clock of the others."""
    if "time" not in extract.fields.columns:
        return np.full(needed.sum(), np.nan), UNTIMED
    column = extract.fields.columns["time"].take(needed)
    text = column.text()
    time_format = extract.layout.events.time_format
    times, clock = _parse(text, time_format)
    if strict and len(faulty := np.flatnonzero(np.isnan(times) & text.notna())):
        raise InputError(
            f"{extract.table.place(np.flatnonzero(needed)[faulty[0]])}, column {quoted(column.header)}: "
            f"found {quoted(text[faulty[0]])}, but times are all numbers, or all as in "
            f"{'2026-04-30 09:05:00' if time_format == 'ISO8601' else time_format} "
            f"({counted(len(faulty), 'such row')}). Correct the file, or give time_format under [layout.events]."
        )
    return times, clock


def _parse(text: pd.Series, time_format: str) -> tuple[NDArray[np.float64], int]:
    is_number = text.str.fullmatch(r"-?[0-9]+([.,][0-9]+)?", na=False)
    if time_format == "ISO8601" and is_number[text.notna()][:1].all():
        return _on_clock(text.where(is_number).str.replace(",", ".").astype(float).to_numpy())
    try:
        moments = pd.to_datetime(text, format=time_format, utc=True, errors="coerce", cache=False)
    except ValueError as error:
        raise InputError(f"The settings, layout.events.time_format: {error}. Correct it.") from None
    return (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(), DATED


def _on_clock(numbers: NDArray[np.float64]) -> tuple[NDArray[np.float64], int]:
    """Numbers are dates if they can be a spreadsheet's days within one year, or seconds or milliseconds since 1970."""
    given = numbers[~np.isnan(numbers)]
    if not len(given):
        return numbers, NUMBERED
    as_seconds = (given - _SPREADSHEET_1970) * _DAY_SECONDS
    if _are_recent(as_seconds) and np.ptp(given) < _YEAR_DAYS and (given % 1).any():
        return (numbers - _SPREADSHEET_1970) * _DAY_SECONDS, DATED
    for ticks_a_second in (1, 1000):
        if _are_recent(given / ticks_a_second):
            return numbers / ticks_a_second, DATED
    return numbers, NUMBERED


def _are_recent(seconds: NDArray[np.float64]) -> bool:
    return bool(seconds.min() >= _UNIX_SECONDS[0] and seconds.max() <= _UNIX_SECONDS[1])
