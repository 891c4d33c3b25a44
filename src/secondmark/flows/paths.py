"""The paths that a user gives, in processes that have left the user's working folder.

Libraries take their settings from the working folder: Prefect from .env, prefect.toml and pyproject.toml, Numba from
.numba_config.yaml and Matplotlib from matplotlibrc. A process that Prefect starts also imports any module from there.
So flows run in a folder of our own, and a variable tells them, and the processes that they start, where the user was.
"""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from secondmark.errors import InputError
from secondmark.phrases import printable

_FOLDER_VARIABLE = "SECONDMARK_WORKING_FOLDER"
_CERTIFICATE_VARIABLES = ("PREFECT_API_SSL_CERT_FILE", "SSL_CERT_FILE")


@contextmanager
def outside_working_folder() -> Iterator[None]:
    """For a command that runs flows, before it loads those libraries. This package's folder has no such files."""
    os.environ[_FOLDER_VARIABLE] = str(Path.cwd())
    for name in _CERTIFICATE_VARIABLES:
        if file := os.environ.get(name):
            os.environ[name] = str(Path(file).absolute())
    try:
        with chdir(Path(__file__).parent):
            yield
    finally:
        del os.environ[_FOLDER_VARIABLE]


def working_folder() -> Path:
    """The one in which the command was typed."""
    return Path(os.environ.get(_FOLDER_VARIABLE) or Path.cwd())


def full_path(path: Path | str) -> Path:
    """Prefect and Arrow can take it only in UTF-8, which a name from an old file server may not be."""
    full = working_folder() / path
    try:
        str(full).encode()
    except UnicodeEncodeError:
        raise InputError(f"{printable(str(full))}: a name in this path is not UTF-8. Rename it.") from None
    return full


def as_parameter(path: Path | str | None) -> str:
    """The full path, or "" for none. A flow strips its parameters, so a slash protects a name that ends in a space."""
    text = str(full_path(path)) if path else ""
    return f"{text}/" if text[-1:].isspace() else text
