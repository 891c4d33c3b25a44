"""The commands that write something new from a finished run."""

import re
from pathlib import Path

import click

from secondmark.cli import options
from secondmark.cli.console import exit_statuses, say, tidying_when_stopped


@click.command()
@options.run
@options.subject
@click.option("--public", is_flag=True, help="Instead, write tables that may be published.")
@click.option(
    "--fewest", type=click.IntRange(2), default=10, show_default=True, help="With --public, hide fewer students."
)
@click.option(
    "--with-abilities", is_flag=True, help="Give the keys of all answered items, so that abilities can be recomputed."
)
@options.new_out
def export(folder: Path, public: bool, fewest: int, with_abilities: bool, out: Path | None, **ids: str | None) -> None:
    """Write an evidence bundle for one unit, or public tables, and print their folder."""
    from secondmark.audit.bundles import export_bundle
    from secondmark.audit.publishing import write_public
    from secondmark.audit.subjects import find_subject
    from secondmark.lineage.runs import open_run

    if public == any(ids.values()):
        raise click.UsageError("Give --student, --class, --school or --district, or else --public.")
    if public and with_abilities:
        raise click.UsageError("--with-abilities is for a bundle, and does not go with --public.")
    with tidying_when_stopped(), exit_statuses():
        run = open_run(folder)
        if public:
            write_public(run, out := _folder(out, "public", run.manifest.run_id), fewest)
        else:
            subject = find_subject(run, ids)
            out = _folder(out, "evidence", *subject.ids.values())
            say(*export_bundle(subject, out, with_abilities))
            say("Its records keep the extracts' other columns, so look at them before you hand it on.")
            say(f"The bundle holds student records. Manifest SHA-256: {open_run(out).digest}")
        click.echo(out)


@click.command()
@options.run
@click.option("--school", "schools", multiple=True, metavar="ID", help="Also make this school's page and packet.")
@click.option("--district", metavar="ID", help="Write only this district's pages and rows, without the answer key.")
@click.option("--earlier", multiple=True, metavar="[LABEL=]RUN", help="Show this earlier run's verdicts too.")
@options.settings
@options.new_out
def report(
    folder: Path,
    schools: tuple[str, ...],
    district: str | None,
    earlier: tuple[str, ...],
    settings_file: Path | None,
    out: Path | None,
) -> None:
    """Make a run's reports again from its tables, and print their folder. Of the settings, only [report] counts."""
    from secondmark.audit.publishing import write_report
    from secondmark.extracts.settings import read_settings
    from secondmark.lineage.runs import open_run

    with tidying_when_stopped(), exit_statuses():
        run, choices = open_run(folder), read_settings(settings_file).report if settings_file else None
        write_report(run, out := _folder(out, "report", run.manifest.run_id), schools, district, choices, earlier)
        say(f"Report: {out / 'report' / 'index.html'}")
        click.echo(out)


def _folder(given: Path | None, *words: str | None) -> Path:
    return (given or Path(re.sub(r"[^\w-]+", "_", "-".join(filter(None, words))))).resolve()
