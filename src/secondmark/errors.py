"""The errors that secondmark raises on purpose."""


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

    def __init__(self, stage: str, details_file: str, bad_input: bool, transient: bool) -> None:
        super().__init__(stage, details_file, bad_input, transient)
        self.stage, self.details_file, self.bad_input, self.transient = stage, details_file, bad_input, transient

    def __str__(self) -> str:
        outcome = "refused the input" if self.bad_input else "failed"
        return f"The {self.stage} stage {outcome}. The details are in {self.details_file}"
