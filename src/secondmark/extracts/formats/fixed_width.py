"""Fixed-width text, as one column of whole lines."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from secondmark.extracts.formats.text import cut_short
from secondmark.extracts.table import Column, Table
from secondmark.schemas.input_settings import Source

_BLANKS = " \t\x1a"
_FILLER = "\N{ZERO WIDTH SPACE}"
# So many lines of one length are no coincidence.
_CONVINCING_LINES = 5


def read_fixed_width(name: str, text: bytes, header_lines: int, end: int) -> Table:
    """`end` is the last position that the layout reads."""
    every_line = _count_as_written(pa.array(text.splitlines()[header_lines:], pa.large_string()))
    lengths, trimmed = (pc.utf8_length(part).to_numpy() for part in (every_line, pc.utf8_rtrim(every_line, _BLANKS)))
    filled = np.flatnonzero(trimmed)
    lengths, trimmed, lines = lengths[filled], trimmed[filled], filled + header_lines + 1

    usual = np.bincount(lengths, minlength=1).argmax()
    short = lengths < min(usual, end)
    if len(lines) and short[-1] and filled[-1] == len(every_line) - 1 and not text.endswith((b"\n", b"\r")):
        # Where trailing blanks were cut off, a short last line is as likely as any other.
        others_as_short = (lengths[:-1] <= lengths[-1]).any()
        if not others_as_short:
            raise cut_short(name, lines[-1])
    # If blanks were kept and nearly every line has one length, a line of another has lost or gained characters.
    is_uniform = len(lines) and (lengths == usual).mean() >= 0.9 and (trimmed < lengths)[lengths == usual].any()
    malformed = (lengths != usual) & bool(is_uniform)
    column = Column.of("", 1, every_line).take(filled[~malformed])
    return Table(name, 0, {"#1": column}, set(), lines[~malformed], lines[malformed])


def unread_spans(lines: Column, sources: Iterable[Source]) -> list[str]:
    """The runs of positions that no source reads and that hold something in some line, as in 4-9."""
    longest = pc.max(pc.utf8_length(lines.raw)).as_py() or 0
    read = [position for source in sources for position in source.line_positions]
    is_unread = ~np.isin(np.arange(1, longest + 1), read)
    return [
        f"{run.start + 1}-{run.stop}" if len(run) > 1 else str(run.stop)
        for run in runs_of(is_unread)
        if pc.max(pc.binary_length(pc.utf8_trim(lines.cut(run.start + 1, len(run)), _BLANKS + _FILLER))).as_py()
    ]


def runs_of(chosen: NDArray[np.bool_]) -> list[range]:
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False))
    return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def _count_as_written(lines: pa.Array) -> pa.Array:
    """Some programs pad accented text to a width in bytes. A filler for each extra byte then restores the positions."""
    plain = pc.string_is_ascii(lines).to_numpy(zero_copy_only=False)
    if plain.all():
        return lines
    composed, sizes = pc.utf8_normalize(lines, "NFC"), pc.binary_length(lines).to_numpy()
    usual = np.bincount(sizes[plain & (sizes > 0)] if (plain & (sizes > 0)).any() else sizes).argmax()
    by_characters = (pc.utf8_length(composed).to_numpy()[~plain] == usual).sum()
    by_bytes = (sizes[~plain] == usual).sum()
    if by_bytes <= by_characters or (by_bytes < _CONVINCING_LINES and (sizes[sizes > 0] != usual).any()):
        return composed
    for extra, letters in ((2, r"\x{800}-\x{ffff}"), (3, r"\x{10000}-\x{10ffff}"), (1, r"\x{80}-\x{7ff}")):
        lines = pc.replace_substring_regex(lines, f"[{letters}]", r"\0" + _FILLER * extra)
    return lines
