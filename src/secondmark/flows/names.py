"""What the flows, their deployments and their runs are called in Prefect."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from secondmark.flows.paths import full_path
from secondmark.schemas.form import changed

ANALYSIS_FLOW, INBOX_FLOW = "secondmark", "secondmark-inbox"
ANALYSIS, INBOX = f"{ANALYSIS_FLOW}/analyse", f"{INBOX_FLOW}/look"
_SHOWN = {"model": "", "ability": "", "false_discovery_rate": "FDR ", "group_sd": "groups ", "student_sd": "sheets "}


def run_name(parameters: Mapping[str, Any]) -> str:
    """The extracts' folder, and what the form changes: "spring: grade5.csv (2pl, FDR 0.01)"."""
    extracts = [full_path(path) for path in parameters.get("extracts") or []]
    folder = Path(os.path.commonpath([path.parent for path in extracts or [full_path(parameters["key"])]]))
    changes = [f"{words}{value}" for name, words in _SHOWN.items() if (value := changed(parameters.get(name, 0)))]
    if units := sum(bool(unit) for name, own in parameters.items() if name.startswith("leave_out") for unit in own):
        changes.append(f"{units} left out")
    name = f"{folder.name}: {extracts[0].name if len(extracts) == 1 else f'{len(extracts)} extracts'}"
    return re.sub(r"[/%&<>]", "_", name + (f" ({', '.join(changes)})" if changes else ""))
