"""Time every other command, on sizes and shapes of input: python -m benchmarks.commands [CASE...]"""

import sys
import tempfile
from pathlib import Path

import secondmark
from benchmarks.administrations import CASES
from benchmarks.timing import command, heading, row


def time_commands(name: str, folder: Path) -> dict[str, float]:
    files = CASES[name].write(folder)
    run = command("run", *files, "--out", folder / "out").printed
    stored = secondmark.open_run(run)
    school = "--school", stored.schools.sort_values("p_value")["school_id"].iloc[0]
    commands = {
        "init": ["init", files[0]],
        "check": ["check", *files],
        "explain a school": ["explain", run, *school],
        "explain a student": ["explain", run, "--student", "0000500"],
        "verify": ["verify", run],
        "verify --recompute": ["verify", run, "--recompute"],
        "diff": ["diff", run, run],
        "report": ["report", run, "--out", folder / "report"],
        "export a school": ["export", run, *school, "--out", folder / "bundle"],
        "export --public": ["export", run, "--public", "--out", folder / "public"],
        "list": ["list", "--out", folder / "out"],
        "remove": ["remove", run, "--yes"],
    }
    return {title: command(*arguments).seconds for title, arguments in commands.items()}


def main(names: list[str]) -> None:
    times = {}
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            times[CASES[name].title] = time_commands(name, Path(folder))
    heading("command", *times)
    for title in next(iter(times.values())):
        row(f"`{title}`", *(own[title] for own in times.values()))


if __name__ == "__main__":
    main(sys.argv[1:] or ["1k", "250k", "long", "erased", "tiny"])
