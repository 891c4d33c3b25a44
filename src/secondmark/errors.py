"""The errors that secondmark raises on purpose."""

import re
from collections.abc import Iterable
from typing import ClassVar, Literal, Self

Cause = Literal["input", "passing", "program"]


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


def changed_while_read(name: str) -> InputError:
    return InputError(f"{name}: the file changed while it was being read. Run again once it is complete.")


def changed_since_sealed(file: object) -> InputError:
    return InputError(f"{file}: changed or removed since the run was sealed. Restore it from a copy.")
