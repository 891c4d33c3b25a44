"""A small simulated state with planted tampering."""

from dataclasses import dataclass
from pathlib import Path

from secondmark.extracts.writing import sheet_ids, write_simulation
from secondmark.lineage.folders import private_folder
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import Design, Population, Tampering

_DESIGN, _SEED = (
    Design(Population(students=10_500), tampering=(Tampering("school", units=3, students=5, changes=5),)),
    1,
)


@dataclass(frozen=True)
class Demo:
    extract: Path
    key: Path
    planted_schools: list[str]


def write_demo(out: Path) -> Demo:
    """Write the extract, the key, the truth and the list of tampered schools to `out/demo`."""
    simulation, folder = simulate(_DESIGN, _SEED), private_folder(out, "demo")
    planted = list(sheet_ids(simulation.roster).loc[simulation.changes > 0, "school_id"].unique())
    (folder / "planted_schools.csv").write_text("\n".join(["school_id", *planted, ""]))
    return Demo(*write_simulation(simulation, folder), planted)
