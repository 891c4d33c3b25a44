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
                {"source_file": file.source_file, "lines": file.cells.to_csv(lineterminator="\n").splitlines()}
                for file in subject_records(subject)
            ]
        click.echo(json.dumps(found) if as_json else wording.describe(found, everything))


@click.command()
@options.run
@click.option("--recompute", is_flag=True, help="Also rebuild the results from the stored inputs, and compare.")
@click.option("--digest", metavar="SHA256", help="The manifest's digest, as it was noted elsewhere.")
def verify(folder: Path, recompute: bool, digest: str | None) -> None:
    """Check that a run or a bundle is as it was sealed. The exit status is 1 if it is not."""
    from secondmark.lineage.runs import open_run
    from secondmark.lineage.verify import damaged_in_store, verify_files

    # An empty one is what a script passes when its variable is not set.
    if digest is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", digest.strip()):
        raise click.UsageError("--digest needs all 64 characters of the manifest's SHA-256. Nothing was checked.")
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
        _fail_with(damaged_in_store(run), "The run itself is intact and does not need these copies. Delete them.")


def _recompute(run: Any) -> None:
    from secondmark.audit.recompute import check_results

    say("Recomputing")
    found = check_results(run)
    verdict = ["The results do not recompute."]
    if found.agreeing:
        verdict.insert(0, f"Of the columns that were compared, the other {len(found.agreeing):,} agree.")
    if not found.same_code:
        click.echo(f"The run was made by other code or libraries (secondmark {run.manifest.versions['secondmark']}).")
        verdict.append("The changelog says which methods have changed. To repeat the old, use the manifest's versions.")
    for line in found.unchecked:
        click.echo(printable(f"Not checked: {line}"))
    _fail_with(found.faults, *verdict)

    what = "The results"
    if run.manifest.evidence:
        what = "The abilities and indices" if "students.theta" in found.agreeing else "The indices"
    values = counted(found.values, "value")
    if not found.values:
        click.echo("There is no analysed sheet here, so nothing was recomputed.")
    elif found.unchecked:
        click.echo(f"{what} recompute as far as checked: of {values}, {found.unequal:,} differ within the tolerances.")
    elif found.unequal:
        click.echo(f"{what} recompute: of {values}, {found.unequal:,} differ within the tolerances.")
    else:
        click.echo(f"{what} recompute: of {values}, all are identical.")


def _fail_with(faults: list[str], *verdict: str) -> None:
    if faults:
        click.echo("\n".join(map(printable, [*faults, *verdict])))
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
    from secondmark.lineage.retention import find_removable, remove_runs

    is_out_given = click.get_current_context().get_parameter_source("out") != click.core.ParameterSource.DEFAULT
    with exit_statuses():
        home, folders = find_removable(runs, out, is_out_given)
        if not yes:
            question = f"Delete {counted(len(folders), 'run')} from {home}, and what no other run uses, for good?"
            click.confirm(question, abort=True, err=True)
        unused = remove_runs(home, folders)
        say(f"Removed {counted(len(folders), 'run')} from {home}, and {counted(unused, 'other stored thing')}.")
