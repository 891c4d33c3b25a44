"""The wording that messages and reports share."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import islice, pairwise
from shlex import quote
from typing import Any

_MOST_LISTED, _LONGEST_QUOTE = 12, 40


def without_records(message: str, known: Collection[str]) -> str:
    """Blank out what the message quotes from a file, unless it is a single mark or one of the `known` names."""
    blanked = re.sub(r'"([^"]*)"', lambda text: text[0] if len(text[1]) < 2 or text[1] in known else '"..."', message)
    return re.sub(r"(?i)(\.xls.?)\[[^\]]*\]", r"\1[...]", re.sub(r'"\.\.\."(, "\.\.\.")+', '"..."', blanked))


def quoted(text: str) -> str:
    """Text from a user's file, cut short and with control characters spelt out, so that it is safe to print."""
    short = (text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...").replace('"', "'")
    return f'"{printable(short)}"'


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(own if own.isprintable() else repr(own)[1:-1] for own in text)


def listed(names: Iterable[str]) -> str:
    everything = list(names)
    shown = ", ".join(map(quoted, everything[:_MOST_LISTED])) or "none"
    return shown + (f" and {len(everything) - _MOST_LISTED:,} more" if len(everything) > _MOST_LISTED else "")


def place_of(row: Any) -> str:
    """For any row that knows its file and line: a series, a dictionary or a named tuple."""
    fields = row._asdict() if hasattr(row, "_asdict") else row
    return f"{fields['source_file']} line {fields['source_line']}"


def options_for(ids: Mapping[str, str | None]) -> str:
    """As they are typed on the command line."""
    return " ".join(f"--{name.removesuffix('_id')} {quote(value)}" for name, value in ids.items() if value is not None)


def other_lines(files: Iterable[str], lines: Iterable[int], total: int) -> str:
    """A sentence with the places after the first, if there are any. It begins with a space."""
    places = list(islice(zip(files, lines, strict=False), _MOST_LISTED + 1))
    shown = [f"{line}" if file == before else f"{file} line {line}" for (before, _), (file, line) in pairwise(places)]
    more = f" and {total - len(places):,} more" if total > len(places) else ""
    return f" Also at {'line ' * shown[0].isdigit()}{', '.join(shown)}{more}." if shown else ""


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
