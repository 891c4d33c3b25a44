"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from secondmark.schemas.form import ClusterOptions

Command = TypeVar("Command", bound=Callable[..., Any])

out = click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="secondmark-out",
    show_default=True,
    metavar="DIR",
    help="Where runs and all other state are kept.",
)
run = click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))
new_out = click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="A new folder to write.")
extracts = click.argument("extracts", metavar="EXTRACT...", nargs=-1, required=True)
key = click.option("--key", required=True, metavar="FILE", help="The answer key, with columns item_id and key.")
item_parameters = click.option(
    "--item-parameters", default="", metavar="FILE", help="Use these parameters instead of calibrating."
)
_workers = click.option(
    "--workers", type=click.IntRange(1, 256), metavar="N", help="Local Dask workers.  [default: one a core]"
)
_scheduler = click.option(
    "--scheduler", default="", metavar="ADDRESS", help="Use this Dask scheduler instead of local workers."
)
seed = click.option(
    "--seed", type=click.IntRange(0), default=1, show_default=True, metavar="N", help="The same seed, the same result."
)
settings = click.option(
    "--settings", "settings_file", type=click.Path(path_type=Path), metavar="FILE", help="A TOML file."
)


_TLS_FILES = {
    "--tls-key": "Our key, unless it is in the certificate's file.",
    "--tls-cert": "Our certificate for that scheduler.",
    "--tls-ca-file": "The certificate of the authority that signed the scheduler's.",
}


def cluster(command: Command) -> Command:
    """Pass the command's values of these to `take_cluster`."""
    for name, words in _TLS_FILES.items():
        file = click.Path(exists=True, dir_okay=False, resolve_path=True)
        command = click.option(name, type=file, metavar="FILE", help=words)(command)
    return _workers(_scheduler(command))


def take_cluster(values: dict[str, Any]) -> "ClusterOptions":
    """Removes those options from `values`."""
    from pydantic import ValidationError

    from secondmark.schemas.form import ClusterOptions

    try:
        return ClusterOptions(**{name: value for name in ClusterOptions.model_fields if (value := values.pop(name))})
    except ValidationError as error:
        raise click.UsageError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def subject(command: Command) -> Command:
    for level in ("student", "class", "school", "district"):
        words = f"The {level}" + (", or a parent of what is asked for." if level != "student" else ".")
        command = click.option(f"--{level}", f"{level}_id", metavar="ID", help=words)(command)
    return command
