"""Guess the layout of fixed-width lines from the characters at each position."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from secondmark.errors import InputError
from secondmark.extracts.formats.fixed_width import runs_of
from secondmark.extracts.starter.marks import FILLERS, Family
from secondmark.extracts.table import Table
from secondmark.schemas.spelling import tally
from secondmark.stats.shards import even_sample

_SAMPLED_LINES, _WIDEST = 20_000, 5_000
Characters = NDArray[np.uint8]


def guess_spans(table: Table) -> tuple[dict[str, Any], dict[str, Family], list[dict[str, int]]]:
    """The layout without its marks, the families of those, and the other spans that hold something."""
    (column,) = table.columns.values()
    sample = column.codes[even_sample(len(column.codes), _SAMPLED_LINES)]
    lines = [line[:_WIDEST].encode("ascii", "replace").upper() for line in column.raw.take(sample).to_pylist()]
    text = np.array(lines, "S").view(np.uint8).reshape(len(lines), -1).clip(min=ord(" "))
    filled = ~_among(text, " " + "".join(FILLERS))

    def answers_in(alphabet: str) -> tuple[range, NDArray[np.bool_]]:
        is_option = _among(text, alphabet)
        likely = (is_option.mean(axis=0) > 0.4) & (is_option.sum(axis=0) >= 0.75 * filled.sum(axis=0))
        varied = np.flatnonzero((text != text[-1]).mean(axis=0) > 0.01)
        inner = [varied[np.isin(varied, run)] for run in runs_of(likely)]
        return max((range(own[0], own[-1] + 1) for own in inner if len(own)), key=len, default=range(0)), is_option

    answers, is_option = max(map(answers_in, ("ABCDEFGHJK", "12345", "01")), key=lambda found: len(found[0]))
    spans = {"final": answers}
    sparse = np.flatnonzero(
        (is_option.mean(axis=0) < 0.4) & (2 * is_option.sum(axis=0) > (filled & (text != ord("0"))).sum(axis=0))
    )
    if len(answers) > 1 and len(sparse := sparse[sparse >= answers.stop]) > 1:
        spans["erased"] = _erasures(text, is_option, answers, sparse)
    taken = np.isin(np.arange(text.shape[1]), [place for span in spans.values() for place in span])
    others = runs_of(((text != ord(" ")).mean(axis=0) > 0.01) & ~taken)
    if len(answers) < 2 or not others:
        raise InputError(
            f"{table.name}: found neither a header nor lines with an id and a string of answers. "
            "Run secondmark init without a file, and fill in [layout.columns]."
        )
    student = max(others, key=lambda span: min(len(np.unique(text[:, span], axis=0)), 0.9 * len(text)))
    layout: dict[str, Any] = {"columns": {"student_id": _source(student)}}
    is_title = (filled & ~is_option)[:, answers].mean(axis=1) > 0.4
    if is_title[0] and not is_title[-1]:
        layout["header_lines"] = int(table.lines[0])
        text = text[1:]
    families = {
        name: Family(_source(span), "", _marks(text[:, span.start : span.stop])) for name, span in spans.items()
    }
    return layout, families, [_source(span) for span in others if span != student]


def _erasures(text: Characters, is_option: NDArray[np.bool_], answers: range, sparse: NDArray[np.intp]) -> range:
    """An erased mark differs from the final one, which tells where the string starts if its first items have none."""
    padded = np.pad(np.where(is_option, text, 0), ((0, 0), (0, len(answers))))

    def misfit(start: int) -> tuple[int, int]:
        window = padded[:, start : start + len(answers)]
        return -np.isin(sparse, range(start, start + len(answers))).sum(), (window == text[:, answers]).sum()

    start = min(range(answers.stop, sparse[-1] + 1), key=misfit)
    return range(start, start + len(answers))


def _among(text: Characters, alphabet: str) -> NDArray[np.bool_]:
    return np.isin(text, list(alphabet.encode()))


def _marks(text: Characters) -> Any:
    return tally(map(chr, range(256)), np.bincount(text.ravel(), minlength=256))


def _source(span: range) -> dict[str, int]:
    return {"start": span.start + 1, "length": len(span)}
