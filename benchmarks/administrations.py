"""Simulated administrations as files, for the benchmarks that run the command."""

from dataclasses import dataclass
from pathlib import Path

from secondmark.extracts.writing import write_simulation
from secondmark.stats.simulation.administration import Simulation, simulate
from secondmark.stats.simulation.design import Design, Erasing, Population, Tampering

_SEED, _STUDENTS_A_TAMPERED_SCHOOL = 7, 10_000
_TEST_BY_FILE = '[layout.columns]\ntest_id = { value = "{file}" }\n'


@dataclass(frozen=True)
class Administration:
    """With 5 options an item, and one tampered school for each 10,000 students."""

    students: int
    items: int = 50
    tests: int = 1
    class_size: int = Population.class_size
    erasure_rate: float = Erasing.rate

    @property
    def title(self) -> str:
        size = f"{self.tests} tests of " * (self.tests > 1) + f"{self.students:,} x {self.items}"
        small = f", classes of {self.class_size}" * (self.class_size != Population.class_size)
        return size + small + f", {self.erasure_rate:.0%} erased" * (self.erasure_rate != Erasing.rate)

    def simulate(self, test: int = 0) -> Simulation:
        design = Design(
            Population(self.students, self.items, options=5, class_size=self.class_size),
            Erasing(rate=self.erasure_rate),
            (Tampering("school", units=max(self.students // _STUDENTS_A_TAMPERED_SCHOOL, 1)),),
        )
        return simulate(design, _SEED, test=test, cohort=test // 2)

    def write(self, folder: Path) -> list[str]:
        """Returns the arguments that `run` and `check` need. Each test is a file of its own."""
        extracts, rows = [], ["test_id,item_id,key"]
        for test in range(self.tests):
            extract, key = write_simulation(self.simulate(test), folder)
            extracts.append(str(extract.rename(folder / f"test{test:02}.csv")))
            rows += [f"test{test:02},{row}" for row in key.read_text().splitlines()[1:]]
        key.write_text("\n".join([*rows, ""]))
        (folder / "settings.toml").write_text(_TEST_BY_FILE)
        return [*extracts, "--key", str(key), "--settings", str(folder / "settings.toml")]


CASES = {
    "1k": Administration(1_000),
    "250k": Administration(250_000),
    "2500k": Administration(2_500_000),
    "state": Administration(125_000, tests=12),
    "short": Administration(100_000, items=20),
    "long": Administration(100_000, items=200),
    "small-long": Administration(3_000, items=200),
    "erased": Administration(100_000, erasure_rate=0.2),
    "tiny": Administration(100_000, class_size=2),
}
