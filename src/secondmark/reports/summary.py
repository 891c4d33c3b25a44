"""What a run found, in sentences. The terminal and the report say the same thing."""

from collections.abc import Mapping

import pandas as pd

from secondmark.phrases import counted, other_lines, place_of, printable, quoted
from secondmark.schemas.layouts import NORM_IDS, PLACE

LEVELS = {"schools": "school", "classes": "class", "districts": "district", "students": "sheet"}
# The whole administration is said to depart from the item model when its Taylor EDI is further from zero than this.
_DEPARTURE = 3.0
_NOTHING_SCREENED = "Nothing could be screened, so nothing is flagged and nothing is cleared."


def describe_run(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    lines = describe_input(tables["files"], tables["exclusions"], int(tables["tests"]["students"].sum()))
    lines += [f"Warning: {message}" for message in tables["warnings"]["message"]]
    return [*lines, headline(tables), *describe_levels(tables), *describe_departures(tables["tests"])]


def describe_input(files: pd.DataFrame, exclusions: pd.DataFrame, sheets: int) -> list[str]:
    read = f"Read {counted(files['records'].sum(), 'row')} from {counted(len(files), 'file')}"
    lines = [f"{read}: {counted(sheets, 'sheet')} to analyse, {counted(len(exclusions), 'row')} left out."]
    return lines + [
        f"Left out {counted(left.rows, 'row')}, from {place_of(left)}: {left.reason}. " + left.remedy + left.others
        for left in exclusions_by_reason(exclusions).itertuples()
    ]


def exclusions_by_reason(exclusions: pd.DataFrame) -> pd.DataFrame:
    """Each `reason`, its number of `rows`, the place of the first, the `remedy`, and the `others`' places in words."""
    groups = exclusions.groupby("reason", sort=False)
    first = {name: (name, "first") for name in (*PLACE, "remedy")}
    others = [other_lines(own["source_file"], own["source_line"], len(own)) for _, own in groups]
    return groups.agg(rows=("reason", "size"), **first).reset_index().assign(others=others)


def headline(tables: Mapping[str, pd.DataFrame]) -> str:
    """The verdict on the first level that has flags or, failing that, on the first that was screened."""
    if not tables["tests"]["erasures"].sum():
        return "There are no erasures, so there was nothing to test. Items were calibrated and students scored."
    level = _leading_level(tables)
    if level is None:
        return _NOTHING_SCREENED
    verdict = _verdict(level, tables[level])
    if not tables[level]["flagged"].any() and (tables["tests"]["edi_taylor"] > _DEPARTURE).any():
        return f"{verdict} Taken all together, far more erasures ended right than the item model expects."
    return verdict


def district_headline(district: str, tables: Mapping[str, pd.DataFrame]) -> str:
    """As `headline`, where `tables` has the units of one district."""
    level = _leading_level(tables)
    verdict = _NOTHING_SCREENED if level is None else _verdict(level, tables[level])
    return f"District {printable(district)}. {verdict}"


def describe_levels(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The verdicts that the headline leaves out, and what was not screened and why."""
    if not tables["tests"]["erasures"].sum():
        return []
    leading, norms = _leading_level(tables), tables["norms"]
    lines = [_verdict(level, tables[level]) for level in LEVELS if level != leading and _screened(tables[level])]
    if absent := [level for level in LEVELS if tables[level].empty]:
        lines.append(f"The extract names no {_joined(absent, 'or')}.")
    skipped = norms[norms["note"].notna() & ~norms["level"].isin(absent)]
    for (test_id, mode, note), rows in skipped.groupby([*NORM_IDS, "note"], dropna=False, sort=False):
        where = in_test(test_id) + (f" in mode {quoted(mode)}" if isinstance(mode, str) else "")
        lines.append(f"{_joined(list(rows['level']), 'and').capitalize()} were not screened{where}: {note}.")
    return lines


def describe_departures(tests: pd.DataFrame) -> list[str]:
    """How far each test as a whole stands from the EDI's assumption, which the screen takes as its norm."""
    lines = []
    for test in tests.dropna(subset="edi").itertuples():
        line = (
            f"Overall{in_test(test.test_id)}, {test.ended_right:,} of "
            f"{counted(test.tested_erasures, 'tested erasure')} ended right, "
            f"where the item model expects {test.edi_expected:,.0f} (pooled EDI {test.edi:.1f})."
        )
        if test.edi_taylor > _DEPARTURE:
            line += (
                " Chance does not explain that gap. Honest second thoughts can, and so can help that "
                "reached everyone; the flags compare units with each other, so they cannot tell which."
            )
        elif test.edi_taylor < -_DEPARTURE:
            line += " Chance does not explain that gap. Smudges read as erasures can."
        lines.append(line)
    return lines


def _leading_level(tables: Mapping[str, pd.DataFrame]) -> str | None:
    screened = [level for level in LEVELS if _screened(tables[level])]
    return next((level for level in screened if tables[level]["flagged"].any()), screened[0] if screened else None)


def _screened(table: pd.DataFrame) -> int:
    return int(table["p_value"].notna().sum())


def _verdict(level: str, table: pd.DataFrame) -> str:
    flagged, singular = int(table["flagged"].sum()), LEVELS[level]
    plural = "students' sheets" if level == "students" else level
    screened = counted(_screened(table), f"screened {singular}", f"screened {plural}")
    return f"{f'{flagged:,}' if flagged else 'None'} of {screened} {'are' if flagged > 1 else 'is'} flagged for review."


def in_test(test_id: str | float) -> str:
    return f" in test {quoted(test_id)}" if isinstance(test_id, str) else ""


def _joined(words: list[str], conjunction: str) -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]
