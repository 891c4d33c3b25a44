"""Bytes as UTF-8 text with lines of a bounded length."""

import re

from bs4.dammit import UnicodeDammit

from secondmark.errors import InputError
from secondmark.phrases import counted
from secondmark.schemas.limits import MOST_LINE_BYTES

LINE_BREAK = r"\r\n|\r|\n"
_BYTE_ENCODINGS = ("cp1252", "latin-1")
# UTF-8 for a Latin letter, punctuation, a byte order mark, or two letters of another script. Other sequences that are
# valid UTF-8 also occur in Windows-1252, such as an accented capital before a curly apostrophe.
_UTF8_LETTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|[\xe1\xe2\xef][\x80-\xbf]{2}|(?:[\xc6-\xed][\x80-\xbf]+){2}")


def as_utf8(name: str, content: bytes) -> bytes:
    decoded = UnicodeDammit(content or b"\n", user_encodings=["utf-8", *_BYTE_ENCODINGS])
    if decoded.original_encoding in _BYTE_ENCODINGS and (letter := _UTF8_LETTER.search(content)):
        raise _mixed_encodings(name, content, letter.start())
    encoded, start = (decoded.unicode_markup or "").rstrip("\x1a").encode(), 0
    while (end := start + MOST_LINE_BYTES + 1) <= len(encoded):
        last_break = max(encoded.rfind(b"\n", start, end), encoded.rfind(b"\r", start, end))
        if last_break < 0:
            raise InputError(
                f"{name} line {line_at(encoded, start)}: the line is longer than {MOST_LINE_BYTES // 2**20} MiB. "
                "Export the file again, with a line for each record."
            )
        start = last_break + 1
    return encoded


def _mixed_encodings(name: str, content: bytes, letter_offset: int) -> InputError:
    valid, *after_strays = re.split("[\udc80-\udcff]", content.decode(errors="surrogateescape"))
    offset = len(valid.encode())
    return InputError(
        f"{name} line {line_at(content, offset)}: the byte 0x{content[offset]:02X} is not UTF-8, although line "
        f"{line_at(content, letter_offset)} is written in it ({counted(len(after_strays), 'such byte')}). "
        "Open the file as UTF-8, type the character again, and save it."
    )


def line_at(text: bytes, offset: int) -> int:
    return max(text.count(b"\n", 0, offset), text.count(b"\r", 0, offset)) + 1


def cut_short(name: str, line: int) -> InputError:
    return InputError(
        f"{name} line {line}: the file ends in the middle of this row, so it seems to be cut short. "
        "Get the whole file. If no later rows are missing, add a line break at its end."
    )
