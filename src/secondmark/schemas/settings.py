"""The settings file."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _as_text(code: Any) -> Any:
    return str(code) if type(code) is int else code


Codes = tuple[Annotated[str, BeforeValidator(_as_text)], ...]
ModelName = Literal["nrm", "3pl", "2pl", "rasch"]
AbilityMethod = Literal["map", "ml"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class MarkSettings(Section):
    options: Codes = Field(default=(), description="The answer options. Empty: take them from the key and the extract.")
    omitted: Codes = Field(default=(), description="Codes for an item left blank, beside the empty cell.")
    multiple: Codes = Field(default=(), description="Codes for more than one mark.")


class ValidationSettings(Section):
    max_excluded_share: float = Field(
        default=0.05, ge=0, le=1, description="The run stops if more than this share of the sheets is faulty."
    )


class CalibrationSettings(Section):
    model: ModelName | None = Field(
        default=None, description="Unset: nrm, or the model of the supplied item parameters."
    )
    max_iterations: int = Field(default=500, ge=1, le=10_000, description="A fit that needs more has not converged.")


class ScoringSettings(Section):
    ability: AbilityMethod = Field(default="map", description="Maximum a posteriori, or maximum likelihood on [-4, 4].")


class ScreenSettings(Section):
    false_discovery_rate: float = Field(
        default=0.05, gt=0, le=0.25, description="The expected share of false flags among the flags of one level."
    )


class Settings(Section):
    marks: MarkSettings = MarkSettings()
    validation: ValidationSettings = ValidationSettings()
    calibration: CalibrationSettings = CalibrationSettings()
    scoring: ScoringSettings = ScoringSettings()
    screen: ScreenSettings = ScreenSettings()
