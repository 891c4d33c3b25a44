"""One form of an administration as the arrays that the statistics take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from secondmark.phrases import quoted
from secondmark.schemas.layouts import FORM_IDS, right_options
from secondmark.schemas.stages import Administration
from secondmark.stats.arrays import Booleans, Integers
from secondmark.stats.models import MISSING, Items, score_marks
from secondmark.stats.shards import shard_slices


class LeftOut(NamedTuple):
    """A form's items that do not count."""

    sheet_positions: list[int]
    final: Integers
    erased: Integers


@dataclass(frozen=True)
class Form:
    """`final` and `erased` are sheets x items and `right` is items x options, set-aside items included."""

    number: int
    model: str
    rows: Integers
    items: pd.DataFrame
    options: list[str]
    right: Booleans
    final: Integers
    erased: Integers
    left_out: LeftOut | None = None
    several_erased: Sequence[str] = ()
    """What the codes of `erased` beyond the options stand for, as in Administration."""

    @property
    def ids(self) -> dict[str, object]:
        return {"form": self.number, **self.items[list(FORM_IDS)].iloc[0]}

    @property
    def title(self) -> str:
        return form_title(*self.items[list(FORM_IDS)].iloc[0])

    @property
    def modelled(self) -> Integers:
        """The positions of the items that are in the model."""
        return np.flatnonzero(self.items["set_aside"].isna())

    def shards(self) -> Iterator["Form"]:
        for own in shard_slices(len(self.rows)):
            left_out = self.left_out and self.left_out._replace(
                final=self.left_out.final[own], erased=self.left_out.erased[own]
            )
            yield replace(self, rows=self.rows[own], final=self.final[own], erased=self.erased[own], left_out=left_out)

    def whole_sheet(self) -> tuple[tuple[Integers, Integers], Integers]:
        """The final and erased marks of all items in the order of the sheet, and where those that count are."""
        if not self.left_out:
            return (self.final, self.erased), np.arange(len(self.items))
        order = np.argsort([*self.items["sheet_position"], *self.left_out.sheet_positions])
        final, erased = (
            np.hstack(pair).take(order, axis=1)
            for pair in ((self.final, self.left_out.final), (self.erased, self.left_out.erased))
        )
        return (final, erased), order.argsort()[: len(self.items)]

    def responses(self) -> tuple[Integers, Booleans]:
        """The modelled items' final answers in the model's coding, and which of them were erased."""
        final = self.final.take(self.modelled, axis=1)
        responses = np.maximum(final, MISSING) if self.model == "nrm" else score_marks(final, self.right[self.modelled])
        return responses, self.erased.take(self.modelled, axis=1) >= 0

    def first_scores(self) -> Integers:
        """Sheets x items: the score of the erased mark, or of the final one where nothing was erased.

        Several erased marks score 1 if one of them, other than the final answer, is right. UNLISTED ones are MISSING.
        """
        is_several = self.erased >= len(self.options)
        scores = score_marks(np.where((self.erased >= 0) & ~is_several, self.erased, self.final), self.right)
        sheet, item = np.nonzero(is_several)
        listed = right_options(self.several_erased, self.options)[self.erased[sheet, item] - len(self.options)]
        is_final = self.final[sheet, item][:, None] == np.arange(len(self.options))
        was_right = (listed & ~is_final & self.right[item]).any(axis=1)
        scores[sheet, item] = np.where(listed.any(axis=1), was_right, MISSING)
        return scores

    def item_model(self, parameters: pd.DataFrame) -> Items:
        """The modelled items, from a table of parameters, whether estimated or supplied."""
        rows = parameters[parameters["form"] == self.number]
        if self.model != "nrm":
            return Items.logistic(*rows.set_index("position").loc[self.modelled, ["a", "b", "c"]].to_numpy().T)
        slope, intercept = (
            rows.pivot(index="position", columns="option", values=name).reindex(
                index=self.modelled, columns=self.options
            )
            for name in ("slope", "intercept")
        )
        return Items.nominal(slope.to_numpy(float), intercept.to_numpy(float), self.right[self.modelled])


def form_title(test_id: str | float, form_id: str | float = np.nan, mode: str | float = np.nan) -> str:
    parts = (("test", test_id), ("form", form_id), ("mode", mode))
    names = [f"{kind} {quoted(name)}" for kind, name in parts if isinstance(name, str)]
    return ", ".join(names) or "the test"


def split_forms(administration: Administration) -> list[Form]:
    """Each form's sheets are in the order of their ids, so that no sum or sample depends on the order of the rows."""
    by_id = administration.sheets["student_id"].argsort(kind="stable").to_numpy()
    sheets_of, forms = administration.sheets["form"].iloc[by_id].to_frame().groupby("form").indices, []
    positions = administration.left_out_items.groupby("form")["sheet_position"].agg(list)
    for number, items in administration.items.groupby("form"):
        rows, options = by_id[sheets_of[number]], administration.options[number]
        final, erased = (marks[rows, : len(items)] for marks in (administration.final, administration.erased))
        left_out = None
        if own := positions.get(number):
            left_out = LeftOut(own, *administration.left_out_marks[:, rows, : len(own)])
        right = right_options(items["key"], options)
        several = administration.several_erased[number]
        forms.append(Form(number, administration.model, rows, items, options, right, final, erased, left_out, several))
    return forms
