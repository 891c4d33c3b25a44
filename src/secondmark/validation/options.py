"""Which marks are answer options."""

from collections.abc import Iterable
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
import pandas as pd

from secondmark.errors import listed, quoted
from secondmark.schemas.layouts import BLANK, KEY_SEPARATOR, NOT_GIVEN, UNKNOWN, plain_mark
from secondmark.schemas.settings import MarkSettings
from secondmark.schemas.stages import Codes, Marks
from secondmark.stats.models import MOST_OPTIONS

_SEQUENCES = (list(ascii_uppercase), [str(number) for number in range(1, 27)])
_USUAL_OPTIONS = 5
_RARE_SHARE = 0.001


@dataclass(frozen=True)
class Decoded:
    """Marks as indices into their form's options; or BLANK, NOT_GIVEN or UNKNOWN."""

    final: Codes
    erased: Codes
    options: list[list[str]]
    problems: list[str]
    warnings: list[str]


def decode_marks(marks: Marks, settings: MarkSettings) -> Decoded:
    no_answer = {plain_mark(code) for code in settings.omitted + settings.multiple}
    declared = {plain_mark(code) for code in settings.options}
    decoded = Decoded(np.full_like(marks.final, NOT_GIVEN), np.full_like(marks.erased, NOT_GIVEN), [], [], [])
    for form, items in marks.items.groupby("form"):
        rows = np.flatnonzero(marks.sheets["form"] == form)
        # Read as bytes, the codes index a table of 256 entries; BLANK and NOT_GIVEN fall at its end.
        final, erased = marks.final[rows].view(np.uint8), marks.erased[rows].view(np.uint8)
        counts = sum(np.bincount(part.ravel(), minlength=256) for part in (*_batches(final), *_batches(erased)))
        seen = {label: count for label, count in zip(marks.labels, np.asarray(counts), strict=False) if count}
        keyed = {answer for key in items["key"].dropna() for answer in key.split(KEY_SEPARATOR)}
        modelled = (
            set(marks.parameters.loc[marks.parameters["form"] == form, "option"]) - {""}
            if "option" in marks.parameters
            else set()
        )
        options = _in_order((declared or _infer_options(keyed, set(seen)) | modelled) - no_answer)

        table = np.full(256, UNKNOWN, np.int8)
        table[[BLANK, NOT_GIVEN]] = BLANK, NOT_GIVEN
        for code, label in enumerate(marks.labels):
            table[code] = BLANK if label in no_answer else options.index(label) if label in options else UNKNOWN
        decoded.final[rows], decoded.erased[rows] = table[final], table[erased]
        decoded.options.append(options)
        decoded.problems.extend(_key_problems(items, options))
        rare = [label for label in options if 0 < seen.get(label, 0) < _RARE_SHARE * sum(seen.values())]
        if rare := [label for label in rare if label not in keyed | declared | modelled]:
            decoded.warnings.append(
                f"Very few marks are {listed(rare)}, which is never a right answer. It was read as a wrong answer. "
                "If it means something else, list it under [marks] in the settings."
            )
    return decoded


def _infer_options(keyed: set[str], seen: set[str]) -> set[str]:
    """The keyed answers, and the marks seen in the same sequence, up to the first gap after E or 5 and the key.

    So an 8 among options 1 to 5 is refused, not taken for a wrong answer.
    """
    options = {answer for answer in keyed if len(answer) == 1 or answer.isdigit() or answer in seen}
    if keyed == {"1"} and seen <= {"0", "1"}:
        return {"0", "1"}
    for sequence in _SEQUENCES:
        places = [sequence.index(answer) + 1 for answer in keyed.intersection(sequence)]
        if places or (sequence[0] == "1" and "0" in keyed):
            end = max([*places, _USUAL_OPTIONS])
            while end < len(sequence) and sequence[end - 1] in seen and sequence[end] in seen:
                end += 1
            options |= seen.intersection(sequence[:end])
    return options


def _key_problems(items: pd.DataFrame, options: list[str]) -> list[str]:
    problems = [
        f"{item.source_file} line {item.source_line}: the key of item {quoted(item.item_id)} is {quoted(item.key)}, "
        f"but the options are {listed(options)}. Correct it, and write two right answers as A|C."
        for item in items.dropna(subset="key").itertuples()
        if not set(item.key.split(KEY_SEPARATOR)) <= set(options)
    ]
    if len(options) > MOST_OPTIONS:
        problems.append(
            f"{items['source_file'].iloc[0]}: a form may have {MOST_OPTIONS} options at most, but one has "
            f"{listed(options)}. Keep only multiple-choice items, or list the options under [marks] in the settings."
        )
    return problems


def _in_order(options: Iterable[str]) -> list[str]:
    return sorted(options, key=lambda option: (len(option), option))


def _batches(codes: Codes) -> list[Codes]:
    """Counting widens every byte to eight, so it is done in pieces."""
    return np.array_split(codes, codes.size // 2**20 + 1)
