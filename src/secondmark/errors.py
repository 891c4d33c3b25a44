"""The errors that secondmark raises on purpose, and the wording that their messages share."""

from collections.abc import Iterable
from itertools import islice, pairwise
from typing import Literal

Cause = Literal["input", "service", "system", "program"]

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
    """Prefect or Dask could not be started or reached."""


class StageError(RuntimeError):
    """A stage failed. The details may quote student records, so they are in a private file and not in the message."""

    def __init__(self, stage: str, details_file: str, cause: Cause) -> None:
        super().__init__(stage, details_file, cause)
        self.stage, self.details_file, self.cause = stage, details_file, cause

    def __str__(self) -> str:
        outcome = "refused the input" if self.cause == "input" else "failed"
        return f"The {self.stage} stage {outcome}. The details are in {self.details_file}"


def quoted(text: str) -> str:
    """Text from a user's file, cut short and with control characters spelt out, so that it is safe to print."""
    short = text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."
    return '"' + "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in short) + '"'


def listed(names: Iterable[str]) -> str:
    everything = list(names)
    shown = ", ".join(map(quoted, everything[:_MOST_LISTED])) or "none"
    return shown + (f" and {len(everything) - _MOST_LISTED:,} more" if len(everything) > _MOST_LISTED else "")


def other_lines(files: Iterable[str], lines: Iterable[int], total: int) -> str:
    """A sentence with the places after the first, if there are any. It begins with a space."""
    places = list(islice(zip(files, lines, strict=False), _MOST_LISTED + 1))
    shown = [f"{line}" if file == before else f"{file} line {line}" for (before, _), (file, line) in pairwise(places)]
    more = f" and {total - len(places):,} more" if total > len(places) else ""
    return f" Also at {'line ' * shown[0].isdigit()}{', '.join(shown)}{more}." if shown else ""


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
