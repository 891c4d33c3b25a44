"""Extracts with a row for each sheet."""

import numpy as np

from secondmark.errors import InputError
from secondmark.extracts.cells import Cells, Labels
from secondmark.extracts.erased_checks import Alignment, refuse_trimmed_strings
from secondmark.extracts.extract import Extract
from secondmark.extracts.forms import Forms, Item
from secondmark.extracts.item_columns import ByHeader, InString, ItemColumns, item_columns
from secondmark.extracts.sheets import Sheets, header_rows, not_given, whole_sheet_records
from secondmark.phrases import listed
from secondmark.schemas.input_settings import Layout, Source
from secondmark.schemas.layouts import ERASED_SUFFIX, MARK_FIELDS
from secondmark.schemas.spelling import is_pattern
from secondmark.schemas.stages import Codes


def read_wide(extract: Extract, forms: Forms, labels: Labels) -> Sheets:
    sheets, cells, sources = extract.sheets(), Cells(extract, labels), mark_sources(extract.layout)
    form = forms.of(sheets)
    used = {number: forms.items[number] for number in np.unique(form[form >= 0])}
    last = max((item.position for items in used.values() for item in items), default=0)
    fields = {name: item_columns(extract.table, name, source, last) for name, source in sources.items()}
    keyed = forms.keyed_items()
    warnings = _check_columns(extract, fields, [item for items in used.values() for item in items], keyed)

    read: dict[tuple[object, ...], tuple[Codes, Codes]] = {}

    def marks(item: Item) -> tuple[Codes, Codes] | None:
        place = (item.counted, *(field.slot(item) for field in fields.values()))
        if place not in read:
            columns = {name: field.get(item) for name, field in fields.items() if field.has(item)}
            if "final" not in columns or ("final_darkness" in fields and len(columns) < len(fields)):
                return None
            read[place] = cells.read(columns, item.counted)
        return read[place]

    width, answers = max(map(len, used.values()), default=0), fields["final"]
    final, erased = not_given(width, len(sheets)), not_given(width, len(sheets))
    strays = np.zeros(len(sheets), np.int64)
    alignment = Alignment()
    for number, items in used.items():
        rows = np.flatnonzero(form == number) if len(used) > 1 or form.min() < 0 else np.s_[:]
        for column, item in enumerate(items):
            if pair := marks(item):
                final[column, rows], erased[column, rows] = pair[0][rows], pair[1][rows]
        alignment.add(items, final, erased, np.flatnonzero(form == number))
        for item in _foreign_items(answers, items, keyed):
            if pair := marks(item):
                strays[rows] += pair[0][rows] >= 0
    if isinstance(fields.get("erased"), InString) and not sources["erased"].start:
        refuse_trimmed_strings(extract.table, erased)
    cells.refuse_flags(forms.key["key"])
    earlier = "initial" if "initial" in fields else "erased"
    alignment.refuse_shift(extract.table, earlier, in_string=isinstance(fields.get(earlier), InString))
    in_string = isinstance(answers, InString)
    sheets = sheets.assign(form=form, malformed=0, stray_marks=strays * (not in_string), overlong=strays * in_string)
    patterns = {name: source.header for name, source in sources.items() if is_pattern(source.header or "")}
    final, erased = (part.T for part in (final, erased))
    return Sheets(sheets, final, erased, whole_sheet_records(sheets), header_rows(extract, patterns), warnings)


def mark_sources(layout: Layout) -> dict[str, Source]:
    declared = {name: source for name, source in layout.columns.items() if name in MARK_FIELDS}
    defaults = {"final": Source(header="{item}")}
    if "initial" not in declared and not layout.is_fixed_width:
        defaults["erased"] = Source(header="{item}" + ERASED_SUFFIX)
    return defaults | {str(name): source for name, source in declared.items()}


def _foreign_items(answers: ItemColumns, items: list[Item], keyed: list[Item]) -> list[Item]:
    """The places where a sheet of this form should have no answers."""
    if isinstance(answers, InString):
        after = max(item.position for item in items) + 1
        return [Item("", position, False) for position in range(after, answers.length + 1)]
    own = {answers.slot(item) for item in items}
    slots = {answers.slot(item): item for item in keyed if item.position or isinstance(answers, ByHeader)}
    return [item for slot, item in slots.items() if slot not in own]


def _check_columns(extract: Extract, fields: dict[str, ItemColumns], items: list[Item], keyed: list[Item]) -> list[str]:
    """Refuses an extract that does not fit the key, and warns of columns that it does not use."""
    table, needed = extract.table, list(dict.fromkeys(item for item in items if item.counted))
    named = {name: field for name, field in fields.items() if isinstance(field, ByHeader)}
    known = {field.slot(item) for field in named.values() for item in keyed}
    numbers = [number for field in fields.values() for number in field.numbers(keyed)]
    unused = extract.unused(numbers)
    missing = {name: [item for item in needed if not field.has(item)] for name, field in fields.items()}

    def names(field: str) -> str:
        return listed(
            dict.fromkeys(named[field].slot(item) if field in named else item.name for item in missing[field])
        )

    problems, headers = table.header_problems([], known), listed(column.title for column in unused.values())
    unkeyed = [name for name in unused if name.endswith(ERASED_SUFFIX) and name.removesuffix(ERASED_SUFFIX) in unused]
    if "final" in named and (missing["final"] or unkeyed):
        problems.append(
            f"{table.header_place}: the key and the extract name items differently. Only in the key: {names('final')}. "
            f"Only in the extract: {headers}. Give each item the same name in both files, or declare the layout."
        )
    for name in fields:
        if name in extract.layout.columns and missing[name] and not (name in named and missing["final"]):
            problems.append(
                f"{table.header_place}: {name} under [layout.columns] finds nothing for {names(name)} of the key. "
                "Correct the layout or the key."
            )
    if "erased" in fields and "erased" not in extract.layout.columns and not missing["final"]:
        misnamed = [column.header for name, column in unused.items() if "eras" in name and name not in unkeyed]
        if 0 < len(missing["erased"]) < len(needed):
            problems.append(
                f"{table.header_place}: other items have a column of erased marks, but there is no {names('erased')}. "
                "Add it, empty if nothing was erased."
            )
        if missing["erased"] and len(misnamed) >= len(missing["erased"]) > 1:
            problems.append(
                f"{table.header_place}: {listed(misnamed)} look like erased marks, but are not named as in "
                f"{listed([named['erased'].slot(missing['erased'][0])])}. Give their pattern under [layout.columns]."
            )
    if problems:
        raise InputError(*problems)
    return extract.ignored(numbers) if needed else []
