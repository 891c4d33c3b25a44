"""The runs of an output folder, a line each."""

from pathlib import Path

from secondmark.errors import InputError
from secondmark.lineage.retention import KINDS
from secondmark.lineage.runs import Run, open_run
from secondmark.phrases import counted, listed, printable


def describe_runs(out: Path) -> str:
    """One that cannot be opened is listed all the same, since it may still hold records."""
    lines = []
    for folder in sorted((folder for kind in KINDS for folder in (out / kind).glob("*/")), key=lambda own: own.name):
        try:
            lines.append(f"{folder.name}  {_summary(open_run(folder))}")
        except InputError as error:
            lines.append(f"{folder.name}  {error}")
    return "\n".join(map(printable, lines)) or f"There are no runs in {out}."


def _summary(run: Run) -> str:
    manifest = run.manifest
    if "students" not in run.tables:
        return "a study"
    flagged = len(run.tables.select("schools", {"flagged": True}, ["flagged"]))
    parts = [
        listed(file.name for file in manifest.inputs if file.role == "extract"),
        f"{counted(run['tests']['students'].sum(), 'sheet')}, {counted(flagged, 'school')} flagged",
        manifest.origin and f"started by {manifest.origin.started_by}",
        manifest.repeats and f"repeats {manifest.repeats}",
    ]
    return "; ".join(part for part in parts if isinstance(part, str))
