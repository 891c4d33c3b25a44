"""Whether a form's key and its sheets write an answer in the same way."""

from collections import Counter
from string import ascii_uppercase

import numpy as np
import pandas as pd

from secondmark.phrases import counted, listed, place_of, quoted
from secondmark.schemas.layouts import KEY_SEPARATOR, keyed_answers
from secondmark.schemas.spelling import listed_marks
from secondmark.schemas.stages import Codes

_LETTER_OF = {str(number): letter for number, letter in enumerate(ascii_uppercase[:9], start=1)}
_DIGIT_OF = {letter: digit for digit, letter in _LETTER_OF.items()}
# Higher digits and later letters are more often codes for no answer than options.
_USUAL_OPTIONS = set("12345ABCDE")
# Students who are asked for one answer seldom mark the two that are right.
_BOTH_SHARE, _FEWEST_BOTH = 0.2, 3
_RARE_SHARE = 0.001
# A true option is left out of a key by chance less often than this. It decides only between a warning and a stop.
_UNLIKELY = 0.05
_BOTH_REMEDY = (
    'An item on which several must be marked cannot be analysed: give it a role that is left out, such as "cr".'
)


def combinations(keyed: set[str], seen: set[str], named_options: set[str]) -> dict[str, set[str]]:
    """The keyed answers that name several marks, as AD does, or 13 where options have one digit; and those marks.

    One of the `named_options` is a word, such as BIG, unless its letters are among them too.
    """
    marks = keyed | seen | named_options
    found = {answer: listed_marks(answer) for answer in keyed}
    if "10" not in marks:
        found |= {answer: set(answer) for answer in keyed if answer.isdigit() and set(answer) <= marks}
    words = {answer for answer, parts in found.items() if answer in named_options and not parts <= named_options}
    return {answer: parts for answer, parts in found.items() if len(parts) > 1 and answer not in words}


def combination_problems(items: pd.DataFrame, combined: set[str]) -> list[str]:
    faulty = items[[not combined.isdisjoint(key.split(KEY_SEPARATOR)) for key in items["key"].fillna("")]]
    return [
        f"{place_of(item)}: the key of item {quoted(item.item_id)} is {quoted(item.key)}, which may mean either answer "
        f"or both ({counted(len(faulty), 'such item')}: {listed(faulty['item_id'])}). "
        f"Only if either one alone is right, write two right answers as A|C. {_BOTH_REMEDY}"
        for item in faulty.head(1).itertuples()
    ]


def both_marked_problems(items: pd.DataFrame, options: list[str], labels: list[str], final: Codes) -> list[str]:
    """For items keyed as in A|D whose sheets show that both were asked for. `final` indexes the `labels`."""
    problems = []
    for item in items[items["key"].str.contains(KEY_SEPARATOR, regex=False, na=False)].itertuples():
        right = set(item.key.split(KEY_SEPARATOR))
        codes = [code for code, label in enumerate(labels) if listed_marks(label) == right != set(options)]
        both = np.isin(final[:, item.position], codes).sum()
        if both >= max(_FEWEST_BOTH, _BOTH_SHARE * len(final)):
            problems.append(
                f"{place_of(item)}: the key of item {quoted(item.item_id)} is {quoted(item.key)}, which means either "
                f"answer, but {both:,} of {len(final):,} sheets mark them together. {_BOTH_REMEDY}"
            )
    return problems


def other_alphabet(keyed: set[str], answers: Counter[str]) -> dict[str, str]:
    """If the sheets answer in digits and the key in letters, or the reverse: the key's spelling of each such mark."""
    for is_like_key, spelling in ((str.isalpha, _LETTER_OF), (str.isdigit, _DIGIT_OF)):
        if keyed and all(map(is_like_key, keyed)):
            foreign = answers.keys() & spelling.keys()
            if len(foreign & _USUAL_OPTIONS) > 1 or (foreign and not any(map(is_like_key, answers))):
                return spelling
    return {}


def alphabet_problem(items: pd.DataFrame, foreign: list[str]) -> str:
    keyed = sorted(keyed_answers(items["key"]))
    if foreign[0].isdigit():
        fault = f"the key has letters ({listed(keyed)}), but the extracts have digits ({listed(foreign)})"
        remedy = "Write the key in the same digits, such as 1 for A. For marks scored 0 and 1, every key is 1."
    else:
        fault = f"the key has digits ({listed(keyed)}), but the extracts have letters ({listed(foreign)})"
        remedy = "Write the key in the same letters, such as A for 1."
    return f"{place_of(items.iloc[0])}: {fault}. {remedy} All extracts of a form must write answers alike."


def doubt_unkeyed(
    test_items: pd.DataFrame, options: list[str], unkeyed: set[str], seen: Counter[str]
) -> tuple[list[str], list[str]]:
    """Problems and warnings. An option that is never right may be a code, as 5 for omitted is with keys of 1 to 4.

    If each of k options were as likely to be right, a key of n items would avoid one with chance (1 - 1 / k) ** n.
    """
    warnings = []
    if rare := [label for label in options if label in unkeyed and seen[label] < _RARE_SHARE * seen.total()]:
        warnings.append(
            f"Very few marks are {listed(rare)}, which is never a right answer. It was read as a wrong answer. "
            "If it means something else, list it under [marks] in the settings."
        )
    if not (beyond := _beyond_key(test_items, unkeyed)):
        return [], warnings
    doubt = (
        f"{place_of(test_items.iloc[0])}: the extracts have {counted(sum(seen[label] for label in beyond), 'mark')} of "
        f"{listed(beyond)}, but none of the test's {len(test_items):,} items has a key that high."
    )
    remedy = (
        "If it is a code for no answer, list it under [marks] in the settings, as omitted, multiple, not_reached or "
        "not_given. If it is an answer, list all the options there, as options."
    )
    is_unlikely = (1 - 1 / len(options)) ** len(test_items) < _UNLIKELY
    is_digit = beyond[0].isdigit()
    if is_digit and is_unlikely:
        return [f"{doubt} {remedy}"], []
    if (is_digit or is_unlikely) and not set(beyond) <= set(rare):
        warnings.append(f"{doubt} It was read as a wrong answer. {remedy}")
    return [], warnings


def _beyond_key(test_items: pd.DataFrame, options: set[str]) -> list[str]:
    """The options after the last one that is right anywhere in the test. A key with one answer throughout has none."""
    keyed = keyed_answers(test_items["key"])
    if len(keyed) < 2:
        return []
    for is_kind in (str.isdigit, str.isalpha):
        if all(map(is_kind, keyed)):
            last = max((len(answer), answer) for answer in keyed)
            return sorted(option for option in options if is_kind(option) and (len(option), option) > last)
    return []
