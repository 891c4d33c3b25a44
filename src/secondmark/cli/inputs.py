"""The commands that look at input files."""

from pathlib import Path

import click

from secondmark.cli import options
from secondmark.cli.console import exit_statuses


@click.command()
@options.extracts
@options.key
@options.settings
@options.item_parameters
@click.option("--norms", default="", metavar="RUN", help="Check that this earlier run's norms can be used.")
def check(extracts: tuple[str, ...], key: str, settings_file: Path | None, item_parameters: str, norms: str) -> None:
    """Read and validate the input, without analysing or storing it."""
    from secondmark.analysis.preflight import check_late_inputs
    from secondmark.extracts.earlier import read_earlier
    from secondmark.extracts.norms import read_norms
    from secondmark.extracts.reading import read_marks
    from secondmark.extracts.settings import read_settings
    from secondmark.lineage.inputs import identify_earlier, identify_inputs
    from secondmark.reports.summary import describe_input

    with exit_statuses():
        settings = read_settings(settings_file)
        inputs = identify_inputs(extracts, key, item_parameters, norms) + identify_earlier(settings.report.earlier)
        supplied_norms = read_norms(inputs)
        marks = read_marks(inputs, settings)
        from secondmark.validation.review import review

        checked = review(marks, settings)
        late_warnings = check_late_inputs(checked, settings.report, supplied_norms, read_earlier(inputs))
        for line in describe_input(checked.files, checked.exclusions, len(checked.sheets)):
            click.echo(line)
        for warning in checked.warnings + late_warnings:
            click.echo(f"Warning: {warning}")


@click.command()
@click.argument("extract", required=False, type=click.Path(path_type=Path))
def init(extract: Path | None) -> None:
    """Print a settings file to start from, with the layout and codes that EXTRACT seems to have."""
    from secondmark.extracts.starter.draft import draft_settings
    from secondmark.lineage.inputs import identify_alone

    with exit_statuses():
        # As bytes, because a settings file is UTF-8 whatever the terminal's encoding.
        click.echo(draft_settings(identify_alone(extract) if extract else None).encode())
