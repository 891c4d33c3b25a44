"""A sheet's final marks as one text, and a form as a run's tables give it back."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from secondmark.analysis.forms import Form
from secondmark.schemas.layouts import (
    KEY_SEPARATOR,
    MULTIPLE,
    NOT_GIVEN,
    NOT_REACHED,
    OMITTED,
    keyed_answers,
    right_options,
)
from secondmark.schemas.spelling import plain_name
from secondmark.stats.arrays import Integers
from secondmark.stats.models import Items

SIGNS = {OMITTED: ".", MULTIPLE: "*", NOT_REACHED: ">", NOT_GIVEN: "_"}


def mark_labels(options: Sequence[str]) -> list[str]:
    """To be indexed by the codes of a matrix of marks, the negative ones included."""
    return [*options, *(SIGNS.get(code, "?") for code in range(min(SIGNS), 0))]


def join_marks(final: Integers, options: Sequence[str]) -> pd.Series:
    """A character an item or, if an option is longer, the marks each followed by a bar."""
    labels = mark_labels(options)
    width = max(map(len, labels))
    cells = np.array(labels if width == 1 else [(label + KEY_SEPARATOR).ljust(width + 1) for label in labels])[final]
    rows = np.ascontiguousarray(cells).view(f"U{cells.shape[1] * cells.itemsize // 4}")
    return pd.Series(rows.ravel().tolist(), dtype="str")


def split_marks(text: str) -> list[str]:
    return [mark.strip() for mark in text.split(KEY_SEPARATOR)[:-1]] if KEY_SEPARATOR in text else list(text)


def of_form(table: pd.DataFrame, test_id: object, form_id: object) -> pd.DataFrame:
    """The rows that apply to a sheet with these ids. A key without forms applies to every form."""
    test, form = ("" if pd.isna(name) else plain_name(str(name)) for name in (test_id, form_id))
    tests, forms = (table[name].fillna("").map(plain_name) for name in ("test_id", "form_id"))
    return table[(tests == test) & forms.isin([form, ""])]


def stored_form(
    items: pd.DataFrame, parameters: pd.DataFrame, final_marks: Sequence[str] = (), erased: Sequence[Sequence[str]] = ()
) -> tuple[Form, Items]:
    """From one form's rows of `items` and `item_parameters`, with any sheets' `final_marks` and erased items' ids.

    Its `erased` says only which cells were.
    """
    model = "nrm" if "option" in parameters else "3pl"
    parameters = parameters.dropna(subset="slope" if model == "nrm" else "a")
    is_modelled = items["item_id"].isin(parameters["item_id"])
    marks, shape = [split_marks(text) for text in final_marks], (len(final_marks), len(items))
    keyed = keyed_answers(items["key"])
    options = sorted(
        {*parameters.get("option", ()), *keyed, *(mark for own in marks for mark in own)} - {*SIGNS.values()}
    )
    codes = {sign: code for code, sign in SIGNS.items()} | {option: code for code, option in enumerate(options)}
    form = Form(
        number=0,
        model=model,
        rows=np.arange(len(marks)),
        items=items.assign(set_aside=pd.Series("", items.index).mask(is_modelled)),
        options=options,
        right=right_options(items["key"], options),
        final=np.array([[codes[mark] for mark in own] for own in marks], np.int8).reshape(shape),
        erased=np.array([items["item_id"].isin(own) - 1 for own in erased], np.int8).reshape(shape),
    )
    position = pd.Index(items["item_id"]).get_indexer(parameters["item_id"])
    return form, form.item_model(parameters.assign(form=0, position=position))
