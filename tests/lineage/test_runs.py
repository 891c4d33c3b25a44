import json
import shutil

import pytest

import secondmark
from secondmark.lineage.sealing import seal_run
from secondmark.schemas.manifest import Origin
from secondmark.schemas.settings import Settings
from tests.support import DATA


@pytest.fixture
def stored(tmp_path):
    """A run as format 1 stored it. Every later release must open it, so it is never made again."""
    return shutil.unpack_archive(DATA / "run_format_1.zip", tmp_path) or tmp_path


def test_a_format_1_run_opens_whole(stored):
    run = secondmark.open_run(stored)
    assert {"students", "classes", "school_tests", "schools", "districts", "items", "fits", "exclusions"} < set(
        run.tables
    )
    assert sum(len(table.columns) for table in run.tables.values()) == len(run.dictionary)
    assert (len(run.students), len(run["exclusions"]), len(run.items), run.fits.model[0]) == (150, 1, 12, "nrm")
    assert [stage.stage for stage in run.manifest.stages][-1] == "report"


def test_a_changed_table_is_refused(stored):
    shutil.copy(stored / "tables" / "classes.parquet", stored / "tables" / "schools.parquet")
    with pytest.raises(secondmark.InputError, match="changed or removed"):
        secondmark.open_run(stored)["schools"]


def test_unfinished_damaged_and_newer_runs_are_refused(stored):
    manifest = stored / "manifest.json"
    for text, message in ((json.dumps({"format_version": 99}), "Upgrade"), ("{", "damaged")):
        manifest.write_text(text)
        with pytest.raises(secondmark.InputError, match=message):
            secondmark.open_run(stored)
    manifest.unlink()
    with pytest.raises(secondmark.InputError, match="not a finished run"):
        secondmark.open_run(stored)


def test_a_flow_run_that_seals_the_same_results_again_gets_the_same_folder(tmp_path):
    def seal(flow_run, **settings):
        return seal_run(tmp_path, "runs", {}, [], Settings(**settings), [], flow_run * 32, Origin(started_by="a test"))

    assert seal("a") == seal("a")
    assert len({seal("a"), seal("b"), seal("a", screen={"false_discovery_rate": 0.01})}) == 3
