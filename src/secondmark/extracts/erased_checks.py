"""Refuse erased marks that cannot be what the layout says: flags, or marks that stand beside the wrong items."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
from scipy.special import bdtr

from secondmark.errors import InputError
from secondmark.extracts.forms import Item
from secondmark.extracts.table import Table
from secondmark.phrases import counted, listed
from secondmark.schemas.spelling import is_set
from secondmark.schemas.stages import Codes

_FLAGS = re.compile("Y|YES|T|TRUE|X|[1-5]")
# So many erasures, all of the first of four options, have a chance of one in a million.
_FEWEST_ALIKE = 10
# Fewer answers than this are erased, and more than this are right at first.
_FLAGGED_SHARE = 0.2
# No group of students changes this share of all its answers.
_IMPOSSIBLE_SHARE = 0.4
_FEWEST_TRIMMED = 3
_OFFSETS = range(-3, 4)
_SAMPLED_SHEETS = 20_000
_MOSTLY = 0.8
# How seldom chance may give so few equal marks. A string that is one place off is so common that less will do.
_UNLIKELY = 0.001
_UNLIKELY_IN_STRING = 0.02


def are_flags(answers: Collection[str], erased: Counter[str]) -> bool:
    """Whether the cells for erased marks only say if, or how often, something was erased.

    `answers` are the plain marks that occur as final ones or in the key, and `erased` counts those of the cells.
    """
    raised = {mark for mark in erased if is_set(mark)}
    if not raised or len(erased) == 1 or not all(map(_FLAGS.fullmatch, raised)):
        return False
    digits = {answer for answer in answers if re.fullmatch("[1-7]", answer)}
    if raised.isdisjoint(answers) and not (digits and all(map(str.isdigit, raised))):
        return True
    if len(raised) > 1 or erased.total() < _FEWEST_ALIKE:
        return False
    (flag,) = raised
    if "" not in erased and erased.keys() <= set(answers) and len(digits) <= 2:
        # Both flags are answers too, as 0 and 1 are in scored data, so the cells could also hold the first answers.
        return erased[flag] < _FLAGGED_SHARE * erased.total()
    return (
        flag == "1" and erased[flag] >= _FEWEST_ALIKE and ("0" not in erased or "0" not in answers or len(digits) > 2)
    )


def refuse_flags(table: Table, answers: Collection[str], erased: Counter[str]) -> None:
    if are_flags(answers, erased):
        raised = sum(count for mark, count in erased.items() if is_set(mark))
        raise InputError(
            f"{table.header_place}: the erased marks are only {listed(sorted(filter(None, erased)))}, so they seem to "
            f"be flags that say whether an answer was erased, and not the options that were ({counted(raised, 'flag')} "
            "set). No setting can make up for those. Ask the vendor for the erased marks, or for the first answers."
        )


def refuse_trimmed_strings(table: Table, erased: Codes) -> None:
    """`erased` is items x sheets."""
    with_erasures = np.flatnonzero((erased >= 0).any(axis=0))
    if len(with_erasures) >= _FEWEST_TRIMMED and len(erased) > 1 and (erased[0, with_erasures] >= 0).all():
        raise InputError(
            f"{table.place(with_erasures[0])}: every string of erasures begins with "
            "a mark, so its leading blanks seem to have been cut off. Export the file again without trimming."
        )


class Alignment:
    """How often an erased mark equals the final mark of its own item, and of the items up to three places away."""

    def __init__(self) -> None:
        self._compared: Counter[int] = Counter()
        self._equal: Counter[int] = Counter()
        self._answers = 0

    def add(self, items: list[Item], final: Codes, erased: Codes, sheets: Codes) -> None:
        """For these `sheets` of one form, or an even sample of them. The marks are items x all sheets."""
        sample = sheets[:: len(sheets) // _SAMPLED_SHEETS + 1]
        final, erased = final[: len(items), sample], erased[: len(items), sample]
        item, sheet = np.nonzero(erased >= 0)
        row_at = {place.position: row for row, place in enumerate(items)}
        self._answers += int((final >= 0).sum())
        for offset in _OFFSETS:
            neighbour = np.array([row_at.get(place.position + offset, -1) for place in items])[item]
            answer = final[neighbour, sheet]
            is_compared = (neighbour >= 0) & (answer >= 0)
            self._compared[offset] += int(is_compared.sum())
            self._equal[offset] += int((answer == erased[item, sheet])[is_compared].sum())

    def refuse_shift(self, table: Table, field: str, *, in_string: bool) -> None:
        """`field` is "erased" or "initial"."""
        shares = {offset: self._equal[offset] / count for offset, count in self._compared.items() if count}
        if 0 not in shares or len(shares) < 3:
            return
        offset = self._shift_of_initial(shares) if field == "initial" else self._shift_of_erased(shares, in_string)
        if offset:
            items = counted(abs(offset), "item")
            raise InputError(
                f"{table.header_place}: the {field} marks seem to be declared {counted(abs(offset), 'place')} off. "
                f"Each belongs with the final mark {items} {'later' if offset > 0 else 'earlier'}: "
                f"of {self._compared[0]:,} that would count as erased, {shares[offset]:.0%} equal that mark and "
                f"{shares[0]:.0%} their own item's. "
                f"Under [layout.columns], move {field} {items} to the "
                f"{'left' if offset > 0 else 'right'}, or final the other way."
            )

    def _shift_of_erased(self, shares: dict[int, float], in_string: bool) -> int:
        """An erased mark hardly ever equals its own item's final mark, and equals any other's by chance."""
        if shares[0] >= _MOSTLY:  # The cells hold first answers, most of which stayed.
            return 0
        elsewhere = [offset for offset in shares if offset]
        chance = min(shares[0], float(np.median([shares[offset] for offset in elsewhere])))
        tails = {offset: bdtr(self._equal[offset], self._compared[offset], chance) for offset in elsewhere}
        best = min(elsewhere, key=lambda offset: (tails[offset], abs(offset)))
        bound = _UNLIKELY_IN_STRING if in_string and abs(best) == 1 else _UNLIKELY
        return best if tails[best] < bound and shares[best] < chance / 3 else 0

    def _shift_of_initial(self, shares: dict[int, float]) -> int:
        """A first answer mostly stays. Only those that differ from their final mark were counted."""
        highest = max(shares, key=lambda offset: shares[offset])
        is_everywhere = self._compared[0] >= max(_IMPOSSIBLE_SHARE * self._answers, 10 * _FEWEST_ALIKE)
        return highest if is_everywhere and shares[highest] >= _MOSTLY else 0
