"""Which marks are answer options."""

from collections.abc import Iterable
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
import pandas as pd

from secondmark.phrases import listed, place_of, quoted
from secondmark.schemas.input_settings import MarkSettings
from secondmark.schemas.layouts import KEY_SEPARATOR, MULTIPLE, NOT_GIVEN, OMITTED, UNKNOWN
from secondmark.schemas.spelling import listed_marks, plain_mark
from secondmark.schemas.stages import Codes, Marks
from secondmark.stats.models import MOST_OPTIONS

_SEQUENCES = (list(ascii_uppercase), [str(number) for number in range(1, 27)])
_USUAL_OPTIONS = 5
_RARE_SHARE = 0.001


@dataclass(frozen=True)
class Decoded:
    """Marks as indices into their form's options; or UNKNOWN, or one of NO_ANSWERS."""

    final: Codes
    erased: Codes
    left_out: tuple[Codes, Codes]
    """The same two for the items that do not count, where any mark that is no option is OMITTED."""
    options: list[list[str]]
    problems: list[str]
    warnings: list[str]


def decode_marks(marks: Marks, settings: MarkSettings) -> Decoded:
    declared, by_form = {plain_mark(code) for code in settings.options}, marks.items.groupby("form")["counted"]
    widths = (max(by_form.sum(), default=0), max(by_form.size() - by_form.sum(), default=0))
    own, left_out = (np.full((2, len(marks.sheets), max(width, 1)), NOT_GIVEN, np.int8) for width in widths)
    decoded = Decoded(own[0], own[1], (left_out[0], left_out[1]), [], [], [])
    sheets_of = marks.sheets.groupby("form").indices
    for form, all_items in marks.items.groupby("form"):
        rows, items = sheets_of.get(form, np.arange(0)), all_items[all_items["counted"]]
        # Read as bytes, the codes index a table of 256 entries; the negative ones fall at its end.
        raw = [part[rows, : len(all_items)].view(np.uint8) for part in (marks.final, marks.erased)]
        final, erased = (part[:, : len(items)] for part in raw)
        counts = sum(np.bincount(part.ravel(), minlength=256) for part in (*_batches(final), *_batches(erased)))
        seen = {label: count for label, count in zip(marks.labels, np.asarray(counts), strict=False) if count}
        keyed = {answer for key in items["key"].dropna() for answer in key.split(KEY_SEPARATOR)}
        modelled = (
            set(marks.parameters.loc[marks.parameters["form"] == form, "option"]) - {""}
            if "option" in marks.parameters
            else set()
        )
        options = _in_order((declared or _infer_options(keyed, set(seen)) | modelled) - settings.no_answers.keys())

        table, is_everything = np.arange(256, dtype=np.uint8).view(np.int8), np.zeros(256, bool)
        for code, label in enumerate(marks.labels):
            several = _several_options(label, options)
            table[code] = options.index(label) if label in options else MULTIPLE if several else UNKNOWN
            is_everything[code] = label in seen and table[code] == MULTIPLE and several >= set(options)
        cells = np.s_[rows, : final.shape[1]]
        # A blank that the scanner read as every option says nothing of an erasure either.
        decoded.final[cells] = table[final]
        decoded.erased[cells] = (
            np.where(is_everything[final], OMITTED, table[erased]) if is_everything.any() else table[erased]
        )
        for into, part in zip(decoded.left_out, raw, strict=True):
            into[rows, : part.shape[1] - final.shape[1]] = np.maximum(table[part[:, len(items) :]], OMITTED)
        decoded.options.append(options)
        decoded.problems.extend(_key_problems(all_items, options))
        rare = [label for label in options if 0 < seen.get(label, 0) < _RARE_SHARE * sum(seen.values())]
        if rare := [label for label in rare if label not in keyed | declared | modelled]:
            decoded.warnings.append(
                f"Very few marks are {listed(rare)}, which is never a right answer. It was read as a wrong answer. "
                "If it means something else, list it under [marks] in the settings."
            )
    return decoded


def _several_options(label: str, options: list[str]) -> set[str]:
    """The options that a multiple mark lists, or none. A blank read as every option may list some that are unused."""
    listing = listed_marks(label)
    return listing if listing <= set(options) or (len(options) > 1 and listing > set(options)) else set()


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
        f"{place_of(item)}: the key of item {quoted(item.item_id)} is {quoted(item.key)}, "
        f"but the options are {listed(options)}. Correct it, and write two right answers as A|C."
        for item in items[items["counted"]].dropna(subset="key").itertuples()
        if not set(item.key.split(KEY_SEPARATOR)) <= set(options)
    ]
    if not items["counted"].any():
        problems.append(f"{items['source_file'].iloc[0]}: every item of a form is left out. Check the roles.")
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
    return np.array_split(codes, min(codes.size // 2**20 + 1, max(len(codes), 1)))
