"""What differs between two runs, and which flags came or went."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from secondmark.audit.explanation import Row
from secondmark.lineage.runs import Run, whole_run
from secondmark.phrases import counted, printable
from secondmark.reports.rendering import records
from secondmark.schemas.layouts import FORM_IDS, UNIT_IDS

_IDS = {
    "districts": UNIT_IDS[:1],
    "schools": UNIT_IDS[:2],
    "classes": (*UNIT_IDS, "test_id"),
    "students": (*UNIT_IDS, "student_id", "test_id"),
}
_MOST_SHOWN = 30


def find_differences(first: Run, second: Run) -> Row:
    """Each change has its `before` and `after`, of which one is None if the thing came or went.

    Settings are as each run recorded them: one that its release did not have is None, whatever today's default is.
    """
    runs = (whole_run(first), whole_run(second))
    return {
        "runs": [run.manifest.run_id for run in runs],
        "inputs": _changes(*map(_inputs, runs)),
        "key": _changes(*map(_key, runs)),
        "settings": _changes(*(dict(_flat(run.manifest.settings)) for run in runs)),
        "code": _changes(*(run.manifest.versions | {"code digest": run.manifest.code_digest} for run in runs)),
        "counts": _changes(*map(_counts, runs)),
        "flags": [flag for level in _IDS for flag in _flags(level, *runs)],
    }


def describe_differences(differences: Row) -> str:
    lines = ["From {} to {}".format(*differences["runs"])]
    for part in ("inputs", "key", "settings", "code", "counts"):
        changes = [f"{own['name']}: {_shown(own['before'])} -> {_shown(own['after'])}" for own in differences[part]]
        lines += [f"{part.capitalize()}:{' the same' * (not changes)}", *_limited(changes)]
    lines.append(f"Flags:{' the same' * (not differences['flags'])}")
    for level in _IDS:
        for change in ("came", "went"):
            flags = [flag for flag in differences["flags"] if (flag["level"], flag["change"]) == (level, change)]
            lines += [f"  {level.capitalize()}: {counted(len(flags), 'flag')} {change}"] if flags else []
            lines += (f"  {line}" for line in _limited([_flag(flag) for flag in flags]))
    return "\n".join(map(printable, lines))


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Row]:
    names = (name for name in {**before, **after} if before.get(name) != after.get(name))
    return [{"name": name, "before": before.get(name), "after": after.get(name)} for name in names]


def _inputs(run: Run) -> dict[str, str]:
    return {f"{file.role} {file.name}": file.sha256 for file in run.manifest.inputs}


def _key(run: Run) -> dict[str, str]:
    return {
        " / ".join(filter(None, ids)): key
        for *ids, key in run["items"][[*FORM_IDS, "item_id", "key"]].fillna("").itertuples(index=False)
    }


def _counts(run: Run) -> dict[str, int]:
    tests = run["tests"]
    counts = {"sheets": tests["students"], "erasures": tests["erasures"], "rows left out": run["files"]["excluded"]}
    return {name: int(column.sum()) for name, column in counts.items()}


def _flat(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = {str(number): part for number, part in enumerate(value, start=1)}
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _flat(part, f"{name}.{key}".lstrip("."))
    elif value != []:
        yield name, value


def _flags(level: str, first: Run, second: Run) -> list[Row]:
    ids = list(_IDS[level])
    before, after = (run.tables.select(level, {}, [*ids, "q_value", "flagged"]) for run in (first, second))
    both = pd.merge(before, after, "outer", ids, suffixes=("_before", "_after"))
    was, is_now = (both[f"flagged_{when}"].fillna(False) for when in ("before", "after"))
    changed = both.assign(level=level, change=is_now.map({True: "came", False: "went"}))[was != is_now]
    return records(changed)


def _flag(flag: Row) -> str:
    sides = (
        "absent" if flag[f"flagged_{when}"] is None else "not screened" if q is None else f"q = {q:.2g}"
        for when, q in (("before", flag["q_value_before"]), ("after", flag["q_value_after"]))
    )
    return f"{' / '.join(filter(None, (flag[name] for name in _IDS[flag['level']])))}: {' -> '.join(sides)}"


def _shown(value: Any) -> str:
    return "none" if value is None else value[:12] if isinstance(value, str) and len(value) == 64 else str(value)


def _limited(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _MOST_SHOWN:,} more; --json has all"] * (len(lines) > _MOST_SHOWN)
    return [f"  {line}" for line in lines[:_MOST_SHOWN] + more]
