"""The wording that messages and reports share."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import groupby, islice, pairwise
from shlex import quote
from typing import Any

_MOST_LISTED, _LONGEST_QUOTE = 12, 40
# A message's own words end in one of these before a quotation mark. A quoted text never does.
_BEFORE_QUOTE = " ("
_QUOTED_TEXT = re.compile(rf'(?<=")[^"\n]*[^"\n{_BEFORE_QUOTE}](?=")')
_WORKSHEET_TITLE = re.compile(r"\.\w+\[([^\]]*)\]")


def without_records(message: str, known: Collection[str]) -> str:
    """Blank out worksheets' titles and each quoted text, unless it is a single mark or one of the `known` names.

    Quotation marks are not paired off, because a file's name may hold one. What lies between any two neighbouring marks
    is judged alone, by whether `quoted` could have written it. So a stray mark can blank more, but never less.
    """
    spans = [text.span() for text in _QUOTED_TEXT.finditer(message) if len(text[0]) > 1 and text[0] not in known]
    spans += [title.span(1) for title in _WORKSHEET_TITLE.finditer(message)]
    hidden = {position for start, end in spans for position in range(start, end)}
    stretches = groupby(enumerate(message), key=lambda entry: entry[0] in hidden)
    pieces = ["..." if is_hidden else "".join(letter for _, letter in stretch) for is_hidden, stretch in stretches]
    return re.sub(r'"\.\.\."(, "\.\.\.")+', '"..."', "".join(pieces))


def quoted(text: str) -> str:
    """Text from a user's file, cut short and with control characters spelt out, so that it is safe to print.

    `without_records` relies on it to hold no quotation mark or line break, and not to end as a message's words do.
    """
    short = text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."
    shown = printable(short.replace('"', "'"))
    if shown.endswith(tuple(_BEFORE_QUOTE)):
        shown = f"{shown[:-1]}\\x{ord(shown[-1]):02x}"
    return f'"{shown}"'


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
