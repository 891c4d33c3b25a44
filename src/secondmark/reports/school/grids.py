"""A class's changes as a grid of students by items."""

from collections import defaultdict

import pandas as pd

from secondmark.phrases import counted, printable
from secondmark.reports.rendering import records
from secondmark.reports.school.words import Row
from secondmark.schemas.spelling import plain_name

_SIGNS = {"wrong_to_right": "\N{BLACK SQUARE}", "right_to_wrong": "\N{WHITE DOWN-POINTING TRIANGLE}"}
_OTHER, _SET_ASIDE = "\N{WHITE CIRCLE}", "~"
LEGEND = (
    f"{_SIGNS['wrong_to_right']} wrong to right, {_SIGNS['right_to_wrong']} right to wrong, {_OTHER} any other change, "
    f"{_SET_ASIDE} part of a slip or not tested. The numbers are the items' places on the sheet."
)
_ITEMS_IN_BLOCK, _MOST_STUDENTS = 60, 60


class Grids:
    def __init__(self, items: pd.DataFrame) -> None:
        self._positions: dict[tuple[str | None, str], dict[str, int]] = defaultdict(dict)
        for item in records(items[["test_id", "form_id", "item_id", "position"]]):
            self._positions[item["test_id"], plain_name(item["form_id"] or "")][item["item_id"]] = item["position"]

    def draw(self, title: str, sheets: list[Row], erasures: list[Row]) -> Row | None:
        """`sheets` are of one class and test, and `erasures` include theirs. A long test is cut into `blocks`."""
        changed = sorted(
            (own for own in sheets if own["erasures"]), key=lambda own: (-own["wrong_to_right"], own["student_id"])
        )
        if not changed:
            return None
        shown, group = changed[:_MOST_STUDENTS], (changed[0]["class_id"], changed[0]["test_id"])
        signs: dict[str, dict[int, str]] = {own["student_id"]: {} for own in shown}
        for erasure in erasures:
            if (erasure["class_id"], erasure["test_id"]) == group and erasure["student_id"] in signs:
                sign = _SIGNS.get(erasure["change"], _OTHER) if erasure["screened"] else _SET_ASIDE
                signs[erasure["student_id"]][self._of(erasure)[erasure["item_id"]]] = sign
        places = sorted({place for own in shown for place in self._of(own).values()})
        size = -(-len(places) // -(-len(places) // _ITEMS_IN_BLOCK))
        blocks = [places[start : start + size] for start in range(0, len(places), size)]
        return {
            "title": title,
            "note": f"{len(changed):,} of {counted(len(sheets), 'sheet')} have changes"
            + f"; the first {_MOST_STUDENTS} are shown" * (len(changed) > _MOST_STUDENTS),
            "students": list(map(printable, signs)),
            "blocks": [
                {
                    "items": list(map(str, block)),
                    "rows": [[own.get(place, "") for place in block] for own in signs.values()],
                }
                for block in blocks
            ],
        }

    def _of(self, sheet: Row) -> dict[str, int]:
        """A key without forms applies to every form."""
        return (
            self._positions.get((sheet["test_id"], plain_name(sheet["form_id"] or "")))
            or self._positions[sheet["test_id"], ""]
        )
