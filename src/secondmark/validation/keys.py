"""What the answers, and any key row among them, say about the key."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from secondmark.phrases import counted, listed, place_of, quoted
from secondmark.schemas.layouts import right_options
from secondmark.schemas.stages import Codes, Marks
from secondmark.stats.keys import check_key, find_shift
from secondmark.stats.shards import even_sample
from secondmark.validation.options import Decoded

_MOST_SHEETS, _MOST_CELLS = 10_000, 2 * 10**6
_WRONG_SHARE, _FEWEST_WRONG = 0.25, 3


@dataclass(frozen=True)
class KeyReview:
    doubts: pd.Series
    """A note for each item that may be miskeyed."""
    problems: list[str]
    warnings: list[str]


def review_key(items: pd.DataFrame, options: list[str], final: Codes, rows: Codes) -> KeyReview:
    """For the form with these `rows` of `final`. A large one is judged on an even sample of them."""
    right = right_options(items["key"], options)
    if not right.any(axis=1).all():
        return KeyReview(pd.Series(dtype="str"), [], [])
    sample = rows[even_sample(len(rows), min(_MOST_SHEETS, _MOST_CELLS // len(items)))]
    check = check_key(final[sample, : len(items)], right)
    doubted = items.assign(best=np.array(options)[check.best])[check.doubted]
    doubts = "stronger students choose " + doubted["best"].astype("str") + ", so check the key"
    override = "If it is right after all, set trust_key = true under [validation]."
    if shift := find_shift(check, right):
        first, last = items.iloc[shift.first], items.iloc[shift.last]
        problem = (
            f"{place_of(first)}: the key looks shifted from item {quoted(first['item_id'])} to "
            f"{quoted(last['item_id'])}. Stronger students choose the answer that it gives "
            f"{counted(abs(shift.rows), 'item')} {'later' if shift.rows > 0 else 'earlier'}. "
            "Correct the key, or where the layout has the answers."
        )
    elif len(doubted) >= max(_WRONG_SHARE * len(items), _FEWEST_WRONG):
        problem = (
            f"{place_of(doubted.iloc[0])}: the key looks wrong. On {len(doubted):,} of {len(items):,} items, stronger "
            f"students choose another answer: {listed(doubted['item_id'])}. Give the key of this test and form."
        )
    else:
        warnings = [
            f"{place_of(item)}: item {quoted(item['item_id'])} may be miskeyed. Its key is {quoted(item['key'])}, but "
            f"stronger students choose {quoted(item['best'])}. The key was used as given; if it is wrong, correct it."
            for _, item in doubted.iterrows()
        ]
        return KeyReview(doubts, [], warnings)
    return KeyReview(doubts, [f"{problem} {override}"], [])


def key_row_warnings(marks: Marks, decoded: Decoded) -> list[str]:
    warnings = []
    for row, sheet in marks.sheets[(marks.sheets["key_row"] > 0) & (marks.sheets["form"] >= 0)].iterrows():
        items = marks.items[(marks.items["form"] == sheet["form"]) & marks.items["counted"]]
        answers, right = decoded.final[row, : len(items)], right_options(items["key"], decoded.options[sheet["form"]])
        if differing := [
            item
            for item, answer, own in zip(items["item_id"], answers, right, strict=True)
            if answer >= 0 and not own[answer]
        ]:
            warnings.append(
                f"{place_of(sheet)}: this key row differs from {items['source_file'].iloc[0]}, which was used, on "
                f"{listed(differing)}. Check which is right."
            )
    return warnings
