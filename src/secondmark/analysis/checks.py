"""Each run's check of its own p-values."""

import pandas as pd

from secondmark.analysis.forms import form_title
from secondmark.analysis.units import Units
from secondmark.schemas.layouts import NORM_IDS

_ALPHAS = (0.0001, 0.001, 0.01, 0.05, 0.1, 0.25, 0.5)
_NOTABLE_SHIFTS = {False: 0.5, True: 0.25}
"""By whether the norm was supplied."""


def check_p_values(levels: dict[str, Units], screened: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """For each test, level and alpha: how many units have a p-value that small, and how many honest ones would."""
    rows = [
        (*test, level, alpha, len(p_values), alpha * len(p_values), (p_values <= alpha).sum())
        for level, units in levels.items()
        for test, p_values in screened[level]["p_value"]
        .dropna()
        .groupby([units.ids[name] for name in NORM_IDS], dropna=False)
        for alpha in _ALPHAS
    ]
    return pd.DataFrame(rows, columns=[*NORM_IDS, "level", "alpha", "units", "expected", "observed"])


def misfit_warnings(norms: pd.DataFrame) -> list[str]:
    """Schools and districts are left out: tampered classes here and there are enough to shift those."""
    shifted = norms[
        norms["level"].isin(["students", "classes"]) & (norms["shift"] > norms["supplied"].map(_NOTABLE_SHIFTS))
    ]
    return [
        f"In {form_title(norm.test_id, mode=norm.mode)}, far more {norm.level} are mildly unusual than the "
        f"{'supplied ' if norm.supplied else ''}norm allows. Either it fits poorly or light tampering is widespread. "
        "Their p-values were raised to allow for that, so only the clearest cases are flagged."
        for norm in shifted.itertuples()
    ]
