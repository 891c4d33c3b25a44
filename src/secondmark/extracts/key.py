"""The answer key, and the forms that it defines."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secondmark.errors import InputError
from secondmark.extracts.text import read_table
from secondmark.schemas.layouts import FORM_IDS, KEY_COLUMNS, KEY_SEPARATOR, MOST_FORMS, PLACE, plain_mark, plain_name
from secondmark.schemas.manifest import InputFile
from secondmark.stats.models import MOST_ITEMS

Name = tuple[str | None, str | None]


def read_key(file: InputFile) -> pd.DataFrame:
    table = read_table(file, "item_id")
    table.require_whole(KEY_COLUMNS, FORM_IDS)
    key = table.texts([*FORM_IDS, *KEY_COLUMNS])
    key["key"] = key["key"].map(_plain_key, na_action="ignore").astype("str")
    names = key[[*FORM_IDS, "item_id"]].map(plain_name, na_action="ignore")
    return key.assign(name=names["item_id"].astype("str"), repeats=(names.duplicated() & key["item_id"].notna()) * 1)


def form_name(test_id: Any, form_id: Any) -> Name:
    """Test and form as they are matched between files. None stands for "all of them"."""
    return (None if pd.isna(test_id) else plain_name(test_id), None if pd.isna(form_id) else plain_name(form_id))


def scopes(test: str | None, form: str | None) -> list[Name]:
    """The rows of a key or parameter file that apply to a form, from the most general to the most particular."""
    return list(dict.fromkeys([(None, None), (test, None), (None, form), (test, form)]))


class Forms:
    """Numbers the forms in the order that sheets ask for them, and knows each one's items."""

    def __init__(self, key: pd.DataFrame) -> None:
        self.key = key.dropna(subset="item_id")
        self.names: list[list[str]] = []
        self._items: list[pd.DataFrame] = []
        self._numbers: dict[Name, int] = {}
        self._rows: dict[Name, list[int]] = defaultdict(list)
        for row, ids in enumerate(zip(self.key["test_id"], self.key["form_id"], strict=True)):
            self._rows[form_name(*ids)].append(row)
        self._keyed_by_form = {test for test, form in self._rows if form}
        self._only_test, self._only_form = (_only_value(self.key[column]) for column in FORM_IDS)

    def of(self, ids: pd.DataFrame) -> NDArray[np.int64]:
        """The form of each row of test_id and form_id, or -1. With no ids at all, the key's only one is meant."""
        pairs = ids.groupby(list(FORM_IDS), dropna=False, sort=False).ngroup().to_numpy()
        distinct = ids.iloc[np.unique(pairs, return_index=True)[1]]
        tests, forms = (
            distinct[column] if distinct[column].notna().any() else [only] * len(distinct)
            for column, only in zip(FORM_IDS, (self._only_test, self._only_form), strict=True)
        )
        has_tests = any(map(pd.notna, tests))
        numbers = [
            -1 if has_tests and pd.isna(test) else self._number(test, form)
            for test, form in zip(tests, forms, strict=True)
        ]
        return np.array(numbers, np.int64)[pairs]

    def items(self) -> pd.DataFrame:
        columns = ["form", *FORM_IDS, "position", "item_id", "name", "key", *PLACE]
        return pd.concat(self._items, ignore_index=True)[columns] if self._items else pd.DataFrame(columns=columns)

    def _number(self, test_id: Any, form_id: Any) -> int:
        test, form = form_name(test_id, form_id)
        if not self._keyed_by_form & {test, None}:
            form, form_id = None, None
        elif form is None or not {(test, form), (None, form)} & self._rows.keys():
            return -1
        if (test, form) not in self._numbers:
            rows = [row for scope in scopes(test, form) for row in self._rows.get(scope, [])]
            if not rows:
                return -1
            self._add(self.key.iloc[rows].drop_duplicates("name", keep="last"), test_id, form_id)
            self._numbers[test, form] = len(self.names) - 1
        return self._numbers[test, form]

    def _add(self, items: pd.DataFrame, test_id: Any, form_id: Any) -> None:
        key_file = items["source_file"].iloc[0]
        if len(items) > MOST_ITEMS:
            raise InputError(f"{key_file}: a form has more than {MOST_ITEMS:,} items. Tell the tests apart by test_id.")
        if len(self.names) == MOST_FORMS:
            raise InputError(f"The extracts name more than {MOST_FORMS:,} tests and forms. Check test_id and form_id.")
        labelled = items.assign(form=len(self.names), test_id=test_id, form_id=form_id, position=np.arange(len(items)))
        self._items.append(labelled.astype(dict.fromkeys(FORM_IDS, "str")))
        self.names.append(list(items["name"]))


def _plain_key(text: str) -> str | None:
    return KEY_SEPARATOR.join(sorted({plain_mark(answer) for answer in text.split(KEY_SEPARATOR)} - {""})) or None


def _only_value(column: pd.Series) -> str | None:
    return column.dropna().iloc[0] if column.nunique() == 1 else None
