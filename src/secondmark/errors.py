"""The errors that secondmark raises on purpose, and the wording that their messages share."""

import re
from collections.abc import Collection, Iterable
from itertools import islice, pairwise
from typing import Any, ClassVar, Literal, Self

Cause = Literal["input", "passing", "program"]

_MOST_LISTED, _LONGEST_QUOTE = 12, 40


class InputError(ValueError):
    """The input or the settings are at fault. Each problem names its place and its remedy.

    `warnings` are the lesser faults that were found on the way.
    """

    def __init__(self, *problems: str, warnings: Iterable[str] = ()) -> None:
        super().__init__(*problems)
        self.problems, self.warnings = problems, tuple(warnings)

    def __str__(self) -> str:
        return "\n".join(self.problems)


class ServiceError(RuntimeError):
    """Prefect or Dask could not be started or reached, or a run ended without a result."""


class StageError(RuntimeError):
    """A stage failed. Prefect stores this message, so `summary` quotes no record."""

    _WORDS: ClassVar[dict[Cause, str]] = {
        "input": "refused the input",
        "passing": "met a fault that may pass",
        "program": "failed",
    }

    def __init__(self, stage: str, cause: Cause, summary: str) -> None:
        super().__init__(stage, cause, summary)
        self.stage, self.cause, self.summary = stage, cause, summary

    def __str__(self) -> str:
        return f"The {self.stage} stage {self._WORDS[self.cause]}: {self.summary}"

    @classmethod
    def parse(cls, message: str | None) -> Self | None:
        """The error that a flow run's final message came from."""
        for cause, words in cls._WORDS.items():
            if found := re.fullmatch(rf"The (\w+) stage {words}: (.*)", message or "", re.DOTALL):
                return cls(found[1], cause, found[2])
        return None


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
    """For any row, a series or a dictionary, that knows its file and line."""
    return f"{row['source_file']} line {row['source_line']}"


def other_lines(files: Iterable[str], lines: Iterable[int], total: int) -> str:
    """A sentence with the places after the first, if there are any. It begins with a space."""
    places = list(islice(zip(files, lines, strict=False), _MOST_LISTED + 1))
    shown = [f"{line}" if file == before else f"{file} line {line}" for (before, _), (file, line) in pairwise(places)]
    more = f" and {total - len(places):,} more" if total > len(places) else ""
    return f" Also at {'line ' * shown[0].isdigit()}{', '.join(shown)}{more}." if shown else ""


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
