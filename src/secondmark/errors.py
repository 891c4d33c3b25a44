"""The errors that secondmark raises on purpose, and the wording that their messages share."""

from collections.abc import Iterable
from typing import Literal

Cause = Literal["input", "service", "system", "program"]

_MOST_LISTED, _LONGEST_QUOTE = 12, 40


class InputError(ValueError):
    """The input or the settings are at fault. Each problem names its place and its remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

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


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
