"""The table of scan batches, and which of them look like a scanner's fault."""

from collections import defaultdict

import numpy as np
import pandas as pd

from secondmark.phrases import listed, place_of, quoted
from secondmark.schemas.layouts import NORM_IDS
from secondmark.stats.batches import compare_batches

_RATES = {"erasures": ("erasure_rate", "erasures"), "multiple": ("multiple_rate", "multiple marks")}
_MOST_WARNINGS = 20


def review_batches(sheets: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table, and warnings. Sheets without a batch are grouped by their file."""
    groups = sheets.groupby(["batch", sheets["source_file"].where(sheets["batch"].isna())], dropna=False)
    batch, test = groups.ngroup().to_numpy(), sheets.groupby(list(NORM_IDS), dropna=False).ngroup().to_numpy()
    first = sheets.iloc[np.unique(batch, return_index=True)[1]].reset_index(drop=True)
    table = first[["batch", "source_file", "source_line"]].assign(students=np.bincount(batch))
    notes: dict[int, list[str]] = defaultdict(list)
    for count, (rate, words) in _RATES.items():
        multiple, odd = compare_batches(sheets[count].to_numpy(), sheets["items"].to_numpy(), test, batch)
        table[count] = np.bincount(batch, sheets[count])
        table[rate] = table[count] / np.bincount(batch, sheets["items"])
        for row, times in zip(np.flatnonzero(odd).tolist(), multiple[odd], strict=True):
            notes[row].append(_compared(times, words))
    table["note"] = pd.Series({row: " and ".join(own) for row, own in notes.items()}, dtype="str")
    unscanned = _files_without_erasures(sheets)
    named = table[table["note"].notna() & (table["batch"].notna() | (table["erasures"] > 0) | (not unscanned))]
    warnings = [
        f"{place_of(odd)}: "
        f"{'this file' if pd.isna(odd.batch) else f'batch {quoted(odd.batch)}'} has {odd.note} "
        f"({odd.erasure_rate:.1%} of its answers are erased and {odd.multiple_rate:.1%} multiple). "
        "Check the scanner's thresholds before acting on a flag there."
        for odd in named.head(_MOST_WARNINGS).itertuples()
    ]
    return table, warnings + unscanned


def _compared(times: float, words: str) -> str:
    if 0.1 <= times < 10:
        return f"{times:.2g} times the usual rate of {words}"
    return f"far {'fewer' if times < 1 else 'more'} {words} than usual"


def _files_without_erasures(sheets: pd.DataFrame) -> list[str]:
    has_erasures = sheets.groupby("source_file")["erasures"].any()
    if has_erasures.all() or not has_erasures.any():
        return []
    return [
        f"No erasures were recorded in {listed(has_erasures.index[~has_erasures])}, unlike the other extracts. "
        "If they were not scanned, these sheets are not screened, and they raise everyone else's state_z."
    ]
