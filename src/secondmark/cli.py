"""The command line. Everything heavy is imported inside the commands, so that --help is quick."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from secondmark.errors import InputError, ServiceError, StageError, counted
from secondmark.stats.simulation.design import MOST_STUDENTS, PRESETS, Tampering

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
_item_parameters = click.option(
    "--item-parameters", default="", metavar="FILE", help="Use these parameters instead of calibrating."
)
_workers = click.option(
    "--workers", type=click.IntRange(1, 256), metavar="N", help="Local Dask workers.  [default: one a core]"
)
_scheduler = click.option(
    "--scheduler", default="", metavar="ADDRESS", help="Use this Dask scheduler instead of local workers."
)
_seed = click.option(
    "--seed", type=click.IntRange(0), default=1, show_default=True, metavar="N", help="The same seed, the same result."
)
_settings = click.option(
    "--settings", "settings_file", type=click.Path(path_type=Path), metavar="FILE", help="A TOML file."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="secondmark")
def main() -> None:
    """Find the classes and schools whose erasures deserve a second look."""
    os.umask(0o077)
    # The Dask workers take every core already, and NumPy's own threads would only fight them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    progress = logging.getLogger("secondmark")
    progress.handlers, progress.propagate = [logging.StreamHandler(sys.stderr)], False
    progress.setLevel(logging.INFO)


@main.command()
@_extracts
@_key
@_out
@_settings
@click.option("--model", type=click.Choice(["nrm", "3pl", "2pl", "rasch"]), help="The item model.  [default: nrm]")
@_item_parameters
@click.option("--ability", type=click.Choice(["map", "ml"]), help="How abilities are estimated.  [default: map]")
@click.option("--norms", default="", metavar="RUN", help="Screen against this earlier run's norms.")
@_workers
@_scheduler
def run(
    extracts: tuple[str, ...],
    key: str,
    out: Path,
    settings_file: Path | None,
    model: str | None,
    item_parameters: str,
    ability: str | None,
    norms: str,
    workers: int | None,
    scheduler: str,
) -> None:
    """Analyse scanner extracts, and print the run folder."""
    from secondmark.extracts.settings import read_settings

    cluster = _cluster(workers, scheduler)
    with _exit_statuses():
        settings = read_settings(settings_file, calibration={"model": model}, scoring={"ability": ability})
        files = {"extracts": list(extracts), "key": key, "item_parameters": item_parameters, "norms": norms}
        _conclude(_analyse(out, files, settings=settings, **cluster))


@main.command()
@_out
def demo(out: Path) -> None:
    """Simulate a small state with planted tampering, and analyse it."""
    from secondmark.flows.demo import write_demo
    from secondmark.lineage.runs import open_run
    from secondmark.schemas.settings import Settings

    with _exit_statuses():
        files = write_demo(out)
        _say(f"Simulated a small state in {files.extract.parent}")
        folder = _analyse(out, {"extracts": [str(files.extract)], "key": str(files.key)}, settings=Settings())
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
@_item_parameters
def check(extracts: tuple[str, ...], key: str, settings_file: Path | None, item_parameters: str) -> None:
    """Read and validate the input, without analysing or storing it."""
    from secondmark.extracts.reading import read_marks
    from secondmark.extracts.settings import read_settings
    from secondmark.lineage.inputs import identify_inputs
    from secondmark.reports.summary import describe_input

    with _exit_statuses():
        settings = read_settings(settings_file)
        marks = read_marks(identify_inputs(extracts, key, item_parameters), settings)
        from secondmark.validation.review import review

        checked = review(marks, settings)
        for line in describe_input(checked.files, checked.exclusions, len(checked.sheets)):
            click.echo(line)
        for warning in checked.warnings:
            click.echo(f"Warning: {warning}")


@main.command()
@click.argument("extract", required=False, type=click.Path(path_type=Path))
def init(extract: Path | None) -> None:
    """Print a settings file to start from, with the layout and codes that EXTRACT seems to have."""
    from secondmark.extracts.starter.draft import draft_settings
    from secondmark.lineage.inputs import identify_alone

    with _exit_statuses():
        # As bytes, because a settings file is UTF-8 whatever the terminal's encoding.
        click.echo(draft_settings(identify_alone(extract) if extract else None).encode())


@main.command()
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="simulation",
    show_default=True,
    metavar="DIR",
    help="Where to write the files.",
)
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    default="realistic",
    show_default=True,
    help="The design to start from.",
)
@click.option("--design", type=click.Path(path_type=Path), metavar="FILE", help="A TOML file that changes the preset.")
@click.option("--students", type=click.IntRange(1, MOST_STUDENTS), metavar="N", help="[default: the design's]")
@click.option(
    "--tamper",
    type=click.Choice(["student", "class", "school", "district"]),
    help="Plant tampering in units of this level.",
)
@click.option(
    "--units", type=click.IntRange(0), metavar="N", help=f"Units to tamper with.  [default: {Tampering.units}]"
)
@click.option(
    "--changes",
    type=click.IntRange(1),
    metavar="N",
    help=f"Answers changed on a sheet.  [default: {Tampering.changes}]",
)
@_seed
def simulate(
    out: Path,
    preset: str,
    design: Path | None,
    students: int | None,
    tamper: str | None,
    units: int | None,
    changes: int | None,
    seed: int,
) -> None:
    """Write a simulated extract, its key and the truth, and print their folder."""
    from secondmark.extracts.settings import read_design
    from secondmark.extracts.writing import require_room, write_simulation
    from secondmark.stats.simulation import administration

    with _exit_statuses():
        plan = {"level": tamper, "units": units, "changes": changes}
        chosen = read_design(design, preset, plan, population={"students": students})
        require_room(out)
        world = administration.simulate(chosen, seed)
        write_simulation(world, out)
        _say(f"Simulated {counted(len(world.changes), 'sheet')}, {(world.changes > 0).sum():,} of them tampered with.")
        click.echo(out.absolute())


@main.command()
@_out
@click.option(
    "--run", "run_folder", default="", metavar="RUN", help="Study this run's own items and classes, not the paper's."
)
@click.option(
    "--students",
    type=click.IntRange(1_000, 1_000_000),
    metavar="N",
    help="In each data set of a paper's study.  [default: as the paper]",
)
@click.option("--paper", type=click.Choice(["edi", "tree"]), help="Whose study to repeat.  [default: edi]")
@click.option("--data-sets", type=click.IntRange(2, 2_000), metavar="N", help="With --paper tree.  [default: 100]")
@click.option(
    "--classes",
    type=click.IntRange(1, 2_000),
    metavar="N",
    help="With --run, classes to tamper with in each way.  [default: 100]",
)
@_seed
@_workers
@_scheduler
def study(out: Path, run_folder: str, seed: int, workers: int | None, scheduler: str, **options: Any) -> None:
    """Repeat a paper's simulation study, or measure what a run could have detected."""
    from secondmark.flows.local import run_locally
    from secondmark.lineage.runs import open_run
    from secondmark.reports.study import describe_study
    from secondmark.schemas.manifest import STUDY_STAGES
    from secondmark.schemas.settings import StudySettings

    given, cluster = {name: value for name, value in options.items() if value}, _cluster(workers, scheduler)
    allowed = {"classes"} if run_folder else {"paper", "students", *(["data_sets"] * (options["paper"] == "tree"))}
    if given.keys() - allowed:
        raise click.UsageError("--run goes with --classes alone, and --data-sets with --paper tree.")
    with _exit_statuses():
        run_folder = run_folder and str(open_run(run_folder).path.absolute())
        settings = StudySettings(seed=seed, **given)
        folder = run_locally(
            "secondmark.flows.study:study", STUDY_STAGES, out, settings=settings, run=run_folder, **cluster
        )
        _announce(folder, *describe_study(dict(open_run(folder).tables)))


