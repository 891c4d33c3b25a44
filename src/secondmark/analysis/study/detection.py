"""What a finished run could have detected, test by test."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from secondmark.analysis.forms import form_title
from secondmark.analysis.stored import stored_form
from secondmark.analysis.units import find_units
from secondmark.errors import InputError
from secondmark.schemas.layouts import UNIT_IDS
from secondmark.schemas.settings import Settings, StudySettings
from secondmark.schemas.stages import Results
from secondmark.schemas.studies import STUDY_TABLES
from secondmark.schemas.tables import conform_tables
from secondmark.stats.arrays import ratio
from secondmark.stats.models import Items
from secondmark.stats.screen.leans import FEWEST_UNITS
from secondmark.stats.screen.norm import Norm
from secondmark.stats.screen.sheets import LEVELS, members_of, nest
from secondmark.stats.shards import ShardMap
from secondmark.stats.simulation.population import Roster
from secondmark.stats.study.detection import CASES, MEASURES, Setting, measure_detection


def study_run(
    tables: Mapping[str, pd.DataFrame], chosen: Settings, settings: StudySettings, map_shards: ShardMap = map
) -> Results:
    """`tables` and `chosen` are the run's. Those of a run stored before norms were have no `norm_parameters`."""
    rows, warnings, rules = [], [], chosen.state_rules
    for test_id in tables["tests"]["test_id"]:
        own = {name: _of(table, "test_id", test_id) for name, table in tables.items() if "test_id" in table}
        title = form_title(test_id)
        if "mode" in own["norms"] and own["norms"]["mode"].nunique(dropna=False) > 1:
            mode = own["students"]["mode"].value_counts(dropna=False).idxmax()
            own |= {name: _of(own[name], "mode", mode) for name in ("students", "norms", "norm_parameters")}
            warnings.append(f"Only the commonest mode of {title} is studied.")
        classes = own["norms"].set_index("level").loc["classes"]
        if pd.notna(classes["note"]) and (own["tests"]["erasures"].any() or len(own["classes"]) < FEWEST_UNITS):
            warnings.append(f"Nothing could be detected in the classes of {title}: {classes['note']}.")
            continue
        values = own["norm_parameters"]["value"].to_numpy() if "norm_parameters" in own else []
        if not len(values):
            warnings.append(f"The run has no norm for {title}, so honest erasing is the simulator's realistic preset.")
        if own["items"]["form_id"].nunique() > 1:
            warnings.append(f"Every student of {title} is given the items of its commonest form.")
        setting = Setting(
            _items(own),
            _roster(own["students"]),
            Norm.from_parameters(np.array(values)) if len(values) else None,
            bool(classes.get("supplied")),
            chosen.screen.false_discovery_rate,
            (rules.student_sd, rules.group_sd),
        )
        counts = measure_detection(setting, settings.classes, settings.seed, map_shards)
        rows += [
            (test_id, level, *case, units, *ratio(np.array(found), units))
            for level, by_case in zip(LEVELS, counts, strict=False)
            for case, (units, *found) in zip(CASES, by_case, strict=True)
            if len(own["school_tests" if level == "schools" else level])
        ]
    if not rows:
        raise InputError(*warnings, "A study needs a run whose classes were screened.")
    frames = {
        "detection": pd.DataFrame(rows, columns=["test_id", "level", "tampered_sheets", "changes", *MEASURES]),
        "warnings": pd.DataFrame({"stage": "simulate", "message": warnings}),
    }
    return Results(conform_tables(frames, STUDY_TABLES))


def _of(table: pd.DataFrame, column: str, value: str | float) -> pd.DataFrame:
    return table[table[column].isna() if pd.isna(value) else table[column] == value]


def _items(tables: Mapping[str, pd.DataFrame]) -> Items:
    form_id = tables["items"].groupby("form_id", dropna=False)["answers"].max().idxmax()
    return stored_form(*(_of(tables[name], "form_id", form_id) for name in ("items", "item_parameters")))[1]


def _roster(students: pd.DataFrame) -> Roster:
    """The run's students that are in a class, with the abilities that it gave them."""
    units = np.array([find_units(students, name).member for name in reversed(UNIT_IDS)])
    order = np.lexsort(units)
    order = order[units[0, order] >= 0]
    return Roster(students["theta"].fillna(0).to_numpy()[order], *members_of(nest(list(units[:, order])))[1:])
