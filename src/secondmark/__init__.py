"""Erasure analysis for test-security teams. The library's names load on first use, so the command starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from secondmark.errors import InputError
    from secondmark.lineage.runs import Run, open_run
    from secondmark.stats.calibration import Fit
    from secondmark.stats.library import abilities, calibrate

__all__ = ["Fit", "InputError", "Run", "abilities", "calibrate", "open_run"]

_HOMES = {
    "Fit": "stats.calibration",
    "InputError": "errors",
    "Run": "lineage.runs",
    "abilities": "stats.library",
    "calibrate": "stats.library",
    "open_run": "lineage.runs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'secondmark' has no attribute {name!r}")
    return getattr(import_module(f"secondmark.{_HOMES[name]}"), name)
