"""The commands that look at finished runs."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import click

from secondmark.cli import options
from secondmark.cli.console import exit_statuses, say
from secondmark.errors import InputError
from secondmark.phrases import counted, printable

_json = click.option("--json", "as_json", is_flag=True, help="Print everything, as JSON.")


@click.command()
@options.run
@options.subject
@click.option("--line", metavar="FILE:N", help="The record at this line, even one without ids.")
@click.option("--all", "everything", is_flag=True, help="Go into every part, not only those that add most.")
@click.option("--rows", is_flag=True, help="Also print its rows from the stored extracts.")
@_json
def explain(folder: Path, line: str | None, everything: bool, rows: bool, as_json: bool, **ids: str | None) -> None:
    """Say why a district, school, class or student has its verdict, down to the lines of the extract."""
    from secondmark.audit import explanation, subjects, wording
    from secondmark.lineage.runs import open_run

    place = re.fullmatch(r"(.+):([0-9]{1,12})", line or "")
    if bool(line) == any(ids.values()) or (line and not place):
        raise click.UsageError("Give --student, --class, --school or --district, or else --line FILE:N.")
    with exit_statuses():
        subject = subjects.find_subject(open_run(folder), ids, (place[1], int(place[2])) if place else None)
        found = explanation.explain(subject)
        if rows:
            from secondmark.audit.records import subject_records

            found["records"] = [
                {"source_file": name, "lines": own.to_csv(lineterminator="\n").splitlines()}
                for name, own in subject_records(subject).items()
            ]
        click.echo(json.dumps(found) if as_json else wording.describe(found, everything))


@click.command()
@options.run
@click.option("--recompute", is_flag=True, help="Also rebuild the results from the stored inputs, and compare.")
@click.option("--digest", default="", metavar="SHA256", help="The manifest's digest, as it was noted elsewhere.")
def verify(folder: Path, recompute: bool, digest: str) -> None:
    """Check that a run or a bundle is as it was sealed. The exit status is 1 if it is not."""
    from secondmark.lineage.runs import open_run
    from secondmark.lineage.verify import verify_files

    with exit_statuses():
        _fail_with(verify_files(folder, digest), f"{folder} is not as it was sealed.")
        run = open_run(folder)
        click.echo(f"All {counted(len(run.manifest.files), 'file')} are as sealed. Manifest SHA-256: {run.digest}")
        click.echo(f"Results SHA-256, as the reports quote it: {run.manifest.results_digest}")
        if evidence := run.manifest.evidence:
            click.echo(f"This is a bundle from the run whose manifest has the SHA-256 {evidence.manifest_sha256}")
        if not digest:
            click.echo("To rule out a manifest that was rewritten too, compare its digest with one kept elsewhere.")
        if recompute:
            _recompute(run)


def _recompute(run: Any) -> None:
    from secondmark.audit.comparison import compare_tables
    from secondmark.audit.recompute import recompute_bundle, recompute_run

    say("Recomputing")
    found = compare_tables(run, (recompute_bundle if run.manifest.evidence else recompute_run)(run))
    if not found.same_code:
        click.echo(f"The run was made by other code or libraries (secondmark {run.manifest.versions['secondmark']}).")
    _fail_with(
        found.faults, "The results do not recompute." + " Try the versions in the manifest." * (not found.same_code)
    )
    what = "The abilities and indices" if run.manifest.evidence else "The results"
    close = f"{found.unequal:,} differ within the tolerances" if found.unequal else "all are identical"
    click.echo(f"{what} recompute: of {counted(found.values, 'value')}, {close}.")


def _fail_with(faults: list[str], verdict: str) -> None:
    if faults:
        click.echo("\n".join(map(printable, [*faults, verdict])))
        sys.exit(1)


@click.command()
@click.argument("folders", metavar="RUN RUN", nargs=2, type=click.Path(path_type=Path))
@_json
def diff(folders: tuple[Path, Path], as_json: bool) -> None:
    """Say what differs from one run to another, and which flags came or went."""
    from secondmark.audit.differences import describe_differences, find_differences
    from secondmark.lineage.runs import open_run

    with exit_statuses():
        found = find_differences(*map(open_run, folders))
        click.echo(json.dumps(found) if as_json else describe_differences(found))


@click.command("list")
@options.out
def list_runs(out: Path) -> None:
    """List the runs and studies in an output folder, the oldest first."""
    from secondmark.audit.listing import describe_runs

    with exit_statuses():
        if not out.is_dir():
            raise InputError(f"{out}: there is no such folder. Give --out the folder that the runs were made in.")
        click.echo(describe_runs(out))


@click.command()
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@options.out
@click.option("--yes", is_flag=True, help="Do not ask.")
def remove(runs: tuple[str, ...], out: Path, yes: bool) -> None:
    """Delete runs, by folder or by id, with all stored data and failure details that no remaining run uses."""
    from secondmark.lineage.retention import KINDS, out_of, remove_runs

    with exit_statuses():
        places = [(Path(name), *(out / kind / name for kind in KINDS)) for name in runs]
        folders = [next((place for place in own if place.exists()), own[0]) for own in places]
        (home, *others) = set(map(out_of, folders)) or {out}
        if others or (not (home / "store").is_dir() and not folders):
            raise InputError("Give runs of one output folder, or --out such a folder.")
        if not yes:
            question = f"Delete {counted(len(folders), 'run')} from {home}, and what no other run uses, for good?"
            click.confirm(question, abort=True, err=True)
        unused = remove_runs(home, folders)
        say(f"Removed {counted(len(folders), 'run')}, and {counted(unused, 'other stored thing')}.")
