"""The library's arguments as plain arrays. Data frames and series are known by their methods alone."""

from collections.abc import Hashable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from secondmark.errors import InputError
from secondmark.phrases import listed
from secondmark.stats.arrays import Booleans, Integers
from secondmark.stats.models import MISSING, MOST_OPTIONS

Answer = int | Sequence[int] | Set[int]
Key = Sequence[Answer] | Mapping[Any, Answer] | Integers
Labels = tuple[Hashable, ...]


def as_responses(responses: Any, options: int, name: str = "responses") -> Integers:
    """Students x items, with MISSING for a masked cell and for a data frame's NA."""
    try:
        if hasattr(responses, "columns") and hasattr(responses, "isna"):
            responses = np.ma.masked_array(responses.to_numpy(float, na_value=np.nan), responses.isna().to_numpy())
        cells = np.ma.asarray(responses)
        if cells.dtype == object:
            cells = np.ma.asarray(cells, float)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be numbers, students x items, in rows of one length, with -1 for missing."
        ) from None
    if cells.ndim != 2 or cells.dtype.kind not in "biuf":
        raise InputError(f"{name} must be numbers, students x items, not {cells.dtype} of shape {cells.shape}.")
    values = np.asarray(cells.filled(0))
    wrong = (values < MISSING) | (values >= options)
    if values.dtype.kind == "f":
        wrong |= values != np.floor(values)
    if wrong.any():
        student, item = np.argwhere(wrong)[0]
        raise InputError(
            f"{name}[{student}, {item}] is {values[student, item]} ({wrong.sum():,} such cells). "
            f"Use whole numbers from 0 to {options - 1}, and -1 for missing."
        )
    checked = values.astype(np.int8, order="C")
    checked[np.ma.getmask(cells)] = MISSING
    return checked


def labels(table: Any, axis: str) -> Labels:
    """A data frame's "columns" or "index". Anything else has none."""
    return tuple(getattr(table, axis, ())) if hasattr(table, "columns") else ()


def require_same_order(first: Labels, second: Labels, subject: str) -> None:
    """Cells are paired by place, which is surely a mistake if the labels are the same and their order is not."""
    if first != second and set(first) == set(second):
        raise InputError(f"{subject}, but in another order. Put them in the same order.")


def as_right_options(key: Any, responses: Integers, item_names: Labels) -> Booleans:
    """Items x options. `item_names` are the columns of the responses, if they have any."""
    items = responses.shape[1]
    rule = f"key must give an option from 0 to {MOST_OPTIONS - 1} for each of {items} items."
    if isinstance(key, Set) or hasattr(key, "columns") or not np.iterable(key):
        raise InputError(f"{rule} It is of type {type(key).__name__}. Pass a list, a dictionary or a series.")
    if hasattr(key, "items"):
        key = _in_item_order(key, item_names or tuple(range(items)))
    answers = [list(answer) if np.iterable(answer) else [answer] for answer in key]
    if len(answers) != items or not all(map(_are_options, answers)):
        raise InputError(rule)
    options = max(int(responses.max()), int(max(map(max, answers))), 1) + 1
    return np.array([np.isin(np.arange(options), answer) for answer in answers])


def _in_item_order(key: Any, item_names: Labels) -> list[Any]:
    """A dictionary or a series. A series goes by its order, unless both it and the responses name the items."""
    by_name = dict(key.items())
    missing = [name for name in item_names if name not in by_name]
    are_named = all(any(isinstance(name, str) for name in names) for names in (item_names, by_name))
    if not isinstance(key, Mapping) and not are_named:
        require_same_order(tuple(by_name), item_names, "key and responses number the same items")
        return list(key)
    if not missing and len(by_name) == len(key):
        return [by_name[name] for name in item_names]
    raise InputError(
        "key must name each item once, as the columns of responses do, or by number from 0 if it is an array. "
        f"It lacks: {listed(map(str, missing))}. It has: {listed(map(str, by_name))}."
    )


def _are_options(answer: list[Any]) -> bool:
    if not answer or not all(isinstance(option, int | float | np.number | np.bool_) for option in answer):
        return False
    # A row of True and False that marks the right option would be read as the options 0 and 1.
    is_mask = len(answer) > 1 and np.asarray(answer).dtype == bool
    return not is_mask and set(answer) <= set(range(MOST_OPTIONS))
