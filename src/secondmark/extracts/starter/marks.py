"""What a run of cells seems to hold, and what its odd marks seem to mean."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase, hexdigits
from typing import Any

from secondmark.schemas.spelling import is_set, listed_marks

FILLERS = ("", "-", ".", "_")
_SEQUENCES = (ascii_uppercase[:12], "123456789")
_MEANINGS = {
    "multiple": r"[*#+?M]|MM|MULT.*|DOUBLE",
    "not_reached": r"R|NR|NOT.?REACHED",
    "not_given": r"NG|NOT.?GIVEN",
}
_COMMON_SHARE = 0.05


@dataclass(frozen=True)
class Family:
    """One field of every item: where it is, the words of its headers, and how often it has each plain mark."""

    source: Any
    words: str
    marks: Counter[str]

    @property
    def filled(self) -> float:
        return 1 - sum(self.marks[mark] for mark in (*FILLERS, "0")) / max(self.marks.total(), 1)

    @property
    def is_darkness(self) -> bool:
        levels = [mark for mark in self.marks if mark not in FILLERS]
        varied = len(levels) > 9 and all(mark.isdigit() or mark in hexdigits for mark in levels)
        return varied or bool(re.search("dark|intens|dens|level", self.words))


def assign_fields(families: Sequence[Family]) -> dict[str, Family]:
    """By their words where those tell, and else by how full they are."""
    fields: dict[str, Family] = {}
    by_fullness = sorted(families, key=lambda family: -family.filled)
    if len(levels := [family for family in by_fullness if family.is_darkness]) == 2:
        levels.sort(key=lambda family: (bool(re.search("second|eras|light", family.words)), -family.filled))
        fields |= {"final_darkness": levels[0], "erased_darkness": levels[1]}
        if flags := [family for family in families if re.search("edit|flag", family.words)]:
            fields["edited"] = flags[0]
    marks = [family for family in by_fullness if all(family is not taken for taken in fields.values())]
    marks.sort(
        key=lambda family: bool(re.search("init|orig|eras|second", family.words)) + ("first" in family.words) / 2
    )
    fields |= {"final": marks[0]} if marks else {}
    for family in marks[1:]:
        if re.search("init|orig|first", family.words) and "final_darkness" not in fields:
            return fields | {"initial": family}
        if re.search("eras|second", family.words) or family.filled < marks[0].filled / 2:
            return fields | {"erased": family}
    return fields


def guess_codes(answers: Counter[str], earlier: Counter[str], by_darkness: bool) -> dict[str, list[str]]:
    """The [marks] section, from the final and the erased marks."""
    total, marks = answers.total(), answers + earlier
    common = {mark for mark in answers if answers[mark] > _COMMON_SHARE * total}
    sequence = max(_SEQUENCES, key=lambda own: sum(answers[mark] for mark in own))
    end = next((end for end in range(5, len(sequence)) if not {sequence[end - 1], sequence[end]} <= marks.keys()), None)
    options = (
        set(sequence[:end])
        | (common & {"0"})
        | (common & set("FGHJKTY"))
        | (common & {"N"} if "Y" in common else set())
    )
    codes: dict[str, list[str]] = {}
    for mark in sorted(marks.keys() - options - {"", "-" * by_darkness}):
        if not listed_marks(mark):
            meaning = next((name for name, words in _MEANINGS.items() if re.fullmatch(words, mark)), "omitted")
            # Called omitted, a code that only erased cells hold would make the erasures that it stands for vanish.
            if meaning != "omitted" or mark in answers or mark in FILLERS or not is_set(mark):
                codes.setdefault(meaning, []).append(mark)
    if options - set(sequence):
        codes["options"] = sorted(options & marks.keys())
    return codes
