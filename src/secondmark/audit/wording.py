"""An explanation as text for a terminal."""

from collections.abc import Iterator, Sequence
from textwrap import fill
from typing import Any

from secondmark.audit.explanation import Row, surplus
from secondmark.audit.subjects import PATH
from secondmark.phrases import counted, options_for, place_of, printable

_SHOWN, _MOST_LISTED, _WIDTH = {"district": 3, "school": 3, "class": 4}, 15, 110
_ADDED = ("erasures", "ended_right", "edi_expected", "screened_right", "usual_right")
_HEADINGS = ("erasures", "ended right", "model expects", "screened right", "usual", "p", "")
_SIGNS = "A final mark of . is omitted, * multiple, > not reached and _ not given."


def describe(explanation: Row, everything: bool) -> str:
    lines = [f"Run {explanation['run_id']}, manifest SHA-256 {explanation['manifest_sha256']}"]
    for unit in explanation["units"]:
        lines += ["", *_verdict(unit, explanation), *_details(unit, everything, "")]
    if not explanation["has_erasures"] and explanation["units"]:
        lines += ["", "This run is of format 1, which did not store single erasures. Run its extracts again for those."]
    most = None if everything else _MOST_LISTED
    sections = {
        "Left out of the analysis": [f"{place_of(row)}: {row['reason']}." for row in explanation["excluded"]],
        "Notes on erased items": [
            f"{_of_test(row)}{row['item_id']}: {row['note']}." for row in explanation["item_notes"]
        ],
        "Calibration": list(map(_fit, explanation["calibration"])),
        "Norms": [_norm(norm) for norm in explanation["norms"] if norm["level"].startswith(explanation["level"])],
        "Findings of validation and of the fits, for the whole run": explanation["warnings"] or ["None."],
        "Inputs": [f"{file['name']} ({file['role']}), SHA-256 {file['sha256']}" for file in explanation["inputs"]],
    }
    for title, own in sections.items():
        more = [f"and {len(own) - len(own[:most]):,} more; --all shows them"] * (len(own) > len(own[:most]))
        lines += ["", title, *(f"  {line}" for line in own[:most] + more)] if own else []
    for file in explanation.get("records", []):
        lines += ["", f"Rows of {file['source_file']}", *(f"  {line}" for line in file["lines"])]
    return "\n".join(printable(line).rstrip() for own in lines for line in _wrapped(own))


class _Prose(str):
    """A line that may be wrapped. Any other is printed whole, since it may be a row of a table."""


def _wrapped(line: str) -> list[str]:
    indent = " " * (len(line) - len(line.lstrip()))
    return fill(line, _WIDTH, subsequent_indent=indent).splitlines() if isinstance(line, _Prose) else [line]


def _meaning_of_p(explanation: Row) -> str:
    if not explanation["ranked_among_like_units"]:
        return (
            f"p is from secondmark {explanation['made_by']}, whose screen has since been corrected, so run the "
            "extracts again before you rely on it."
        )
    alike = "units like this one, in size and in scores,"
    if explanation["level"] == "student":
        alike = "sheets with a similar score"
    return f"p is a cautious estimate of how often simulated honest copies of {alike} look this unusual."


def _verdict(unit: Row, explanation: Row) -> Iterator[str]:
    rate = explanation["settings"]["screen"]["false_discovery_rate"]
    yield f"{_title(unit)}: {_outcome(unit)}"
    if unit["p_value"] is not None:
        yield _Prose(
            f"  Rule: a flag needs q <= {rate:g}. Here p = {unit['p_value']:.2g} and q = {unit['q_value']:.2g}. "
            f"{_meaning_of_p(explanation)} q allows for the number of units screened. "
            "A flag is a reason to look, not proof, and p is not the chance of innocence."
        )
    notes = {"": unit.get("finding"), "Already allowed for: ": unit.get("reasons")}
    yield from (_Prose(f"  {words}{text}") for words, text in notes.items() if text)
    if not unit.get("finding") and unit.get("usual_right") is not None:
        yield f"  {unit['screened_right']:,} screened erasures ended right, where {unit['usual_right']:,.1f} is usual."
    sums = unit.get("sums")
    if sums and sums["edi"] is not None:
        yield (
            f"  EDI, which sets no flag: ({sums['ended_right']:,} right - {sums['edi_expected']:,.3f} expected - 0.5) "
            f"/ sqrt({sums['edi_variance']:,.3f}) = {sums['edi']:.3f}; stored as {unit['edi']:.3f}."
        )
    if unit.get("state_z") is not None:
        outcome = {True: ", flagged by it", False: ", not flagged by it", None: ""}[unit.get("state_flagged")]
        yield f"  The states' rule, which sets no flag here: z = {unit['state_z']:.2f}{outcome}."
    if details := [f"{name} {unit[name]}" for name in ("mode", "batch", "administrator", "serial") if unit.get(name)]:
        yield _Prose(f"  {'; '.join(details)}")
    if transcribed := unit.get("transcribed_sheets") or unit.get("transcribed"):
        yield f"  {counted(transcribed, 'sheet was', 'sheets were')} transcribed."


