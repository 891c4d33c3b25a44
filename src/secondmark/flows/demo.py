"""A small simulated state with planted tampering."""

from dataclasses import dataclass
from pathlib import Path

from secondmark.extracts.writing import school_ids, write_simulation
from secondmark.lineage.folders import private_folder
from secondmark.stats.simulation import Design, simulate

_SEED = 1


@dataclass(frozen=True)
class Demo:
    extract: Path
    key: Path
    planted_schools: list[str]


def write_demo(out: Path) -> Demo:
    """Write the extract, the key and the list of tampered schools to `out/demo`."""
    simulation, folder = simulate(Design(), _SEED), private_folder(out, "demo")
    planted = school_ids(simulation.tampered_schools)
    (folder / "planted_schools.csv").write_text("\n".join(["school_id", *planted, ""]))
    return Demo(*write_simulation(simulation, folder), planted)
