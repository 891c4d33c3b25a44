"""The commands that simulate."""

from pathlib import Path
from typing import Any

import click

from secondmark.cli import options
from secondmark.cli.console import announce, exit_statuses, say
from secondmark.flows.paths import as_parameter, full_path, outside_working_folder
from secondmark.phrases import counted
from secondmark.schemas.limits import STUDY_CLASSES, STUDY_DATA_SETS, STUDY_STUDENTS
from secondmark.stats.simulation.design import MOST_STUDENTS, PRESETS, Tampering


@click.command()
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
@options.seed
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
    from secondmark.lineage.folders import require_unsealed
    from secondmark.stats.simulation import administration

    with exit_statuses():
        plan = {"level": tamper, "units": units, "changes": changes}
        chosen = read_design(design, preset, plan, population={"students": students})
        require_unsealed(out)
        require_room(out)
        world = administration.simulate(chosen, seed)
        write_simulation(world, out)
        say(f"Simulated {counted(len(world.changes), 'sheet')}, {(world.changes > 0).sum():,} of them tampered with.")
        click.echo(out.absolute())


@click.command()
@options.out
@click.option(
    "--run", "run_folder", default="", metavar="RUN", help="Study this run's own items and classes, not the paper's."
)
@click.option(
    "--students",
    type=click.IntRange(*STUDY_STUDENTS),
    metavar="N",
    help="In each data set of a paper's study.  [default: as the paper]",
)
@click.option("--paper", type=click.Choice(["edi", "tree"]), help="Whose study to repeat.  [default: edi]")
@click.option(
    "--data-sets", type=click.IntRange(*STUDY_DATA_SETS), metavar="N", help="With --paper tree.  [default: 100]"
)
@click.option(
    "--classes",
    type=click.IntRange(*STUDY_CLASSES),
    metavar="N",
    help="With --run, classes to tamper with in each way.  [default: 100]",
)
@options.seed
@options.cluster
@outside_working_folder()
def study(out: Path, run_folder: str, seed: int, **values: Any) -> None:
    """Repeat a paper's simulation study, or measure what a run could have detected."""
    from secondmark.flows.launch import STUDY, launch
    from secondmark.lineage.runs import open_run
    from secondmark.reports.study import describe_study
    from secondmark.schemas.settings import StudySettings

    cluster = options.take_cluster(values)
    given = {name: value for name, value in values.items() if value}
    allowed = {"classes"} if run_folder else {"paper", "students", *(["data_sets"] * (values["paper"] == "tree"))}
    if given.keys() - allowed:
        raise click.UsageError("--run goes with --classes alone, and --data-sets with --paper tree.")
    with exit_statuses():
        run_folder = run_folder and as_parameter(open_run(full_path(run_folder)).path)
        settings = StudySettings(seed=seed, **given)
        folder = launch(STUDY, out, settings=settings, run=run_folder, cluster=cluster)
        announce(folder, *describe_study(dict(open_run(folder).tables)))
