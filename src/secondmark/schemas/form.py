"""The parameters of a flow run, as the Prefect UI shows them."""

from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from secondmark.schemas.section import Section

UNCHANGED: Final = "as in the settings"
_ZERO = "0 keeps the value in the settings."
_UNITS = "If an id recurs, put its parents' before it, as in D01/S003. These are added to those in the settings."

# The form's fields take line breaks, and a pasted path often ends in one.
Line = Annotated[str, StringConstraints(strip_whitespace=True)]


class ClusterOptions(Section):
    """Where the numerical work runs. Results do not depend on it."""

    workers: int = Field(default=0, ge=0, le=256, description="Local Dask workers. 0 is one for each core.")
    scheduler: str = Field(default="", description="The address of a Dask scheduler to use instead.")
    tls_ca_file: str = Field(default="", title="TLS authority", description="The path of its CA's certificate.")
    tls_cert: str = Field(default="", title="TLS certificate", description="The path of our certificate.")
    tls_key: str = Field(default="", title="TLS key", description="The path of our key, unless it is in that file.")

    @property
    def has_tls(self) -> bool:
        return bool(self.tls_ca_file or self.tls_cert or self.tls_key)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("Give --workers or --scheduler, not both.")
        if self.has_tls and not (self.tls_ca_file and self.tls_cert and self.scheduler.startswith("tls://")):
            raise ValueError("TLS needs --tls-ca-file, --tls-cert and a --scheduler that begins with tls://.")
        return self


Extracts = Annotated[list[Line], Field(description="The full path of each scanner extract.")]
Key = Annotated[Line, Field(description="The full path of the answer key. Give a corrected key here.")]
Model = Annotated[
    Literal["as in the settings", "nrm", "3pl", "2pl", "rasch"],
    Field(description="The item model. The nominal one, nrm, is usual."),
]
Ability = Annotated[
    Literal["as in the settings", "map", "ml"],
    Field(description="Maximum a posteriori, the usual one, or maximum likelihood."),
]
FalseDiscoveryRate = Annotated[
    float, Field(ge=0, le=0.25, description=f"The expected share of false flags, usually 0.05. {_ZERO}")
]
GroupSd = Annotated[
    float, Field(ge=0, description=f"The states' rule for classes, schools and districts, usually 3. {_ZERO}")
]
StudentSd = Annotated[float, Field(ge=0, description=f"The states' rule for single sheets, usually 4. {_ZERO}")]
Districts = Annotated[tuple[Line, ...], Field(description="Each by its district_id.")]
Schools = Annotated[tuple[Line, ...], Field(description=_UNITS)]
Classes = Annotated[tuple[Line, ...], Field(description=_UNITS)]
SettingsFile = Annotated[Line, Field(description="The full path of a TOML file. It is read again at each retry.")]
ItemParameters = Annotated[Line, Field(description="The full path of item parameters to use instead of calibrating.")]
Norms = Annotated[Line, Field(description="The folder of an earlier run, to screen against its norms.")]
Out = Annotated[Line, Field(description="Where runs and reusable results are kept.")]
Inbox = Annotated[Line, Field(description="The folder whose sub-folders are administrations.")]


def changed(value: Any) -> Any:
    """None where the form leaves a setting alone."""
    return None if value in (UNCHANGED, 0) else value
