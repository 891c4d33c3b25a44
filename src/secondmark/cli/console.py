"""What the commands print, and their exit statuses."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from secondmark.errors import InputError, ServiceError


def announce(folder: Path, *summary: str) -> None:
    from secondmark.lineage.runs import open_run

    say("", *summary, f"Manifest SHA-256: {open_run(folder).digest}", f"Report: {folder / 'report' / 'index.html'}")
    click.echo(folder)


def say(*lines: str) -> None:
    click.echo("\n".join(lines), err=True)


@contextmanager
def exit_statuses() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        say("The input cannot be analysed:", *(f"  {problem}" for problem in error.problems))
        for warning in error.warnings:
            say(f"Warning: {warning}")
        sys.exit(2)
    except (ServiceError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
