import shutil

import numpy as np
import pandas as pd
import pytest

from secondmark.stats.simulation.design import Tampering
from tests import layouts
from tests.support import run_folder, secondmark, simulated, to_long, write

STATE = {"seed": 2, "students": 2_700, "items": 30, "tampering": (Tampering("school", 2),), "misaligned": 0.01}


@pytest.fixture(scope="session")
def audited(tmp_path_factory):
    """A copy of an output folder, its two runs, and the lines of the extracts, which are gone with the original.

    Maths is wide and reading is long. Class ids recur in every school. The second run has a corrected key, a higher
    false discovery rate and a school left out.
    """
    root = tmp_path_factory.mktemp("audit")
    (maths, key), (reading, reading_key) = simulated(**STATE), simulated(**STATE | {"items": 12, "tampering": ()})
    for extract in (maths, reading):
        extract["student_id"] = "PUPIL" + extract.student_id
        extract["class_id"] = "c" + extract.groupby("school_id").class_id.rank(method="dense").astype(int).astype(str)
    maths = maths.assign(test_id="maths", school_name="=École\x1b[2J " + maths.school_id)
    maths.loc[[3, 4], "student_id"] = "", "PUPIL00200"
    maths.loc[::50, ["q1", "q1_erased"]] = "", "A"
    long = to_long(reading.assign(test_id="reading"), reading_key).sample(frac=1, random_state=0)
    files = {"maths.csv": b"A title\n" + layouts.as_csv(maths), "reading.csv": layouts.as_csv(long)}
    paths = [write(root / "in" / name, content) for name, content in files.items()]
    keys = pd.concat([key.assign(test_id="maths"), reading_key.assign(test_id="reading")], ignore_index=True)
    miskeyed = keys.assign(key=np.where(keys.index == 7, "A|B|C|D", keys.key))

    def run(key, settings):
        options = "--key", write(root / "in/key.csv", key), "--settings", write(root / "in/s.toml", settings)
        return run_folder(secondmark("run", *paths, *options, "--out", root / "out")).name

    changed = '[screen]\nfalse_discovery_rate = 0.2\n[tree]\nfit = false\n[leave_out]\nschools = ["{}"]'
    first = run(miskeyed, "")
    flagged = pd.read_parquet(root / "out/runs" / first / "tables/schools.parquet").query("flagged").school_id
    second = run(keys, changed.format(flagged.iloc[0]))
    shutil.copytree(root / "out", root / "copy")
    for name in ("in", "out"):
        shutil.rmtree(root / name)
    lines = {name: ["", *content.decode().split("\n")] for name, content in files.items()}
    return root / "copy", [root / "copy/runs" / name for name in (first, second)], lines
