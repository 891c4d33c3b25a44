"""Reports and public tables, made from a sealed run into a new folder."""

from collections.abc import Sequence
from pathlib import Path
from shlex import quote

import pandas as pd

from secondmark.audit.subjects import find_subject
from secondmark.errors import InputError
from secondmark.extracts.earlier import read_earlier
from secondmark.lineage.inputs import identify_earlier
from secondmark.lineage.runs import Run, whole_run
from secondmark.lineage.writing import write_new_folder
from secondmark.reports.documents import district_documents, run_documents
from secondmark.reports.public import public_files
from secondmark.schemas.settings import ReportSettings, Settings


def write_report(
    run: Run,
    folder: Path,
    schools: Sequence[str],
    district: str | None,
    choices: ReportSettings | None,
    earlier: Sequence[str],
) -> None:
    """`choices` replace the run's own. Earlier runs are added to those that it has.

    With `district`, only what belongs to it is written.
    """
    if "earlier_schools" not in whole_run(run).tables:
        raise InputError(f"{run.path}: this run is of format 1, and lacks what reports need. Run its extracts again.")
    if district is not None:
        district = _district_id(run, district)
    settings = Settings(**run.manifest.settings)
    settings = settings.model_copy(update={"report": choices or settings.report})
    added = read_earlier(identify_earlier([*(choices.earlier if choices else ()), *earlier]))
    stored = run["earlier_schools"]
    shown = pd.concat([stored[~stored["earlier_run"].isin(added["earlier_run"])], added], ignore_index=True)

    ids = run["schools"][["district_id", "school_id"]].fillna("")
    rows = {own: row for row, own in enumerate(ids.itertuples(index=False, name=None))}
    asked = [find_subject(run, {"district_id": district, "school_id": school}).ids for school in schools]
    also = [rows.get((own["district_id"] or "", own["school_id"])) for own in asked]
    if None in also:
        raise InputError("A school whose sheets were all left out has no page. secondmark explain says why they were.")
    source = {
        "run": quote(run.path.resolve().name),
        "digests": f"Run {run.manifest.run_id}, manifest SHA-256 {run.digest}.",
    }
    asked_rows = [row for row in also if row is not None]
    if district is None:
        files = run_documents(run.tables, settings, source, asked_rows, shown)
    else:
        files = district_documents(run.tables, settings, source, district, asked_rows, shown)
    write_new_folder(folder, files)


def _district_id(run: Run, typed: str) -> str:
    """As the run spells it."""
    district = find_subject(run, {"district_id": typed}).ids["district_id"] if typed.strip() else None
    if district is None:
        raise InputError("--district is empty. Give a district's id, or leave the option out for the whole run.")
    if district not in set(run["districts"]["district_id"]):
        raise InputError(
            "A district whose sheets were all left out has no report. secondmark explain says why they were."
        )
    return district


def write_public(run: Run, folder: Path, fewest: int) -> None:
    write_new_folder(folder, public_files(whole_run(run).tables, fewest))
