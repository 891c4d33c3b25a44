"""What to simulate. docs/simulation.md explains each field; the bounds are checked where a design file is read."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal

from annotated_types import Interval

Share = Annotated[float, Interval(ge=0, le=1)]
Spread = Annotated[float, Interval(ge=0, le=2)]
Rate = Annotated[float, Interval(ge=0.0001, le=0.95)]
Correlation = Annotated[float, Interval(gt=-1, lt=1)]
Size = Annotated[int, Interval(ge=1, le=10_000)]
MOST_STUDENTS, MOST_ANSWERS = 5_000_000, 500_000_000


class _Part:
    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}


@dataclass(frozen=True)
class Population(_Part):
    students: Annotated[int, Interval(ge=1, le=MOST_STUDENTS)] = 11_000
    items: Annotated[int, Interval(ge=5, le=2_000)] = 40
    options: Annotated[int, Interval(ge=2, le=12)] = 4
    class_size: Size = 23
    classes_in_school: Size = 4
    schools_in_district: Size = 8
    school_ability_sd: Share = 0.4
    outlying_schools: Annotated[float, Interval(ge=0, le=0.25)] = 0.0


@dataclass(frozen=True)
class Erasing(_Part):
    """Honest erasing. Each tuple of SDs is for students, classes, schools and districts, each about its parent."""

    rate: Share = 0.03
    rate_sds: tuple[Spread, Spread, Spread, Spread] = (0.8, 0.2, 0.2, 0.1)
    lean: Annotated[float, Interval(ge=-3, le=3)] = 0.5
    lean_sds: tuple[Spread, Spread, Spread, Spread] = (0.2, 0.1, 0.1, 0.05)
    item_sd: Spread = 0.3
    difficulty_effect: Annotated[float, Interval(ge=-3, le=3)] = 1.0
    second_thoughts: bool = False
    smudges: Share = 0.0
    misaligned: Annotated[float, Interval(ge=0, le=0.25)] = 0.003
    string_end: Annotated[float, Interval(ge=0, le=0.25)] = 0.003
    heavy_erasers: Annotated[float, Interval(ge=0, le=0.25)] = 0.001
    checking_classes: Share = 0.01


@dataclass(frozen=True)
class Tampering(_Part):
    level: Literal["student", "class", "school", "district"] = "school"
    units: Annotated[int, Interval(ge=0)] = 3
    class_share: Share = 1.0
    students: Size = 7
    victims: Literal["weaker", "any"] = "weaker"
    changes: Size = 6
    score_based: bool = False
    last_items: Annotated[int, Interval(ge=0)] = 0


@dataclass(frozen=True)
class TreeDesign(_Part):
    """With `draw`, answers and changes come from the answer-change tree, and Erasing is not used."""

    draw: bool = False
    correlations: tuple[Correlation, Correlation, Correlation] = (0.57, 0.35, 0.49)
    first_right: Rate = 0.387
    corrected: Rate = 0.0203
    spoiled: Rate = 0.0149


@dataclass(frozen=True)
class Design(_Part):
    population: Population = field(default_factory=Population)
    erasing: Erasing = field(default_factory=Erasing)
    tampering: tuple[Tampering, ...] = ()
    tree: TreeDesign = field(default_factory=TreeDesign)


PAPER = Design(
    Population(students=250_000, items=50, options=5, school_ability_sd=0),
    Erasing(
        rate=0.02,
        rate_sds=(0, 0, 0, 0),
        lean=0,
        lean_sds=(0, 0, 0, 0),
        item_sd=0,
        difficulty_effect=0,
        misaligned=0.004,
        string_end=0.004,
        heavy_erasers=0,
        checking_classes=0,
    ),
)
"""The honest part of the design of Wollack, Cohen & Eckerly (2015)."""

PRESETS = {
    "realistic": Design(),
    "paper": PAPER,
    "tree": Design(Population(3_900, 43, school_ability_sd=0), tree=TreeDesign(draw=True)),
}
