"""Which marks are answer options."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
import pandas as pd

from secondmark.phrases import listed, place_of, quoted
from secondmark.schemas.input_settings import MarkSettings
from secondmark.schemas.layouts import KEY_SEPARATOR, MULTIPLE, NOT_GIVEN, OMITTED, UNKNOWN, keyed_answers
from secondmark.schemas.spelling import listed_marks, plain_mark
from secondmark.schemas.stages import Codes, Marks
from secondmark.stats.models import MOST_OPTIONS
from secondmark.validation.key_marks import (
    alphabet_problem,
    both_marked_problems,
    combination_problems,
    combinations,
    doubt_unkeyed,
    other_alphabet,
)
from secondmark.validation.several_erased import name_several, unlisted_warnings

_SEQUENCES = (list(ascii_uppercase), [str(number) for number in range(1, 27)])
_USUAL_OPTIONS = 5


@dataclass(frozen=True)
class Decoded:
    """Marks as indices into their form's options; or UNKNOWN, or one of NO_ANSWERS."""

    final: Codes
    erased: Codes
    """An index goes on from the form's options into its `several_erased`."""
    left_out: tuple[Codes, Codes]
    """The same two for the items that do not count, where any mark that is no option is OMITTED."""
    options: list[list[str]]
    several_erased: list[list[str]]
    problems: list[str]
    warnings: list[str]


def decode_marks(marks: Marks, settings: MarkSettings) -> Decoded:
    by_form = marks.items.groupby("form")["counted"]
    widths = (max(by_form.sum(), default=0), max(by_form.size() - by_form.sum(), default=0))
    counting, left_out = (np.full((2, len(marks.sheets), max(width, 1)), NOT_GIVEN, np.int8) for width in widths)
    decoded = Decoded(counting[0], counting[1], (left_out[0], left_out[1]), [], [], [], [])
    sheets_of = marks.sheets.groupby("form").indices
    for form, all_items in marks.items.groupby("form"):
        _decode_form(marks, settings, all_items, sheets_of.get(form, np.arange(0)), decoded)
    decoded.warnings.extend(unlisted_warnings(marks.sheets, decoded.erased, decoded.options))
    return decoded


def _decode_form(marks: Marks, settings: MarkSettings, all_items: pd.DataFrame, rows: Codes, decoded: Decoded) -> None:
    """Fills in the form's `rows` of `decoded`, and adds its options and findings."""
    items = all_items[all_items["counted"]]
    raw = [part[rows, : len(all_items)] for part in (marks.final, marks.erased)]
    raw_final, raw_erased = (part[:, : len(items)] for part in raw)
    answers = _tally(raw_final, marks.labels)
    seen = answers + _tally(raw_erased, marks.labels)
    labels = marks.labels
    if spelling := other_alphabet(keyed_answers(items["key"]), answers):
        decoded.problems.append(alphabet_problem(items, sorted(answers.keys() & spelling.keys())))
        # The run stops. The marks are read as the key spells them, so that the other findings are no echoes of this.
        labels = [spelling.get(label, label) for label in labels]
        options = _in_order(keyed_answers(items["key"]) | {spelling[label] for label in seen if label in spelling})
    else:
        options = _choose_options(marks, settings, all_items, seen, decoded)
        decoded.problems.extend(both_marked_problems(items, options, labels, raw_final))

    listings = {code: _several_options(label, options) for code, label in enumerate(labels) if label not in options}
    listings = {code: listing for code, listing in listings.items() if listing}
    # Read as bytes, the codes index a table of 256 entries; the negative ones fall at its end.
    table = np.arange(256, dtype=np.uint8).view(np.int8)
    for code, label in enumerate(labels):
        table[code] = options.index(label) if label in options else MULTIPLE if code in listings else UNKNOWN
    final, erased = (table[part.view(np.uint8)] for part in (raw_final, raw_erased))
    # A blank that the scanner read as every option says nothing of an erasure either.
    for code, listing in listings.items():
        if labels[code] in answers and listing >= set(options):
            erased[raw_final == code] = OMITTED
    is_several = erased == MULTIPLE
    erased[is_several], names = name_several(raw_final[is_several], raw_erased[is_several], listings, options)

    decoded.final[rows, : len(items)] = final
    decoded.erased[rows, : len(items)] = erased
    for into, part in zip(decoded.left_out, raw, strict=True):
        into[rows, : len(all_items) - len(items)] = np.maximum(table[part[:, len(items) :].view(np.uint8)], OMITTED)
    decoded.options.append(options)
    decoded.several_erased.append(names)


def _choose_options(
    marks: Marks, settings: MarkSettings, all_items: pd.DataFrame, seen: Counter[str], decoded: Decoded
) -> list[str]:
    """One form's options. What is wrong or doubtful about them goes into `decoded`."""
    items = all_items[all_items["counted"]]
    declared = {plain_mark(code) for code in settings.options}
    modelled = set()
    if "option" in marks.parameters:
        modelled = set(marks.parameters.loc[marks.parameters["form"] == all_items["form"].iloc[0], "option"]) - {""}
    combined = combinations(keyed_answers(items["key"]), set(seen), declared | modelled)
    keyed = (keyed_answers(items["key"]) - combined.keys()).union(*combined.values())
    options = _in_order((declared or _infer_options(keyed, set(seen)) | modelled) - settings.no_answers.keys())

    decoded.problems.extend(combination_problems(items, set(combined)) or _key_problems(all_items, options))
    if not declared and not combined and (unkeyed := set(options) - keyed - modelled):
        of_test = marks.items[marks.items["counted"] & marks.items["test_id"].isin(items["test_id"].head(1))]
        problems, warnings = doubt_unkeyed(of_test, options, unkeyed, seen)
        decoded.problems.extend(problems)
        decoded.warnings.extend(warnings)
    return options


def _tally(codes: Codes, labels: list[str]) -> Counter[str]:
    """Counting widens every byte to eight, so it is done in pieces."""
    pieces = np.array_split(codes.view(np.uint8), min(codes.size // 2**20 + 1, max(len(codes), 1)))
    counts = np.sum([np.bincount(piece.ravel(), minlength=256) for piece in pieces], axis=0)
    return +Counter(dict(zip(labels, counts.tolist(), strict=False)))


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
