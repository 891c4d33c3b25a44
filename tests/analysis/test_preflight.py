"""What only the last stages read is refused before the long ones."""

import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

from secondmark.cli import main
from secondmark.lineage.runs import open_run
from secondmark.schemas.cut_scores import cut_score_problems
from secondmark.schemas.settings import ReportSettings
from tests.support import DATA, analyse, run_folder, secondmark, simulated, write

ITEMS = pd.DataFrame({"test_id": ["Maths"] * 7 + ["reading"] * 2, "form_id": [*"AAAABBB", None, None]})


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ({"cut_score": 2}, None),
        ({"cut_score": 4, "cut_scores": {"READING": 2}}, None),
        ({"cut_score": 3}, 'cut_score under [report]: nobody can reach 3, since test "reading" has 2 items'),
        ({"cut_scores": {"maths": 5}}, 'cut_scores under [report]: nobody can reach 5, since test "Maths" has 4'),
        ({"cut_scores": {"math": 1}}, 'there is no test "math". The tests are "Maths", "reading"'),
        ({"cut_scores": {"maths": 1, "Maths": 2}}, "name the same test"),
    ],
)
def test_cut_scores_must_suit_the_tests(report, message):
    found = cut_score_problems(ReportSettings(**report), ITEMS)
    assert [message in problem for problem in found] == ([True] if message else [])


@pytest.fixture(scope="module")
def norms(tmp_path_factory):
    tables = analyse(tmp_path_factory.mktemp("norms"), *simulated(students=900))
    return tables["norm_parameters"].assign(test_id="maths")


def files(folder, settings="", norms=None):
    extract, key = simulated()
    extract = extract.assign(test_id="maths", school_id="new " + extract.school_id)
    arguments = [write(folder / "e.csv", extract), "--key", write(folder / "k.csv", key)]
    arguments += ["--settings", write(folder / "s.toml", f"[tree]\nfit = false\n[report]\n{settings}")]
    return arguments if norms is None else [*arguments, "--norms", write(folder / "n.csv", norms)]


@pytest.mark.parametrize(
    ("settings", "change", "status", "message"),
    [
        ("cut_score = 12", lambda norms: norms, 0, "400 sheets to analyse"),
        ("cut_score = 13", None, 2, "nobody can reach 13"),
        ("cut_scores = { math = 3 }", None, 2, 'there is no test "math"'),
        ('earlier = ["2025=nowhere"]', None, 2, "nowhere"),
        ('earlier = ["2025={earlier}"]', None, 2, 'the run "2025" has none of these schools'),
        ("", lambda norms: norms.assign(test_id="reading"), 2, 'norms are for the tests "reading"'),
        ("", lambda norms: norms.assign(mode="online"), 2, "the same test_id and mode"),
        ("", lambda norms: norms[1:], 2, "missing or repeated"),
        ("", lambda norms: norms.rename(columns={"test_id": "test"}), 2, 'has no column "test"'),
    ],
    ids=range(9),
)
def test_check_reads_cut_scores_norms_and_earlier_runs(tmp_path, norms, settings, change, status, message):
    shutil.unpack_archive(DATA / "run_format_1.zip", tmp_path / "earlier")
    arguments = files(tmp_path, settings.replace("{earlier}", str(tmp_path / "earlier")), change and change(norms))
    done = CliRunner().invoke(main, ["check", *arguments])
    assert done.exit_code == status and message in done.output


def test_run_refuses_them_before_calibrating_and_keeps_what_it_has_done(tmp_path, norms):
    out = ["--out", tmp_path / "out"]
    refused = secondmark("run", *files(tmp_path, "cut_score = 13", norms.assign(test_id="reading")), *out)
    assert refused.returncode == 2 and "nobody can reach 13" in refused.stderr and "norms are for" in refused.stderr
    assert not list((tmp_path / "out" / "store").glob("calibrate-*"))
    folder = run_folder(secondmark("run", *files(tmp_path, "cut_score = 7"), *out))
    # The long stages are keyed by the result of validation, which the cut score has not changed.
    assert [stage.stage for stage in open_run(folder).manifest.stages if stage.reused] == ["ingest", "validate"]
