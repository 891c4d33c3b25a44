"""The command line. Everything heavy is imported inside the commands, so that --help is quick."""

import logging
import os
import sys

import click

from secondmark.cli.audits import diff, explain, list_runs, remove, verify
from secondmark.cli.exports import export, report
from secondmark.cli.inputs import check, init
from secondmark.cli.runs import demo, run, serve
from secondmark.cli.studies import simulate, study
from secondmark.tasks.memory import prepare_memory


@click.group(
    commands=[run, demo, serve, check, init, explain, verify, diff, report, export, list_runs, remove, simulate, study],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="secondmark")
def main() -> None:
    """Find the classes and schools whose erasures deserve a second look."""
    os.umask(0o077)
    # The Dask workers take every core already, and NumPy's own threads would only fight them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    prepare_memory()
    progress = logging.getLogger("secondmark")
    progress.handlers, progress.propagate = [logging.StreamHandler(sys.stderr)], False
    progress.setLevel(logging.INFO)
