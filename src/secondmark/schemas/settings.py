"""The settings file."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator

from secondmark.schemas.input_settings import KeySettings, Layouts, MarkSettings
from secondmark.schemas.limits import STUDY_CLASSES, STUDY_DATA_SETS, STUDY_STUDENTS
from secondmark.schemas.section import Section, Texts

ModelName = Literal["nrm", "3pl", "2pl", "rasch"]
AbilityMethod = Literal["map", "ml"]


class ValidationSettings(Section):
    max_excluded_share: float = Field(
        default=0.05, ge=0, le=1, description="The run stops if more than this share of the sheets is faulty."
    )
    trust_key: bool = Field(default=False, description="Go on although the key looks wrong or shifted.")
    trust_parameters: bool = Field(
        default=False, description="Go on although the supplied item parameters do not fit the answers."
    )


class LeaveOutSettings(Section):
    districts: Texts = Field(default=(), description="Districts whose sheets are listed and not analysed.")
    schools: Texts = Field(default=(), description="If an id recurs, put its district's before it, as in D01/S003.")
    classes: Texts = Field(default=(), description="Likewise, as in S003/A or D01/S003/A.")
    batches: Texts = Field(default=(), description="Scan batches.")


class ReportSettings(Section):
    cut_score: int | None = Field(default=None, ge=0, description="The least number of right answers that passes.")
    cut_scores: dict[str, Annotated[int, Field(ge=0)]] = Field(default={}, description="The same, by test_id.")
    earlier: tuple[str, ...] = Field(default=(), description="Earlier runs to show, as in 2025=/data/out/runs/<id>.")


class PrefectSettings(Section):
    api_url: str = Field(default="", description="A team's Prefect server. Empty: a private one under --out.")

    @field_validator("api_url")
    @classmethod
    def _without_secrets(cls, url: str) -> str:
        if url and not re.fullmatch(r"https?://[^@\s]+", url):
            raise ValueError("write it as in https://host/api, and put the login in PREFECT_API_AUTH_STRING")
        return url.rstrip("/")


class CalibrationSettings(Section):
    model: ModelName | None = Field(
        default=None, description="Unset: nrm, or the model of the supplied item parameters."
    )
    max_iterations: int = Field(default=500, ge=1, le=10_000, description="A fit that needs more has not converged.")


class ScoringSettings(Section):
    ability: AbilityMethod = Field(default="map", description="Maximum a posteriori, or maximum likelihood on [-4, 4].")


class TreeSettings(Section):
    fit: bool = Field(default=True, description="Fit the answer-change tree.")
    guessing: bool = Field(default=False, description="Allow for guessing in the first answers.")
    alpha: float = Field(
        default=0.001, ge=1e-9, le=0.5, description="The level of the critical numbers of corrections."
    )
    max_iterations: int = Field(default=200, ge=1, le=10_000, description="A fit that needs more has not converged.")


class ScreenSettings(Section):
    false_discovery_rate: float = Field(
        default=0.05, gt=0, le=0.25, description="The expected share of false flags among the flags of one level."
    )


class StateRuleSettings(Section):
    group_sd: float = Field(default=3, gt=0, description="A class, school or district is flagged from this state_z.")
    student_sd: float = Field(
        default=4, gt=0, description="A sheet is flagged above this many SDs over the mean wrong-to-right count."
    )
    tiers: dict[str, Annotated[float, Field(ge=0, le=100)]] = Field(
        default={"clear": 0, "minimal": 5.5, "moderate": 10.5, "severe": 24.5},
        description="Each tier of schools, and the percentage of flagged classes at which it begins.",
    )
    top_tier_class_sd: float | None = Field(
        default=None, gt=0, description="One class with this state_z puts its school in the top tier."
    )

    @field_validator("tiers")
    @classmethod
    def _in_order(cls, tiers: dict[str, float]) -> dict[str, float]:
        if 0 not in tiers.values() or len(set(tiers.values())) < len(tiers):
            raise ValueError("begin one tier at 0, and no two at the same percentage")
        return dict(sorted(tiers.items(), key=lambda tier: tier[1]))


class StudySettings(Section):
    seed: int = Field(default=1, ge=0, description="The same seed gives the same study.")
    paper: Literal["edi", "tree"] = Field(default="edi", description="Whose study to repeat, unless a run is studied.")
    students: int | None = Field(
        default=None, ge=STUDY_STUDENTS[0], le=STUDY_STUDENTS[1], description="In a data set. Unset: as the paper."
    )
    data_sets: int = Field(
        default=100, ge=STUDY_DATA_SETS[0], le=STUDY_DATA_SETS[1], description="In the tree paper's study."
    )
    classes: int = Field(
        default=100,
        ge=STUDY_CLASSES[0],
        le=STUDY_CLASSES[1],
        description="Tampered with in each way, in the study of a run.",
    )


class Settings(Section):
    layout: Layouts = ()
    key: KeySettings = KeySettings()
    marks: MarkSettings = MarkSettings()
    validation: ValidationSettings = ValidationSettings()
    leave_out: LeaveOutSettings = LeaveOutSettings()
    calibration: CalibrationSettings = CalibrationSettings()
    scoring: ScoringSettings = ScoringSettings()
    tree: TreeSettings = TreeSettings()
    screen: ScreenSettings = ScreenSettings()
    state_rules: StateRuleSettings = StateRuleSettings()
    report: ReportSettings = ReportSettings()
    prefect: PrefectSettings = PrefectSettings()

    def leaving_out(self, **units: Iterable[str]) -> Self:
        """With more units left out, by level. Empty names are ignored."""
        more = {level: (*getattr(self.leave_out, level), *filter(str.strip, own)) for level, own in units.items()}
        return self.model_copy(update={"leave_out": self.leave_out.model_copy(update=more)})