def _cluster(workers: int | None, scheduler: str) -> dict[str, Any]:
    if workers and scheduler:
        raise click.UsageError("Give --workers or --scheduler, not both.")
    return {"workers": workers or 0, "scheduler": scheduler}


def _analyse(out: Path, files: dict[str, Any], **parameters: Any) -> Path:
    from secondmark.flows.local import run_locally
    from secondmark.lineage.inputs import locate_inputs
    from secondmark.schemas.manifest import STAGES

    locate_inputs(**files)
    return run_locally("secondmark.flows.pipeline:analyse", STAGES, out, **files, **parameters)


def _conclude(folder: Path, *last_words: str) -> None:
    from secondmark.lineage.runs import open_run
    from secondmark.reports.summary import describe_run

    # A run reads and checks a table at every look-up, and the summary looks at some of them several times.
    _announce(folder, *describe_run(dict(open_run(folder).tables)), *last_words)


def _announce(folder: Path, *summary: str) -> None:
    _say("", *summary, f"Report: {folder / 'report' / 'index.html'}")
    click.echo(folder)


def _say(*lines: str) -> None:
    click.echo("\n".join(lines), err=True)


@contextmanager
def _exit_statuses() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        _say("The input cannot be analysed:", *(f"  {problem}" for problem in error.problems))
        for warning in error.warnings:
            _say(f"Warning: {warning}")
        sys.exit(2)
    except (ServiceError, StageError, OSError) as error:
        _say(f"Error: {error}")
        sys.exit(1)
