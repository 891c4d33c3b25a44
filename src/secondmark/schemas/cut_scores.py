"""Whether the cut scores of the settings suit the tests."""

import pandas as pd

from secondmark.phrases import counted, listed, quoted
from secondmark.schemas.layouts import FORM_IDS
from secondmark.schemas.settings import ReportSettings
from secondmark.schemas.spelling import plain_name


def cut_score_problems(report: ReportSettings, items: pd.DataFrame) -> list[str]:
    """`items` has the test_id and form_id of each item that counts."""
    lengths = items[list(FORM_IDS)].fillna("").value_counts().groupby("test_id").max()
    names = pd.Series({test: plain_name(test) for test in report.cut_scores}, dtype="str")
    problems = []
    if len(unknown := names.index[~names.isin(lengths.index.map(plain_name))]):
        problems.append(
            f"cut_scores under [report]: there is no test {listed(unknown)}. The tests are "
            f"{listed(filter(None, lengths.index))}. Spell it as the extracts do, or use cut_score for all tests."
        )
    if len(repeated := names.index[names.duplicated(keep=False)]):
        problems.append(f"cut_scores under [report]: {listed(repeated)} name the same test. Keep one.")
    by_name = {plain_name(test): cut for test, cut in report.cut_scores.items()}
    for test, length in lengths.items():
        cut = by_name.get(plain_name(test), report.cut_score)
        if cut is not None and cut > length:
            setting = "cut_scores" if plain_name(test) in by_name else "cut_score"
            title = f"test {quoted(test)}" if test else "the test"
            problems.append(
                f"{setting} under [report]: nobody can reach {cut:,}, since {title} has {counted(length, 'item')}. "
                "Give a number of right answers, not a scaled score or a percentage; cut_scores takes one a test."
            )
    return problems
