"""The counts behind a flag: where a unit has more erasures ending right than is usual, and that in a sentence."""

from typing import Any

import numpy as np
import pandas as pd

from secondmark.phrases import counted
from secondmark.stats.arrays import Booleans
from secondmark.stats.screen.combining import set_by_sum

# Where a surplus may lie: the columns with the erasures that ended right there, and with the usual number.
# A group's strongest test is the one with the smallest p-value.
_PLACES = (
    ("screened_right", "usual_right"),
    ("standout_class_right", "standout_class_usual"),
    ("standout_right", "standout_usual"),
    ("strongest_test_right", "strongest_test_usual"),
)


def shows_surplus(evidence: pd.DataFrame) -> Booleans:
    """Whether each unit has a surplus for its finding to quote. A sheet has no parts, so it must have one in all."""
    places = _PLACES if "strongest_test_right" in evidence else _PLACES[:1]
    return np.any([evidence[right] > evidence[usual] for right, usual in places], axis=0)


def finding(unit: Any) -> str:
    """`unit` is a row that shows a surplus. The sentence leads with the part that has it, if the whole has little."""
    right = int(unit.screened_right)
    other = int(unit.screened_erasures) - right
    surplus = right - unit.usual_right
    whole = (
        f"{counted(right, 'erasure')} ended right and {other:,} did not, where honest sheets with the same final "
        f"answers average {unit.usual_right:,.1f} and {unit.usual_other:,.1f}"
    )
    if surplus > 0 and hasattr(unit, "summed_p") and set_by_sum(unit.strongest_p, unit.summed_p):
        return f"{whole}; the surplus is spread over its tests."
    for place, part_right, part_usual in _parts(unit):
        if 0 < part_usual < min(part_right, unit.usual_right):
            if surplus < (part_right - part_usual) / 2:
                return (
                    f"{part_right:,.0f} erasures ended right {place}, where {part_usual:,.1f} would be usual. Taken as "
                    f"a whole it stands out less, with {right:,} against {unit.usual_right:,.1f}."
                )
            return f"{whole}; {part_right:,.0f} of the {right:,} are {place}, where {part_usual:,.1f} would be usual."
    return f"{whole}."


def _parts(unit: Any) -> list[tuple[str, float, float]]:
    """Each part of a unit that may hold its surplus: where it is, its erasures ending right, and the usual number."""
    classes = counted(int(unit.standout_classes), "class", "classes")
    sheets = counted(int(unit.standout_sheets), "sheet")
    parts = [
        (f"in {classes}", unit.standout_class_right, unit.standout_class_usual),
        (f"on {sheets}", unit.standout_right, unit.standout_usual),
    ]
    if hasattr(unit, "strongest_test_right"):
        parts.append(("on its most unusual test", unit.strongest_test_right, unit.strongest_test_usual))
    return parts
