"""One form of an administration as the arrays that the statistics take."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from secondmark.errors import quoted
from secondmark.schemas.layouts import FORM_IDS, KEY_SEPARATOR
from secondmark.schemas.stages import Administration
from secondmark.stats.arrays import Booleans, Integers
from secondmark.stats.models import MISSING, Items, score_marks

# Far enough below any real option to have no chance at any ability.
_ABSENT_INTERCEPT = -1e4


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

    @property
    def sheet_order(self) -> Integers:
        """The positions in the answer sheet's order: by the items' numbers if they have them, else as in the key."""
        parts = self.items["item_id"].str.lower().str.extract(r"^(\D*)([0-9]{1,6})$")
        numbers = parts[1].astype(float)
        numbered = parts[0].nunique(dropna=False) == 1 and numbers.max() - numbers.min() < 2 * len(numbers)
        return numbers.to_numpy().argsort(kind="stable") if numbered else np.arange(len(numbers))

    def responses(self) -> tuple[Integers, Booleans]:
        """The modelled items' final answers in the model's coding, and which of them were erased."""
        final = self.final.take(self.modelled, axis=1)
        responses = np.maximum(final, MISSING) if self.model == "nrm" else score_marks(final, self.right[self.modelled])
        return responses, self.erased.take(self.modelled, axis=1) >= 0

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
        return Items.nominal(
            slope.fillna(0).to_numpy(), intercept.fillna(_ABSENT_INTERCEPT).to_numpy(), self.right[self.modelled]
        )


def form_title(test_id: str | float, form_id: str | float) -> str:
    names = [f"{kind} {quoted(name)}" for kind, name in (("test", test_id), ("form", form_id)) if isinstance(name, str)]
    return ", ".join(names) or "the test"


def split_forms(administration: Administration) -> Iterator[Form]:
    sheets_of = administration.sheets.groupby("form").indices
    for number, items in administration.items.groupby("form"):
        rows, options = sheets_of[number], administration.options[number]
        right = np.array([np.isin(options, key.split(KEY_SEPARATOR)) for key in items["key"]])
        final, erased = (marks[rows, : len(items)] for marks in (administration.final, administration.erased))
        yield Form(number, administration.model, rows, items, options, right, final, erased)


def id_order(administration: Administration, form: Form) -> Integers:
    """The form's sheets in the order of their ids, so that no sum or sample depends on the order of the rows."""
    return administration.sheets["student_id"].iloc[form.rows].argsort(kind="stable").to_numpy()
