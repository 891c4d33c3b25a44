"""The starter settings file: what was guessed, and every other setting as a comment."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from secondmark.extracts.erased_checks import are_flags
from secondmark.extracts.formats.files import is_text, read_tables
from secondmark.extracts.formats.heading import Heading, NoHeader
from secondmark.extracts.starter.columns import guess_columns, is_recognised, lacks_header
from secondmark.extracts.starter.marks import Family, guess_codes
from secondmark.extracts.starter.spans import guess_spans
from secondmark.extracts.table import Table
from secondmark.phrases import quoted
from secondmark.schemas.input_settings import Layout
from secondmark.schemas.layouts import ERASED_SUFFIX
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.settings import Settings
from secondmark.schemas.spelling import plain_name

_USUAL = {"final": "{item}", "erased": "{item}" + ERASED_SUFFIX}
_MOST_CODES = 12
_EXAMPLES = {
    "layout.columns": [
        'As in student_id = "SSID", final = "Q{position}", erased = { start = 70, length = 50 } or '
        'mode = { value = "paper" }.'
    ],
    "key.columns": ['As in item_id = "Item".'],
}


def draft_settings(file: InputFile | None) -> str:
    guessed, notes = _guess(file) if file else ({}, {})
    sections = dict(Settings()) | {"layout": Layout()}
    lines = [
        f"# Settings for secondmark{f', guessed from {quoted(file.name)}. Check each line' if file else ''}.",
        "# A setting behind a # shows its default.",
    ]
    for name, section in sections.items():
        lines += _section(name, section, guessed.get(name, {}), _EXAMPLES | notes)
    return "\n".join(lines)


def _guess(file: InputFile) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """The settings by section, and comments for some sections."""
    notes = []
    if tables := _read_columns(file):
        table = tables[0]
        fields, families = guess_columns(table)
        for other in (other for other in tables[1:] if other.columns.keys() == table.columns.keys()):
            for name, family in guess_columns(other)[1].items():
                families.get(name, family).marks.update(family.marks)
        layout: dict[str, Any] = {"columns": fields}
        if not isinstance(fields["student_id"], str):
            layout["header_lines"] = table.header_line
    else:
        layout, families, others = guess_spans(read_tables(file, Heading(), fixed_width=1)[0])
        notes = ["Split student_id if it spans several fields, such as school_id and class_id."]
        notes += [f"Not named yet: {_toml(span)}" for span in others]
    if not families.keys() & {"erased", "initial", "answer"}:
        notes.append("No erased marks were found. If there are some, give them as erased.")
    columns = layout["columns"] | {name: family.source for name, family in families.items()}
    by_darkness = "final_darkness" in families
    layout["columns"] = {
        name: source
        for name, source in columns.items()
        if plain_name(str(source)) not in (name, _USUAL.get(name)) or (by_darkness and name in families)
    }
    none = Family({}, "", Counter())
    final, erased, initial, answer = (
        families.get(name, none).marks for name in ("final", "erased", "initial", "answer")
    )
    if are_flags(final, erased):
        notes.append(
            "The erased columns seem to hold flags, and not the marks that were erased. A run will refuse them."
        )
        erased = Counter()
    codes = guess_codes(final + answer, erased + initial, by_darkness)
    if sum(map(len, codes.values())) > _MOST_CODES + len(codes.get("options", [])):
        codes, notes = {}, [*notes, "The marks are too varied to be answers, so check where they are."]
    comments = {"layout.columns": _EXAMPLES["layout.columns"] + notes}
    comments["marks"] = ["These codes occur, but their meanings are guesses."] * bool(codes)
    return {"layout": layout, "marks": codes}, comments


def _read_columns(file: InputFile) -> list[Table]:
    """The file's tables, the largest first. There are none in fixed-width text."""
    try:
        tables = read_tables(file, Heading("student_id"))
    except NoHeader:
        try:
            tables = read_tables(file, Heading())
        except NoHeader:
            if not is_text(file):
                raise
            return []
    tables.sort(key=lambda table: -len(table.lines) * len(table.columns))
    if is_text(file) and not is_recognised(tables[0]):
        return []
    return read_tables(file, Heading(lines=tables[0].header_line - 1)) if lacks_header(tables[0]) else tables


def _section(name: str, section: BaseModel, guessed: dict[str, Any], notes: dict[str, list[str]]) -> Iterator[str]:
    yield from ("", f"[{name}]", *(f"# {note}" for note in notes.get(name, [])))
    inner: list[str] = []
    for field, declared in type(section).model_fields.items():
        value, path = getattr(section, field), f"{name}.{field}"
        if isinstance(value, BaseModel):
            inner += _section(path, value, {}, notes)
        elif path in notes:
            inner += ["", f"[{path}]", *(f"# {note}" for note in (declared.description, *notes[path]))]
            inner += [f"{own} = {_toml(source)}" for own, source in guessed.get(field, {}).items()]
        elif field in guessed:
            yield f"{field} = {_toml(guessed[field])}  # {declared.description}"
        else:
            yield f"# {field} = {'' if value is None else _toml(value)}  # {declared.description}"
    yield from inner


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name} = {_toml(part)}" for name, part in value.items()) + " }" if value else "{}"
    return json.dumps(value, ensure_ascii=False)
