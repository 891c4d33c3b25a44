"""Classes that sat another form, or another test, than their sheets name."""

import numpy as np
import pandas as pd

from secondmark.phrases import counted, place_of, quoted
from secondmark.schemas.layouts import FORM_IDS, UNIT_IDS, right_options
from secondmark.schemas.rules import MISCODED_RULE
from secondmark.schemas.spelling import plain_name
from secondmark.schemas.stages import Codes, Marks
from secondmark.stats.arrays import Booleans, Integers
from secondmark.stats.forms import find_miscoded
from secondmark.stats.models import score_marks
from secondmark.validation.options import Decoded

_MOST_WARNINGS = 20


def miscoded_sheets(marks: Marks, decoded: Decoded, sheets: pd.DataFrame) -> tuple[Codes, list[str]]:
    """One for each such sheet, and a warning for each class. `sheets` is from describe_sheets."""
    miscoded = np.zeros(len(sheets), np.int64)
    keys = _Keys(marks)
    if len(keys.titles) < 2:
        return miscoded, []
    is_wanted = (sheets["form"] >= 0) & (sheets["unwanted"] + sheets["copy"] + sheets["key_row"] == 0)
    classroom = sheets.groupby(list(UNIT_IDS), dropna=False, sort=False).ngroup().to_numpy()
    items_of = dict(list(marks.items[marks.items["counted"]].groupby("form")))
    warnings = []
    for form, rows in sheets.groupby(sheets["form"].where(is_wanted, -1)).indices.items():
        if form not in items_of:
            continue
        items, options = items_of[form], decoded.options[form]
        right = right_options(items["key"], options)
        owners, other_keys = keys.others(items, options)
        if not len(owners):
            continue
        answers = decoded.final[rows, : len(items)]
        group = np.unique(classroom[rows], return_inverse=True)[1]
        for found in find_miscoded(answers, right, other_keys, group):
            as_coded, as_other = (_mean_score(answers[found.rows], key) for key in (right, other_keys[found.key]))
            first = sheets.iloc[rows[found.rows[0]]]
            # A weak student's sheet fits neither key, so where several are miscoded none of the class can be trusted.
            is_whole_class = len(found.rows) > 1 and pd.notna(first["class_id"])
            left_out = rows[group == group[found.rows[0]]] if is_whole_class else rows[found.rows]
            miscoded[left_out] = 1
            warnings.append(
                f"{place_of(first)}: {counted(len(found.rows), 'sheet')} of {_title(first, UNIT_IDS)}, coded as "
                f"{_title(items.iloc[0], FORM_IDS)}, averaged {as_coded:.1f} right of {len(items)}, but "
                f"{as_other:.1f} under the key of {keys.titles[owners[found.key]]}. "
                f"That leaves {counted(len(left_out), 'sheet')} out, neither screened nor cleared. "
                + MISCODED_RULE.remedy
            )
    if len(warnings) > _MOST_WARNINGS:
        more = counted(len(warnings) - _MOST_WARNINGS, "more class", "more classes")
        warnings[_MOST_WARNINGS:] = [f"Sheets of {more} fit another key. They are listed in exclusions."]
    return miscoded, warnings


class _Keys:
    """The key of every form, including those that no sheet names."""

    def __init__(self, marks: Marks) -> None:
        def names(rows: pd.DataFrame) -> pd.MultiIndex:
            return pd.MultiIndex.from_frame(rows[list(FORM_IDS)].fillna("").map(plain_name))

        unnamed = marks.key[~names(marks.key).isin(names(marks.items))].dropna(subset=list(FORM_IDS), how="all")
        in_order = unnamed.groupby(list(FORM_IDS), dropna=False).cumcount() + 1
        unnamed = unnamed.assign(sheet_position=unnamed["sheet_position"].fillna(in_order))
        rows = pd.concat([marks.items, unnamed], ignore_index=True).dropna(subset=["key", "name"])
        self.owner = rows.groupby(list(FORM_IDS), dropna=False, sort=False).ngroup().to_numpy()
        self.titles = [_title(row, FORM_IDS) for _, row in rows.drop_duplicates(list(FORM_IDS)).iterrows()]
        self.answer, self.answers = pd.factorize(rows["key"])
        self.places = {column: pd.factorize(rows[column]) for column in ("name", "sheet_position")}

    def others(self, items: pd.DataFrame, options: list[str]) -> tuple[Integers, Booleans]:
        """The distinct other keys for one form's items: whose each is, and keys x items x options.

        A file may hold an answer by its item's name or by its place on the sheet, so each key is laid out both ways.
        """
        laid_out = []
        for column, (place, places) in self.places.items():
            item = np.full(len(places) + 1, -1)
            item[places.get_indexer(items[column])] = np.arange(len(items))
            answer = np.full((len(self.titles), len(items) + 1), -1)
            answer[self.owner, item[place]] = self.answer
            laid_out.append(answer[:, :-1])
        distinct, first = np.unique(np.concatenate(laid_out), axis=0, return_index=True)
        differs = ((distinct >= 0) & (distinct != self.answers.get_indexer(items["key"]))).any(axis=1)
        return first[differs] % len(self.titles), right_options([*self.answers, np.nan], options)[distinct[differs]]


def _mean_score(answers: Codes, right: Booleans) -> float:
    return float(np.count_nonzero(score_marks(answers, right) == 1) / len(answers))


def _title(row: pd.Series, ids: tuple[str, ...]) -> str:
    named = [f"{name.removesuffix('_id')} {quoted(row[name])}" for name in ids if pd.notna(row[name])]
    return ", ".join(named) or "the extract"
