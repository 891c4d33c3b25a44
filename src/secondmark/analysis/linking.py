"""Which forms of a test share items, and so are calibrated together."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from secondmark.analysis.forms import Form, form_title
from secondmark.phrases import counted, listed
from secondmark.schemas.spelling import plain_name
from secondmark.stats.arrays import Booleans, Floats, Integers
from secondmark.stats.models import MISSING, MOST_ITEMS, WRONG_OR_RIGHT, score_marks

# An item is not the same in two forms if its log-odds of a right answer differ by this much, and 3 standard errors,
# more than those of their other shared items.
_DRIFT, _DRIFT_Z = 0.75, 3.0


@dataclass(frozen=True)
class Linked:
    """Forms that are calibrated as one. `columns` places each form's modelled items among those of all."""

    forms: Sequence[Form]
    columns: Sequence[Integers]

    @classmethod
    def alone(cls, form: Form) -> "Linked":
        return cls([form], [np.arange(len(form.modelled))])

    @property
    def title(self) -> str:
        first = self.forms[0]
        return first.title if len(self.forms) == 1 else form_title(first.items["test_id"].iloc[0])

    @property
    def form_ids(self) -> list[str]:
        return [form.items["form_id"].iloc[0] for form in self.forms]

    @property
    def students(self) -> int:
        return sum(len(form.rows) for form in self.forms)

    @property
    def items(self) -> int:
        return max(int(own.max()) for own in self.columns) + 1

    @property
    def options(self) -> list[str]:
        return list(dict.fromkeys(option for form in self.forms for option in form.options))

    def unerased(self) -> tuple[Integers, Booleans]:
        """All forms' sheets x items in the model's coding, and which of each item's options are right."""
        is_nominal, options, start = self.forms[0].model == "nrm", self.options, 0
        responses = np.full((self.students, self.items), MISSING, np.int8)
        right = np.zeros((self.items, len(options)), bool) if is_nominal else np.tile(WRONG_OR_RIGHT, (self.items, 1))
        for form, columns in zip(self.forms, self.columns, strict=True):
            own, erased = form.responses()
            if is_nominal:
                places = np.array([*map(options.index, form.options), MISSING], np.int8)
                own = own if form.options == options else places[own]
                right[np.ix_(columns, places[:-1])] = form.right[form.modelled]
            into = np.s_[:] if len(self.forms) == 1 else columns
            responses[start : start + len(own), into] = np.where(erased, MISSING, own)
            start += len(own)
        return responses, right


def link_forms(forms: Sequence[Form]) -> tuple[list[Linked], list[str]]:
    """The sets of forms, and warnings."""
    sets, warnings = [], []
    ordered = sorted(forms, key=lambda form: [plain_name(str(form.ids[name])) for name in ("test_id", "form_id")])
    for _, of_test in groupby(ordered, lambda form: plain_name(str(form.ids["test_id"]))):
        own = list(of_test)
        title = form_title(own[0].items["test_id"].iloc[0])
        if len(own) == 1:
            sets.append(Linked.alone(own[0]))
            continue
        columns, drifting = _number_items(own)
        found = _connect(own, columns)
        sets += found
        if drifting:
            warnings.append(
                f"In {title}, each form has its own parameters for {counted(len(drifting), 'shared item')} "
                f"({listed(drifting)}) whose difficulty differs between them. Check the forms' keys."
            )
        if len(found) > 1:
            warnings.append(
                f"The forms of {title} are not joined by shared items, so each of these was calibrated on its own: "
                f"{listed(' + '.join(linked.form_ids) for linked in found)}. If they do share items, give those a "
                "bank_id in the key."
            )
    return sets, warnings


def _identities(forms: Sequence[Form]) -> list[list[Hashable]]:
    """What makes each modelled item the same as one of another form.

    A name such as q1 may only say where an item stands. It is taken for the item if the key gives it once for all
    forms, or moves it between positions, or has the same answer under every name that recurs.
    """
    items = pd.concat([form.items.iloc[form.modelled] for form in forms])
    named = items[items["bank_id"].isna() & ~items["common"]].groupby("name")
    moves = items["placed"].all() and (named["sheet_position"].nunique() > 1).any()
    names_items = items["common"] | moves | (named["key"].nunique() == 1).all()
    name = ("name " + items["name"]).where(names_items, "row " + items.index.astype("str"))
    identity = ("bank " + items["bank_id"].str.lower()).fillna(name)
    # Options in another order make another item for the nominal model. So does a second use within one form.
    key = items["key"] if forms[0].model == "nrm" else ""
    parts = items[["form"]].assign(identity=identity, key=key, use=items.groupby(["form", identity]).cumcount())
    return [
        list(parts.loc[parts["form"] == form.number].drop(columns="form").itertuples(False, None)) for form in forms
    ]


def _number_items(forms: Sequence[Form]) -> tuple[list[Integers], list[str]]:
    """For each form, a number for each modelled item; and the shared items that do not behave alike."""
    known: dict[Hashable, tuple[int, float, float]] = {}
    columns, drifting, count = [], [], 0
    for form, identities in zip(forms, _identities(forms), strict=True):
        odds, variance = _log_odds(form)
        number, first_odds, first_variance = np.array([known.get(own, (-1, 0, 0)) for own in identities]).T
        shared = number >= 0
        odds = odds - (np.median((odds - first_odds)[shared]) if shared.any() else 0)
        drifts = shared & (np.abs(odds - first_odds) > _DRIFT + _DRIFT_Z * np.sqrt(variance + first_variance))
        drifting += list(form.items["item_id"].iloc[form.modelled[drifts]])
        new = np.flatnonzero(~shared | drifts)
        number[new], count = count + np.arange(len(new)), count + len(new)
        known = {identities[item]: (number[item], odds[item], variance[item]) for item in new} | known
        columns.append(number.astype(int))
    return columns, list(dict.fromkeys(drifting))


def _log_odds(form: Form) -> tuple[Floats, Floats]:
    """Of a right answer to each modelled item, and their sampling variance."""
    scores = score_marks(form.final, form.right).take(form.modelled, axis=1)
    wrong, right = ((scores == score).sum(axis=0) + 0.5 for score in (0, 1))
    return np.log(right / wrong), 1 / right + 1 / wrong


def _connect(forms: Sequence[Form], columns: list[Integers]) -> list[Linked]:
    form = np.repeat(np.arange(len(forms)), list(map(len, columns)))
    uses = coo_array((np.ones(len(form)), (form, np.concatenate(columns)))).tocsr()
    count, component = connected_components(uses @ uses.T)
    sets = []
    for members in (np.flatnonzero(component == number).tolist() for number in range(count)):
        items = np.unique(np.concatenate([columns[member] for member in members]))
        if len(items) > MOST_ITEMS:
            sets += [Linked.alone(forms[member]) for member in members]
        else:
            sets.append(Linked([forms[own] for own in members], [items.searchsorted(columns[own]) for own in members]))
    return sets
