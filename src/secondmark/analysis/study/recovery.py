"""The tree paper's recovery study and its Table 2, set beside the published figures."""

import numpy as np
import pandas as pd

from secondmark.schemas.published import PUBLISHED_BIASES, PUBLISHED_FEATURES
from secondmark.schemas.settings import StudySettings
from secondmark.schemas.stages import Results
from secondmark.schemas.studies import STUDY_TABLES
from secondmark.schemas.tables import conform_tables
from secondmark.stats.shards import ShardMap
from secondmark.stats.study.recovery import ITEMS, STUDENTS, study_recovery
from secondmark.stats.tree.model import PAIR_NAMES


def study_tree(settings: StudySettings, map_shards: ShardMap = map) -> Results:
    found = study_recovery(settings.data_sets, settings.students or STUDENTS, settings.seed, map_shards)
    names = [(kind, node, item + 1) for kind in ("slope", "intercept") for node in "123" for item in range(ITEMS)]
    errors = pd.DataFrame(found.estimates - found.truth)
    recovery = pd.DataFrame(
        [*names, *(("correlation", pair, None) for pair in PAIR_NAMES)], columns=["parameter", "node", "item"]
    ).assign(
        truth=found.truth,
        data_sets=len(errors),
        bias=errors.mean(),
        bias_se=errors.sem(),
        sd=errors.std(),
        mean_se=pd.DataFrame(found.standard_errors).mean(),
        coverage=(errors.abs() <= 1.96 * found.standard_errors).mean(),
    )
    summary = recovery.groupby(["parameter", "node"], sort=False).agg(
        least_bias=("bias", "min"),
        most_bias=("bias", "max"),
        **{name: (name, "mean") for name in ("bias_se", "sd", "mean_se", "coverage")},
    )
    summary[["published_least", "published_most"]] = np.array([PUBLISHED_BIASES[row] for row in summary.index])
    features = pd.DataFrame(PUBLISHED_FEATURES, index=["published_original", "published_simulated"]).T.assign(
        original=pd.Series(found.original), simulated=pd.DataFrame(found.mimics).mean()
    )
    frames = {
        "recovery": recovery,
        "recovery_summary": summary.reset_index(),
        "change_features": features.reset_index(names="feature"),
    }
    return Results(conform_tables(frames, STUDY_TABLES))
