"""Time the reading of one administration in every layout: python -m benchmarks.layouts [STUDENTS]"""

import sys
import tempfile
import time
from pathlib import Path

from secondmark.extracts.reading import read_marks
from secondmark.lineage.inputs import identify_inputs
from secondmark.schemas.settings import Settings
from tests import layouts
from tests.support import simulated, write


def main(students: int) -> None:
    extract, key = simulated(students=students, items=50, options=5)
    print("| layout | MB | seconds | time a byte, against wide CSV |\n| --- | --- | --- | --- |")
    for layout in layouts.LAYOUTS:
        sheets = extract[:25_000] if layout is layouts.workbook else extract
        with tempfile.TemporaryDirectory() as name:
            files, settings = layout(sheets, list(key.item_id))
            paths = [write(Path(name, file), content) for file, content in files.items()]
            inputs, times = identify_inputs(paths, write(Path(name, "key.csv"), key)), []
            for _ in range(3):
                started = time.perf_counter()
                marks = read_marks(inputs, Settings(**settings))
                times.append(time.perf_counter() - started)
            assert not marks.problems and len(marks.sheets) == len(sheets), marks.problems
        megabytes = sum(map(len, files.values())) / 1e6
        if layout is layouts.wide:
            usual = min(times) / megabytes
        ratio = f"{min(times) / megabytes / usual:.2f}" if layout in layouts.TEXT else ""
        print(f"| {layout.__name__.replace('_', ' ')} | {megabytes:.0f} | {min(times):.2f} | {ratio} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 250_000)
