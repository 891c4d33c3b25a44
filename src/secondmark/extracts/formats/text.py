"""Bytes as UTF-8 text with lines of a bounded length."""

from bs4.dammit import UnicodeDammit

from secondmark.errors import InputError
from secondmark.schemas.limits import MOST_LINE_BYTES

LINE_BREAK = r"\r\n|\r|\n"


def as_utf8(name: str, content: bytes) -> bytes:
    text = UnicodeDammit(content or b"\n", user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    encoded, start = text.rstrip("\x1a").encode(), 0
    while (end := start + MOST_LINE_BYTES + 1) <= len(encoded):
        last_break = max(encoded.rfind(b"\n", start, end), encoded.rfind(b"\r", start, end))
        if last_break < 0:
            raise InputError(
                f"{name} line {line_at(encoded, start)}: the line is longer than {MOST_LINE_BYTES // 2**20} MiB. "
                "Export the file again, with a line for each record."
            )
        start = last_break + 1
    return encoded


def line_at(text: bytes, offset: int) -> int:
    return max(text.count(b"\n", 0, offset), text.count(b"\r", 0, offset)) + 1


def cut_short(name: str, line: int) -> InputError:
    return InputError(
        f"{name} line {line}: the file ends in the middle of this row, so it seems to be cut short. "
        "Get the whole file. If no later rows are missing, add a line break at its end."
    )
