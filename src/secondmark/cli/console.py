"""What the commands print, and their exit statuses."""

import signal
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
def tidying_when_stopped() -> Iterator[None]:
    """SIGTERM and SIGHUP end the command as Ctrl-C does, so that it removes what it has half written."""
    # One that is ignored, as under nohup, stays so.
    stops = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP")]
    stops = [stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL]

    def leave(number: int, _frame: object) -> None:
        for stop in stops:
            signal.signal(stop, signal.SIG_IGN)
        sys.exit(128 + number)

    for stop in stops:
        signal.signal(stop, leave)
    try:
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_DFL)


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
