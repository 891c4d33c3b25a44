"""The rules that states use, to be reported beside the screen."""

import numpy as np
import pandas as pd

from secondmark.schemas.settings import StateRuleSettings
from secondmark.stats.arrays import Integers, group_sums, ratio
from secondmark.stats.indices import state_flagged


def flag_students(z: pd.Series, rules: StateRuleSettings) -> pd.Series:
    return pd.Series(state_flagged(z.to_numpy(), rules.student_sd, of_sheets=True), z.index, "boolean").mask(z.isna())


def flag_groups(z: pd.Series, rules: StateRuleSettings) -> pd.Series:
    return pd.Series(state_flagged(z.to_numpy(), rules.group_sd, of_sheets=False), z.index, "boolean").mask(z.isna())


def tier_schools(class_z: pd.Series, school: Integers, schools: int, rules: StateRuleSettings) -> pd.DataFrame:
    """`school` is each class's school. A school with no class that has a z has no tier."""
    classes, flagged = (
        group_sums(school, chosen.to_numpy(bool), schools)
        for chosen in (class_z.notna(), flag_groups(class_z, rules).fillna(False))
    )
    percentage = ratio(100 * flagged, classes).round(9)
    if rules.top_tier_class_sd:
        is_extreme = state_flagged(class_z.to_numpy(), rules.top_tier_class_sd, of_sheets=False)
        percentage[group_sums(school, is_extreme, schools) > 0] = 100
    tier = np.array(list(rules.tiers), object)[np.searchsorted(list(rules.tiers.values()), percentage, "right") - 1]
    tier[classes == 0] = None
    return pd.DataFrame({"classes": classes, "state_flagged_classes": flagged, "state_tier": tier})
