"""SHA-256 digests of files, values and the code itself."""

import hashlib
import json
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from secondmark.stats.shards import on_every_core

_PACKAGES = (
    *("secondmark", "numpy", "scipy", "numba", "pandas", "pyarrow"),
    *("great-expectations", "prefect", "distributed", "jinja2", "matplotlib", "python-calamine"),
    *("typst", "xlsxwriter"),
)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digests(folder: Path) -> dict[str, str]:
    """The digest of each file below `folder`, by its relative path."""
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return dict(zip(files, on_every_core(file_digest, files.values()), strict=True))


def value_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def code_digest() -> str:
    """Changes with our source, and with the libraries that compute."""
    return value_digest([versions(), source_digest()])


@cache
def source_digest() -> str:
    """Of every source file and template."""
    root = Path(__file__).parents[1]
    files = sorted(path for path in root.rglob("*") if path.suffix in {".py", ".html", ".css", ".js", ".typ"})
    return value_digest({path.relative_to(root).as_posix(): file_digest(path) for path in files})