def _details(unit: Row, everything: bool, indent: str) -> Iterator[str]:
    if unit["level"] == "student":
        yield from _sheet(unit, indent + "  ")
        return
    if len(unit.get("tests", [])) > 1:
        rows = [[test["test_id"], *_counts(test)] for test in unit["tests"]]
        yield from ("", *_table(["test", *_HEADINGS], rows, indent + "  "))
    parts = unit["parts"]
    listed = [part for part in parts if part["erasures"]][: None if everything else _MOST_LISTED]
    rows = [[_title(part, alone=False), *_counts(part)] for part in listed]
    if rest := len(parts) - len(listed):
        # A sheet without erasures has no row of the screen's, but adds to what is usual.
        left = {
            name: unit[name] - sum(part[name] or 0 for part in listed) for name in _ADDED if unit.get(name) is not None
        }
        rows.append([counted(rest, "other"), *_counts(left | {"p_value": None, "flagged": False})])
    yield from ("", *_table(["those that add most first", *_HEADINGS], [*rows, ["all", *_counts(unit)]], indent + "  "))
    for part in parts if everything else [part for part in parts if surplus(part) > 0][: _SHOWN[unit["level"]]]:
        if part["erasures"]:
            yield from ("", f"{indent}  {_title(part, alone=False)}: {_outcome(part)}")
            yield from _details(part, everything, indent + "  ")
    if not indent and parts and not everything:
        first = {name: parts[0].get(name) for name in PATH}
        yield from ("", f"  --all goes into every part. To go into one: {options_for(first)}")


def _counts(unit: Row) -> list[Any]:
    p_value = None if unit["p_value"] is None else f"{unit['p_value']:.2g}"
    return [*map(unit.get, _ADDED), p_value, "flagged" * unit["flagged"]]


def _sheet(sheet: Row, indent: str) -> Iterator[str]:
    ability = "no ability" if sheet["theta"] is None else f"ability {sheet['theta']:.3f}"
    yield f"{indent}{place_of(sheet)}; {ability}" + (f"; serial {sheet['serial']}" if sheet.get("serial") else "")
    rows = [
        [
            *(change[name] for name in ("item_id", "erased", "final", "key")),
            change["change"].replace("_", " "),
            change["probability"],
            place_of(change),
            "" if change["screened"] else "not tested" if change["probability"] is None else "part of a slip",
        ]
        for change in sheet["changes"]
    ]
    if rows:
        yield from _table(["item", "erased", "final", "key", "change", "P(right)", "row", ""], rows, indent)
    if items := sheet.get("ability"):
        yield ""
        yield _Prose(f"{indent}The ability rests on the answers that were not erased. {_pulls(items)} {_SIGNS}")
        names = ("item_id", "final", "key", "probability", "pull")
        rows = [[*(item[name] for name in names), "erased" * item["erased"]] for item in items]
        yield from _table(["item", "final", "key", "P(right)", "pull", ""], rows, indent)


def _pulls(items: list[Row]) -> str:
    if withheld := sum(item["withheld"] for item in items):
        return f"This bundle withholds the key and the pull of {counted(withheld, 'such answer')}."
    return (
        f"Their pulls add up to {sum(item['pull'] or 0 for item in items):.3f}, which is the ability under MAP and 0 "
        "under ML, unless it is at the end of its range."
    )


def _table(headings: Sequence[str], rows: list[list[Any]], indent: str) -> Iterator[str]:
    is_number = [any(isinstance(row[column], int | float) for row in rows) for column in range(len(headings))]
    cells = [headings, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        aligned = zip(row, widths, is_number, strict=True)
        yield indent + "  ".join(text.rjust(width) if right else text.ljust(width) for text, width, right in aligned)


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:z,.3f}" if isinstance(value, float) else str(value)


def _title(unit: Row, alone: bool = True) -> str:
    """With its parents, if it stands `alone`."""
    levels = [name.removesuffix("_id") for name in PATH if unit.get(name) is not None][::-1]
    names = [
        f"{level} {unit[f'{level}_id']}" + (f" ({unit[f'{level}_name']})" if unit.get(f"{level}_name") else "")
        for level in (levels if alone else levels[:1])
    ]
    text = ", ".join(names + [f"test {unit.get('test_id')}"] * bool(unit.get("test_id")))
    return text[0].upper() + text[1:]


def _outcome(unit: Row) -> str:
    if unit["p_value"] is None:
        return f"not screened ({unit['note']})"
    return "flagged for review" if unit["flagged"] else "not flagged, which does not clear it"


def _of_test(row: Row) -> str:
    names = [f"{name.removesuffix('_id')} {row[name]}" for name in ("test_id", "form_id", "mode") if row.get(name)]
    return f"{', '.join(names)}: " * bool(names)


def _fit(fit: Row) -> str:
    outcome = "supplied" if fit["supplied"] else "converged" if fit["converged"] else "not converged"
    return (
        f"{_of_test(fit)}{fit['model']} model, {outcome}, on {counted(fit['students'], 'student')} and "
        f"{counted(fit['items'], 'item')}; log-likelihood {fit['log_likelihood']:,.1f}."
    )


def _norm(norm: Row) -> str:
    if norm["note"]:
        return f"{_of_test(norm)}none, because {norm['note']}."
    origin = "supplied from another run" if norm.get("supplied") else "learnt from this run"
    return f"{_of_test(norm)}{origin}; {norm['units']:,} {norm['level']} with erasures were screened against it."
