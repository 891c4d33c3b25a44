"""The command line. Everything heavy is imported inside the commands, so that --help is quick."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from secondmark.errors import InputError, ServiceError, StageError

_out = click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="secondmark-out",
    show_default=True,
    metavar="DIR",
    help="Where runs and all other state are kept.",
)
_extracts = click.argument("extracts", metavar="EXTRACT...", nargs=-1, required=True)
_key = click.option("--key", required=True, metavar="FILE", help="The answer key, with columns item_id and key.")
_settings = click.option(
    "--settings", "settings_file", type=click.Path(path_type=Path), metavar="FILE", help="A TOML file."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="secondmark")
def main() -> None:
    """Find the classes and schools whose erasures deserve a second look."""
    os.umask(0o077)
    progress = logging.getLogger("secondmark")
    progress.handlers, progress.propagate = [logging.StreamHandler(sys.stderr)], False
    progress.setLevel(logging.INFO)


@main.command()
@_extracts
@_key
@_out
@_settings
@click.option("--model", type=click.Choice(["nrm", "3pl", "2pl", "rasch"]), help="The item model.  [default: nrm]")
@click.option("--item-parameters", default="", metavar="FILE", help="Use these parameters instead of calibrating.")
@click.option("--ability", type=click.Choice(["map", "ml"]), help="How abilities are estimated.  [default: map]")
@click.option("--workers", type=click.IntRange(1, 256), metavar="N", help="Local Dask workers.  [default: one a core]")
@click.option("--scheduler", default="", metavar="ADDRESS", help="Use this Dask scheduler instead of local workers.")
def run(
    extracts: tuple[str, ...],
    key: str,
    out: Path,
    settings_file: Path | None,
    model: str | None,
    item_parameters: str,
    ability: str | None,
    workers: int | None,
    scheduler: str,
) -> None:
    """Analyse scanner extracts, and print the run folder."""
    from secondmark.extracts.settings import read_settings
    from secondmark.flows.local import run_locally

    if workers and scheduler:
        raise click.UsageError("Give --workers or --scheduler, not both.")
    with _exit_statuses():
        settings = read_settings(settings_file, calibration={"model": model}, scoring={"ability": ability})
        _conclude(run_locally(extracts, key, out, settings, item_parameters, workers or 0, scheduler))


@main.command()
@_out
def demo(out: Path) -> None:
    """Simulate a small state with planted tampering, and analyse it."""
    from secondmark.flows.demo import write_demo
    from secondmark.flows.local import run_locally
    from secondmark.lineage.runs import open_run
    from secondmark.schemas.settings import Settings

    with _exit_statuses():
        files = write_demo(out)
        _say(f"Simulated a small state in {files.extract.parent}")
        folder = run_locally([str(files.extract)], str(files.key), out, Settings())
        schools, planted = open_run(folder).schools, set(files.planted_schools)
        flagged = set(schools.loc[schools["flagged"], "school_id"])
        _conclude(
            folder,
            f"Tampering was planted in {', '.join(sorted(planted))}: {len(flagged & planted)} of these {len(planted)} "
            f"schools were flagged, and {len(flagged - planted)} of the honest ones.",
        )


@main.command()
@_extracts
@_key
@_settings
def check(extracts: tuple[str, ...], key: str, settings_file: Path | None) -> None:
    """Read and validate the input, without analysing or storing it."""
    from secondmark.extracts.reading import read_marks
    from secondmark.extracts.settings import read_settings
    from secondmark.lineage.inputs import identify_inputs
    from secondmark.reports.summary import describe_input

    with _exit_statuses():
        settings = read_settings(settings_file)
        marks = read_marks(identify_inputs(extracts, key))
        from secondmark.validation.review import review

        checked = review(marks, settings.marks, settings.validation, settings.calibration.model)
        for line in describe_input(checked.files, checked.exclusions, len(checked.sheets)):
            click.echo(line)
        for warning in checked.warnings:
            click.echo(f"Warning: {warning}")


def _conclude(folder: Path, *last_words: str) -> None:
    from secondmark.lineage.runs import open_run
    from secondmark.reports.summary import describe_run

    # A run reads and checks a table at every look-up, and the summary looks at some of them several times.
    tables = dict(open_run(folder).tables)
    _say("", *describe_run(tables), *last_words, f"Report: {folder / 'report' / 'index.html'}")
    click.echo(folder)


def _say(*lines: str) -> None:
    click.echo("\n".join(lines), err=True)


@contextmanager
def _exit_statuses() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        _say("The input cannot be analysed:", *(f"  {problem}" for problem in error.problems))
        sys.exit(2)
    except (ServiceError, StageError, OSError) as error:
        _say(f"Error: {error}")
        sys.exit(1)
