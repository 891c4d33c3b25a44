"""The forms that a key defines."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secondmark.errors import InputError
from secondmark.phrases import quoted
from secondmark.schemas.layouts import FORM_IDS, PLACE
from secondmark.schemas.limits import MOST_FORMS
from secondmark.schemas.spelling import plain_name
from secondmark.stats.models import MOST_ITEMS

Name = tuple[str | None, str | None]


class Item(NamedTuple):
    name: str
    position: int
    """On the answer sheet, from 1."""
    counted: bool


def form_name(test_id: Any, form_id: Any) -> Name:
    """Test and form as they are matched between files. None stands for "all of them"."""
    return (None if pd.isna(test_id) else plain_name(test_id), None if pd.isna(form_id) else plain_name(form_id))


def scopes(test: str | None, form: str | None) -> list[Name]:
    """The rows of a key or parameter file that apply to a form, from the most general to the most particular."""
    return list(dict.fromkeys([(None, None), (test, None), (None, form), (test, form)]))


class Forms:
    """Numbers the forms in the order that sheets ask for them, and knows each one's items.

    A form's items are in the order of the sheet, with those that do not count moved to the end.
    """

    def __init__(self, key: pd.DataFrame) -> None:
        self.key = key.dropna(subset="item_id")
        self.items: list[list[Item]] = []
        self.problems: list[str] = []
        named = self.key.drop_duplicates(["name", "sheet_position"]).fillna({"sheet_position": 0})
        self._named = [Item(row.name, int(row.sheet_position), False) for row in named.itertuples()]
        self._tables: list[pd.DataFrame] = []
        self._spellings: dict[Name, Any] = {}
        self._numbers: dict[Name, int] = {}
        self._rows: dict[Name, list[int]] = defaultdict(list)
        for row, ids in enumerate(zip(self.key["test_id"], self.key["form_id"], strict=True)):
            self._rows[form_name(*ids)].append(row)
        self._keyed_by_form = {test for test, form in self._rows if form}
        self._only_test, self._only_form = (_only_value(self.key[column]) for column in FORM_IDS)

    def of(self, ids: pd.DataFrame) -> NDArray[np.int64]:
        """The form of each row of test_id and form_id, or -1. With no ids at all, the key's only one is meant."""
        pairs = ids.groupby(list(FORM_IDS), dropna=False).ngroup().to_numpy()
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

    def keyed_items(self) -> list[Item]:
        """The items of every form, whether or not a sheet has asked for it, all taken as not counting."""
        met = {Item(item.name, item.position, False): None for items in self.items for item in items}
        return list(met | dict.fromkeys(self._named))

    def table(self) -> pd.DataFrame:
        """As `items` in Marks."""
        own = ["position", "sheet_position", "item_id", "name", "bank_id", "key", "role", "counted", "common", "placed"]
        tables = self._tables or [self.key.head(0).assign(form=0, position=0, common=False, placed=False)]
        return pd.concat(tables, ignore_index=True)[["form", *FORM_IDS, *own, *PLACE]]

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
            self._numbers[test, form] = len(self.items) - 1
        return self._numbers[test, form]

    def _add(self, items: pd.DataFrame, test_id: Any, form_id: Any) -> None:
        key_file = items["source_file"].iloc[0]
        if len(items) > MOST_ITEMS:
            raise InputError(f"{key_file}: a form has more than {MOST_ITEMS:,} items. Tell the tests apart by test_id.")
        if len(self.items) == MOST_FORMS:
            raise InputError(f"The extracts name more than {MOST_FORMS:,} tests and forms. Check test_id and form_id.")
        origin = {"common": items["form_id"].isna(), "placed": items["sheet_position"].notna()}
        items = items.assign(sheet_position=_sheet_positions(items), **origin)
        self.problems += [
            f"{key_file} line {item.source_line}: item {quoted(item.item_id)} has the position of another item of its "
            "form. Correct it, or tell the tests and forms apart by test_id and form_id."
            for item in items[items["sheet_position"].duplicated()].head(1).itertuples()
        ]
        items = items.sort_values(["counted", "sheet_position"], ascending=[False, True])
        # All forms of a test spell it as the first did.
        test_id = self._spellings.setdefault(form_name(test_id, None), test_id)
        labelled = items.assign(form=len(self.items), test_id=test_id, form_id=form_id, position=np.arange(len(items)))
        self._tables.append(labelled.astype(dict.fromkeys(FORM_IDS, "str")))
        self.items.append([Item(row.name, row.sheet_position, row.counted) for row in items.itertuples()])


def _sheet_positions(items: pd.DataFrame) -> pd.Series:
    """As the key gives them; or else in the order of the items' numbers, if they have them; or else of the rows."""
    if items["sheet_position"].notna().all():
        return items["sheet_position"].astype(int)
    parts = items["name"].str.extract(r"^(\D*)([0-9]{1,6})$")
    numbers = parts[1].astype(float)
    numbered = parts[0].nunique(dropna=False) == 1 and numbers.max() - numbers.min() < 2 * len(numbers)
    return (numbers if numbered else pd.Series(0, items.index)).rank(method="first").astype(int)


def _only_value(column: pd.Series) -> str | None:
    return column.dropna().iloc[0] if column.nunique() == 1 else None
