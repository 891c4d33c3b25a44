"""Guess the layout of a table with columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import pyarrow.compute as pc

from secondmark.extracts.starter.marks import Family, assign_fields
from secondmark.extracts.table import Column, Table
from secondmark.schemas.spelling import plain_name, plain_word, tally

_ID = "(id|code|no|nr|num|number)?"
_HEADERS = {
    "student_id": f"(state|local)?(student|pupil|examinee|candidate|participant|person|stu){_ID}|ssid|sid|id",
    "district_id": f"(district|dist|lea|system){_ID}",
    "school_id": f"(school|sch|campus|building){_ID}",
    "class_id": f"(class|classroom|section|group|room){_ID}",
    "test_id": f"(test|exam|assessment){_ID}|testname",
    "form_id": f"(test)?(form|version|booklet){_ID}",
    "serial": f"(sheet)?(serial|litho|barcode){_ID}",
    "batch": f"(scan)?batch{_ID}",
    "mode": "(test|delivery|admin)?mode",
    "administrator": f"(test)?(administrator|admin|proctor|examiner)(name|{_ID})",
    "transcribed": "(is)?(transcribed|scribed?)",
    "district_name": "(district|dist|lea)name",
    "school_name": "(school|sch|campus)name",
    "class_name": "(class|classroom|section)name",
    "item_id": f"(item|question){_ID}|itemname",
}
_EVENT_HEADERS = {
    "answer": "answer|response|choice|option|selection|selected|value",
    "time": "(event)?(time|timestamp|datetime|seq|sequence|order)(utc|ms)?",
    "event": "(event|action)(type|name)?",
}
_MOST_MARKS, _LONGEST_MARK, _SAMPLED_STRINGS = 60, 12, 20_000


def is_recognised(table: Table) -> bool:
    return len(table.columns) > 3 or "student_id" in _by_header(table.columns.values(), _HEADERS)


def lacks_header(table: Table) -> bool:
    """Most of what was taken for the header recurs in the cells below it."""
    recurring = [
        pc.index(column.values, column.header).as_py() >= 0 for column in table.columns.values() if column.header
    ]
    return 2 * sum(recurring) > len(recurring) and "student_id" not in _by_header(table.columns.values(), _HEADERS)


def guess_columns(table: Table) -> tuple[dict[str, Any], dict[str, Family]]:
    """The sources of the fields that are not marks, and the families of those that are."""
    columns = list(table.columns.values())
    fields = _by_header(columns, _HEADERS)
    fields.setdefault("student_id", max(columns[:10], key=lambda own: min(len(own.raw), 0.9 * len(table.lines))))
    rest = [column for column in columns if all(column is not taken for taken in fields.values())]
    if "item_id" not in fields:
        families = assign_fields(_in_strings(rest) or _in_columns(rest, table.repeated))
    else:
        short = [Family(own.header, plain_word(own.header), _marks([own])) for own in rest if _is_short(own)]
        families, logged = (
            assign_fields([own for own in short if "event" not in own.words]),
            _by_header(rest, _EVENT_HEADERS),
        )
        if "answer" in logged and not families.keys() & {"initial", "final_darkness"}:
            answer = logged.pop("answer")
            fields, families = fields | logged, {"answer": Family(answer.header, "", _marks([answer]))}
    return {name: _source(column, table.repeated) for name, column in fields.items()}, families


def _by_header(columns: Iterable[Column], patterns: dict[str, str]) -> dict[str, Column]:
    found: dict[str, Column] = {}
    for column in sorted(columns, key=lambda own: plain_name(own.header) not in patterns):
        for name, pattern in patterns.items():
            if re.fullmatch(pattern, plain_word(column.header)):
                found.setdefault(name, column)
    return found


def _source(column: Column, repeated: set[str]) -> Any:
    return column.header if column.header and plain_name(column.header) not in repeated else {"column": column.number}


def _is_short(column: Column) -> bool:
    return len(column.raw) <= _MOST_MARKS and (pc.max(pc.utf8_length(column.values)).as_py() or 0) <= _LONGEST_MARK


def _marks(columns: Iterable[Column]) -> Counter[str]:
    return sum((column.count_marks() for column in columns), Counter())


def _in_strings(columns: list[Column]) -> list[Family]:
    """Columns of strings with a character an item, if one of them looks like answers."""
    families, has_answers = [], False
    for column in columns:
        strings = column.raw.take(column.codes[:_SAMPLED_STRINGS]).to_pylist()
        longest, characters = max(map(len, strings), default=0), Counter("".join(strings))
        characters[" "] += longest * len(strings) - characters.total()
        family = Family(column.header, plain_word(column.header), tally(characters, characters.values()))
        share = max(sum(family.marks[mark] for mark in own) for own in ("ABCDEFGHJK", "12345", "01")) / max(
            characters.total(), 1
        )
        if longest > 2 and len(family.marks) <= 20 and (share > 0.8 * family.filled or family.is_darkness):
            families.append((longest, family))
            has_answers |= share > 0.5 and len(column.raw) > min(len(strings) / 2, _MOST_MARKS)
    longest = max((length for length, _ in families), default=0)
    if not has_answers or sum(map(_is_short, columns)) > longest:
        return []
    return [family for length, family in families if 2 * length > longest or "eras" in family.words]


def _in_columns(columns: list[Column], repeated: set[str]) -> list[Family]:
    short = [column for column in columns if _is_short(column) and (column.header or any(_marks([column])))]
    if sum(not column.header or plain_name(column.header) in repeated for column in short) > len(short) / 3:
        return _by_number(list(filter(_is_short, columns)))
    by_ending, by_shape = defaultdict(list), defaultdict(list)
    for column in short:
        if parts := re.fullmatch(r"(.*?)(\d+)(\D*)", column.header):
            padding = f":0{len(parts[2])}" if parts[2].startswith("0") else ""
            by_ending["{item}" + parts[3]].append(column)
            by_shape[parts[1], parts[3]].append((column, padding))
        elif parts := re.fullmatch(r"(?i).+?([_. -](eras[a-z]*|initial|final|first|second))?", column.header):
            by_ending["{item}" + (parts[1] or "")].append(column)
    shapes = {
        f"{before}{{position{max(padding for _, padding in own)}}}{after}": [column for column, _ in own]
        for (before, after), own in by_shape.items()
    }
    candidates = [_families(by_ending), _families(shapes)]
    return max(candidates, key=lambda families: len(assign_fields(families)))


def _families(groups: dict[str, list[Column]]) -> list[Family]:
    """Stray columns, such as a grade, make groups that are much smaller than the items'."""
    largest = max(map(len, groups.values()), default=0)
    numbered = {
        pattern: [own for own in columns if re.search(r"\d", own.header)] or columns
        for pattern, columns in groups.items()
    }
    return [
        Family(pattern, plain_word(re.sub(r"\{.*\}", "", pattern)), _marks(columns))
        for pattern, columns in numbered.items()
        if 2 * len(columns) >= largest
    ]


def _by_number(columns: list[Column]) -> list[Family]:
    """Answers alone, or in turn with their erasures, or followed by them."""
    full = [own for own in columns if own.recode(lambda text: text.upper() in [*"ABCDE12345"], bool).mean() > 0.5]
    full = [own for own in full if len(own.raw) > 1]
    if len(full) < 2:
        return []
    first, step = full[0].number, full[-1].number - full[-2].number
    others = [own for own in columns if own.number > first and all(own is not answers for answers in full)]
    return [
        Family({"column": own[0].number, "step": step}, "", _marks(own)) for own in (full, others) if any(_marks(own))
    ]
