"""Which supplied norm serves which test."""

import pandas as pd

from secondmark.errors import InputError
from secondmark.phrases import listed
from secondmark.schemas.spelling import plain_name
from secondmark.schemas.stages import Norms
from secondmark.stats.arrays import Floats


def match_norms(norms: Norms, tests: pd.DataFrame) -> tuple[dict[int, Floats], list[str]]:
    """The supplied norms by test, and warnings.

    One without a test serves all; a lone test's, a nameless test. Where there is no mode, paper is meant.
    """
    if not norms:
        return {}, []
    offered = {(test, mode or "paper"): norm for (test, mode), norm in norms.items()}
    names = {test for test, _ in offered}
    fallback = min(names) if len(names) == 1 and tests["test_id"].isna().all() else ""
    wanted = [(test, mode) for test, mode in tests.fillna("").map(plain_name).itertuples(index=False)]
    chosen = [offered.get((test, mode or "paper"), offered.get((fallback, mode or "paper"))) for test, mode in wanted]
    missing = [" ".join(pair).strip() for pair, norm in zip(wanted, chosen, strict=True) if norm is None]
    if len(missing) == len(chosen):
        raise InputError(
            f"The supplied norms are for the tests {listed(' '.join(pair).strip() for pair in norms)}, and the "
            f"extracts have {listed(missing)}. Give the tests the same test_id and mode in both."
        )
    warnings = [f"No norm was supplied for {listed(missing)}, so each was normed on itself."] if missing else []
    return {test: norm for test, norm in enumerate(chosen) if norm is not None}, warnings
