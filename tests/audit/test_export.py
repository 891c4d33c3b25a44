import re
import shutil

import pandas as pd
import pytest

import secondmark
from tests.audit.commands import change_byte, command, explained, reseal


@pytest.mark.parametrize("level", ["district", "school", "class", "student"])
def test_a_bundle_holds_its_own_students_alone_and_verifies_elsewhere(audited, tmp_path, level):
    _, (folder, _), lines = audited
    run, levels = secondmark.open_run(folder), ["district", "school", "class", "student"]
    path = [f"{name}_id" for name in levels[: levels.index(level) + 1]]
    sheet = run.students.sort_values("p_value").iloc[0]
    asked = [word for name in path for word in (f"--{name.removesuffix('_id')}", sheet[name])]
    command("export", folder, *asked, "--out", tmp_path / "made")
    bundle = shutil.copytree(tmp_path / "made", tmp_path / "elsewhere")

    own = run.students[(run.students[path] == sheet[path]).all(axis=1)]
    files = [file for file in bundle.rglob("*") if file.is_file()]
    texts = [pd.read_parquet(file).to_csv() if file.suffix == ".parquet" else file.read_text() for file in files]
    assert set(re.findall(r"PUPIL\d+", "".join(texts))) == set(own.student_id)
    maths, reading = (pd.read_csv(file, dtype=str, keep_default_na=False) for file in sorted(bundle.glob("records/*")))
    assert len(reading) == 12 * sum(own.test_id == "reading")
    for _, line, *cells in maths.values:
        assert ",".join(cells).replace("'=", "=") == lines["maths.csv"][int(line)] and cells[-1].startswith("'=")

    told = command("verify", bundle, "--recompute")
    assert run.digest in told and "The abilities and indices recompute" in told
    assert explained(bundle, *asked) == explained(folder, *asked)


def test_a_changed_bundle_or_run_is_refused(audited, tmp_path):
    run, bundle = shutil.copytree(audited[1][0], tmp_path / "run"), tmp_path / "bundle"
    command("export", run, "--school", "00001", "--out", bundle)
    assert "exists already" in command("export", run, "--school", "00001", "--out", bundle, status=2)
    erasures = secondmark.open_run(bundle).erasures
    reseal(bundle, lambda: erasures[1:].to_parquet(bundle / "tables/erasures.parquet"))
    assert "schools.edi: differs" in command("verify", bundle, "--recompute", status=1)
    change_byte(run / "inputs/maths.csv.gz", 500)
    assert "changed: inputs/maths.csv.gz" in command(
        "export", run, "--school", "00001", "--out", tmp_path / "b", status=2
    )
