"""Time `secondmark run` by stage, on sizes and shapes of input: python -m benchmarks.runs [CASE...]"""

import compileall
import shutil
import sys
import tempfile
from pathlib import Path

import secondmark
from benchmarks.administrations import CASES
from benchmarks.timing import command, heading, row
from secondmark.schemas.manifest import STAGES

_THRESHOLD = "[screen]\nfalse_discovery_rate = 0.02\n"


def time_first_run(folder: Path) -> float:
    """With a copy of the package as pip leaves it: its Python is compiled, and its numerical loops are not."""
    package = Path(secondmark.__file__).parent
    compileall.compile_dir(
        shutil.copytree(package, folder / package.name, ignore=shutil.ignore_patterns("__pycache__")), quiet=1
    )
    return command("run", *CASES["1k"].write(folder), "--out", folder / "out", PYTHONPATH=str(folder)).seconds


def time_case(name: str, folder: Path) -> None:
    arguments = "run", *CASES[name].write(folder), "--out", folder / "out"
    first = command(*arguments)
    stages = [stage.seconds for stage in secondmark.open_run(first.printed).manifest.stages]
    with (folder / "settings.toml").open("a") as settings:
        settings.write(_THRESHOLD)
    again = command(*arguments)
    row(CASES[name].title, first.seconds, first.gibibytes, again.seconds, *stages, first.seconds - sum(stages))


def main(names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print(f"--help: {min(command('--help').seconds for _ in range(3)):.2f} s")
        print(f"The first run after an install, of 1,000 students: {time_first_run(Path(folder)):.1f} s")
        command("demo", "--out", f"{folder}/warm")
    heading("input", "run", "peak, GiB", "new threshold", *STAGES[:-1], "the rest")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            time_case(name, Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
