"""The commands that analyse."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from secondmark.cli import options
from secondmark.cli.console import announce, exit_statuses, say
from secondmark.flows.paths import as_parameter, full_path, outside_working_folder

_CRON = "*/10 * * * *"


@click.command()
@options.extracts
@options.key
@options.out
@options.settings
@click.option("--model", type=click.Choice(["nrm", "3pl", "2pl", "rasch"]), help="The item model.  [default: nrm]")
@options.item_parameters
@click.option("--ability", type=click.Choice(["map", "ml"]), help="How abilities are estimated.  [default: map]")
@click.option("--norms", default="", metavar="RUN", help="Screen against this earlier run's norms.")
@options.cluster
@outside_working_folder()
def run(
    extracts: tuple[str, ...],
    key: str,
    out: Path,
    settings_file: Path | None,
    model: str | None,
    item_parameters: str,
    ability: str | None,
    norms: str,
    **values: Any,
) -> None:
    """Analyse scanner extracts, and print the run folder."""
    cluster = options.take_cluster(values)
    chosen = {"model": model, "ability": ability, "cluster": cluster.model_dump() if cluster.model_fields_set else None}
    with exit_statuses():
        files = {"key": key, "item_parameters": item_parameters, "norms": norms}
        _conclude(_analyse(out, extracts, files, settings_file, **{name: own for name, own in chosen.items() if own}))


@click.command()
@options.out
@outside_working_folder()
def demo(out: Path) -> None:
    """Simulate a small state with planted tampering, and analyse it."""
    from secondmark.flows.demo import write_demo
    from secondmark.lineage.runs import open_run

    with exit_statuses():
        files = write_demo(full_path(out))
        say(f"Simulated a small state in {files.extract.parent}")
        folder = _analyse(out, [str(files.extract)], {"key": str(files.key)}, None)
        schools, planted = open_run(folder).schools, set(files.planted_schools)
        flagged = set(schools.loc[schools["flagged"], "school_id"])
        _conclude(
            folder,
            f"Tampering was planted in {', '.join(sorted(planted))}: {len(flagged & planted)} of these {len(planted)} "
            f"schools were flagged, and {len(flagged - planted)} of the honest ones.",
        )


@click.command()
@options.out
@click.option(
    "--inbox",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Analyse each sub-folder of this one that has a file READY.",
)
@click.option("--cron", metavar="EXPR", help=f"When to look there, in local time.  [default: {_CRON}]")
@click.option("--port", type=click.IntRange(0, 65_535), default=4200, show_default=True, metavar="N", help="The UI's.")
@options.settings
@options.cluster
@outside_working_folder()
def serve(
    out: Path, inbox: Path | None, cron: str | None, port: int, settings_file: Path | None, **values: Any
) -> None:
    """Keep Prefect's UI up for reruns, and analyse what arrives in an inbox."""
    from secondmark.extracts.settings import read_settings
    from secondmark.flows import service

    cluster = options.take_cluster(values)
    if cron and not inbox:
        raise click.UsageError("--cron needs --inbox.")
    with exit_statuses():
        inbox, settings_file = (path and full_path(path) for path in (inbox, settings_file))
        chosen = service.Service(full_path(out), inbox, cron or _CRON, settings_file, cluster)
        service.serve(chosen, port, read_settings(settings_file).prefect.api_url)


def _analyse(
    out: Path, extracts: Sequence[str], files: dict[str, str], settings_file: Path | None, **parameters: Any
) -> Path:
    """Faults in the paths and the settings are named before anything starts."""
    from secondmark.extracts.settings import read_settings
    from secondmark.flows.launch import ANALYSE, launch
    from secondmark.lineage.inputs import locate_inputs

    settings_file = settings_file and full_path(settings_file)
    api_url = read_settings(settings_file).prefect.api_url
    extracts = list(map(as_parameter, extracts))
    files = {name: as_parameter(path) for name, path in files.items()}
    locate_inputs(extracts, **files)
    # It is given even when empty, because a service may have settings of its own.
    parameters["settings_file"] = as_parameter(settings_file)
    return launch(ANALYSE, out, api_url, extracts=extracts, **files, **parameters)


def _conclude(folder: Path, *last_words: str) -> None:
    from secondmark.lineage.runs import open_run
    from secondmark.reports.reading import summary_tables
    from secondmark.reports.summary import describe_run

    announce(folder, *describe_run(summary_tables(open_run(folder).tables)), *last_words)
