"""Erasure analysis for test-security teams. The library's names load on first use, so the command starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from secondmark.errors import InputError
    from secondmark.lineage.runs import Run, open_run
    from secondmark.stats.calibration import Fit
    from secondmark.stats.library import abilities, calibrate, fit_tree, tree_traits
    from secondmark.stats.tree.fitting import TreeFit

__all__ = ["Fit", "InputError", "Run", "TreeFit", "abilities", "calibrate", "fit_tree", "open_run", "tree_traits"]

_HOMES = {
    "Fit": "stats.calibration",
    "InputError": "errors",
    "Run": "lineage.runs",
    "TreeFit": "stats.tree.fitting",
    "abilities": "stats.library",
    "calibrate": "stats.library",
    "fit_tree": "stats.library",
    "open_run": "lineage.runs",
    "tree_traits": "stats.library",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'secondmark' has no attribute {name!r}")
    return getattr(import_module(f"secondmark.{_HOMES[name]}"), name)
