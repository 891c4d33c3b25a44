"""`simulate` and `study`, as commands."""

import shutil

import numpy as np
import pandas as pd
import pytest

import secondmark as library
from secondmark.analysis.study.detection import study_run
from secondmark.errors import InputError
from secondmark.schemas.manifest import STUDY_STAGES
from secondmark.schemas.settings import Settings, StudySettings
from tests.support import DATA, analyse, prefect_rows, run_folder, secondmark, simulated, write


def test_simulated_files_run_and_match_their_truth(tmp_path):
    design = write(
        tmp_path / "design.toml", "[erasing]\nlean = -0.5\n[[tampering]]\nlevel = 'class'\nunits = 2\nchanges = 9"
    )
    options = "--design", design, "--students", 3_000, "--tamper", "school", "--units", 1, "--changes", 9
    folder, again = (run_folder(secondmark("simulate", "--out", tmp_path / name, *options)) for name in "ab")
    files = {path.stem: path.read_bytes() for path in folder.iterdir()}
    assert files == {path.stem: path.read_bytes() for path in again.iterdir()}
    truth = pd.read_csv(folder / "truth.csv", dtype={"student_id": str})
    tables = analyse(tmp_path, files["extract"], files["key"], files["item_parameters"])
    assert list(tables["students"].student_id) == list(truth.student_id)
    assert np.corrcoef(tables["students"].theta, truth.theta)[0, 1] > 0.9
    assert set(tables["classes"].query("flagged").class_id) == set(truth.query("tampered_answers > 0").class_id)
    assert tables["tests"].edi[0] < 0


def test_simulate_overwrites_nothing(tmp_path):
    write(tmp_path / "extract.csv", "records")
    done = secondmark("simulate", "--out", tmp_path)
    assert (done.returncode, (tmp_path / "extract.csv").read_text()) == (2, "records")
    assert "already holds extract.csv" in done.stderr


def test_the_papers_tables_are_regenerated(tmp_path, browse):
    study = library.open_run(run_folder(secondmark("study", "--out", tmp_path, "--students", 50_000)))
    assert [
        name.split("-")[0] for (name,) in prefect_rows(tmp_path, "select name from task_run order by start_time")
    ] == list(STUDY_STAGES)
    cells = study.paper_tables.dropna(subset="published")
    gap = (cells.ours - cells.published).abs()
    assert cells.ours.notna().all() and set(cells.paper_table) == set(range(1, 10))
    assert gap[cells.paper_table == 9].max() < 0.002
    assert gap[cells.paper_table >= 7].mean() < 0.04
    assert gap[cells.paper_table.isin([4, 6])].max() < 0.01
    assert gap[(cells.paper_table <= 2) & ~cells.measure.str.endswith("sheets")].median() < 0.04
    page = browse(study.path / "report" / "index.html")
    assert page.locator("#table-9 tbody td").nth(1).inner_text().split() == ["0.216", "0.215"]
    assert page.locator("section").count() == 9


def test_a_study_of_a_run_and_a_run_on_its_norms(demo, tmp_path, browse):
    _, out, folder = demo
    study = library.open_run(run_folder(secondmark("study", "--out", tmp_path, "--run", folder, "--classes", 20)))
    classes = study.detection.query("level == 'classes'").set_index(["tampered_sheets", "changes"])
    assert classes.significant[0, 0] < 0.003 < classes.state_flagged[0, 0]
    assert classes.significant[2, 5] < 0.7 < classes.significant[3, 10]
    assert classes.units[3, 10] >= 20
    assert browse(study.path / "report" / "index.html").locator("h2").all_inner_texts() == [
        "Students",
        "Classes",
        "Schools",
    ]

    files = out / "demo" / "extract.csv", "--key", out / "demo" / "key.csv"
    normed = library.open_run(run_folder(secondmark("run", *files, "--norms", folder, "--out", out)))
    assert [stage.reused for stage in normed.manifest.stages] == [True] * 5 + [False] * 3
    assert normed.norms.supplied.all() and normed.manifest.inputs[-1].role == "norms"
    assert normed.classes.flagged.equals(library.open_run(folder).classes.flagged)


@pytest.mark.parametrize("model", ["nrm", "3pl"])
def test_a_run_without_erasures_can_be_studied_ahead_of_time(tmp_path, model):
    extract, key = simulated(students=1_500, items=40)
    key.loc[0, "key"] = "A|B|C|D"
    tables = analyse(tmp_path, extract.drop(columns=key.item_id + "_erased"), key, calibration={"model": model})
    study = study_run(tables, Settings(), StudySettings(classes=6)).tables
    assert "realistic preset" in study["warnings"].message[0]
    assert study["detection"].query("level == 'classes' and changes == 10").significant.item() > 0.5


def test_runs_that_cannot_serve_say_why(tmp_path):
    shutil.unpack_archive(DATA / "run_format_1.zip", tmp_path)
    stored = library.open_run(tmp_path)
    with pytest.raises(InputError, match="Nothing could be detected in the classes of the test: a norm needs"):
        study_run(dict(stored.tables), Settings(**stored.manifest.settings), StudySettings())
    done = secondmark("run", "e.csv", "--key", "k.csv", "--norms", tmp_path)
    assert done.returncode == 2 and "this run stored no norms" in done.stderr


def test_the_tree_papers_recovery_study(tmp_path, browse):
    study = library.open_run(run_folder(secondmark("study", "--out", tmp_path, "--paper", "tree", "--data-sets", 10)))
    recovery, features = study.recovery, study.change_features.set_index("feature")
    assert len(recovery) == 261 and (recovery.data_sets == 10).all()
    assert 0.92 < recovery.coverage.mean() < 0.98 and recovery.query("node == '1'").bias.abs().max() < 0.06
    means = features.filter(like="_mean", axis=0)
    assert (means.simulated - means.original).abs().max() < 1
    page = browse(study.path / "report" / "index.html")
    assert (page.locator("#recovery tbody tr").count(), page.locator("#features tbody tr").count()) == (9, 8)
