"""Simulated administrations as files, for the benchmarks that run the command."""

from dataclasses import dataclass, field
from pathlib import Path

from secondmark.extracts.writing import write_simulation
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import Design, Erasing, Population, Tampering

_STUDENTS_A_TAMPERED_SCHOOL = 10_000
_SETTINGS = '[layout.columns]\ntest_id = { value = "{file}" }\n'


@dataclass(frozen=True)
class Administration:
    """About one school in a hundred is tampered with."""

    students: int
    items: int = 50
    tests: int = 1
    class_size: int = Population.class_size
    erasing: Erasing = field(default_factory=Erasing)

    def write(self, folder: Path, seed: int = 7) -> list[str]:
        """Returns the arguments that `run` and `check` need. Each test is a file of its own."""
        design = Design(
            Population(self.students, self.items, options=5, class_size=self.class_size),
            self.erasing,
            (Tampering("school", units=max(self.students // _STUDENTS_A_TAMPERED_SCHOOL, 1)),),
        )
        if self.tests == 1:
            extract, key = write_simulation(simulate(design, seed), folder)
            return [str(extract), "--key", str(key)]
        extracts, rows = [], ["test_id,item_id,key"]
        for test in range(1, self.tests + 1):
            extract, key = write_simulation(simulate(design, seed, test=test, cohort=test // 2), folder)
            extracts.append(str(extract.rename(folder / f"test{test:02}.csv")))
            rows += [f"test{test:02},{row}" for row in key.read_text().splitlines()[1:]]
        key.write_text("\n".join([*rows, ""]))
        (folder / "settings.toml").write_text(_SETTINGS)
        return [*extracts, "--key", str(key), "--settings", str(folder / "settings.toml")]
