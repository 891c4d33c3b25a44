"""A school's page and packet, the workbook, and reports made again."""

import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import secondmark
from secondmark.errors import InputError
from secondmark.stats.simulation.design import Tampering
from tests.audit.commands import command
from tests.reports.readers import column, pdf_text, worksheets
from tests.support import DATA, analyse, documents, planted, run_folder, simulated, write
from tests.support import secondmark as installed

STATE = {"students": 1_800, "items": 70, "tampering": (Tampering("school", 2),)}
NAMES = ["=1+1 École #emph[x] $a_b$", "<img src=x onerror=f()></script>"]


def test_search_sort_and_follow_a_flag_down_to_its_grid(demo, browse):
    run = secondmark.open_run(demo[2])
    page, schools = browse(run.path / "report/index.html"), run.schools.sort_values("p_value", kind="stable")
    assert column(page, "#schools", "School") == list(schools.school_id[:20])
    for first in (schools.students.min(), schools.students.max()):
        page.get_by_role("button", name="Sheets").click()
        assert column(page, "#schools", "Sheets")[0] == str(first)
    page.click("#more")
    assert len(column(page, "#schools", "School")) == len(schools)

    school = schools.iloc[0]
    page.fill("#search", f"{school.school_id.lower()} {school.district_id}")
    assert column(page, "#schools", "School") == [school.school_id]
    page.locator("#schools tbody a").click()
    assert page.inner_text("h1") == f"School {school.school_id}, district {school.district_id}: flagged for review"
    assert run.manifest.results_digest in page.inner_text("footer")
    assert "flagged for review" in command(*page.inner_text("footer code").replace("RUN", str(run.path)).split()[1:])

    page.get_by_role("link", name="Changes by student and item").click()
    rows = page.locator(".grid tbody tr").evaluate_all(
        "all => all.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    shown = {(student, f"q{item:02}") for student, *cells in rows for item, sign in enumerate(cells, 1) if sign == "■"}
    classes = page.locator("#grids h3").evaluate_all("all => all.map(title => title.firstChild.data.trim())")
    stored = run.erasures[run.erasures.class_id.isin(classes)].query("change == 'wrong_to_right' and screened")
    assert shown == set(zip(stored.student_id, stored.item_id, strict=True)) and len(shown) > 20


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    """Tables and documents, where the flagged schools have awkward ids, names and classes."""
    extract, key = simulated(**STATE)
    awkward = dict(zip(planted(**STATE), NAMES, strict=True))
    extract = extract.assign(class_name=extract.school_id.map(awkward), school_id=extract.school_id.replace(awkward))
    tables = analyse(tmp_path_factory.mktemp("named"), extract, key)
    return extract, key, tables, documents(tables, "d", report={"cut_score": 42})


def test_names_stay_text_in_pages_and_packets(named, browse, tmp_path):
    for name, content in named[3].items():
        write(tmp_path / name, content)
    for name in NAMES:
        page = browse(tmp_path / "report/index.html")
        page.fill("#search", name.replace("É", "e"))
        page.locator("#schools tbody").get_by_role("link", name=name, exact=True).click()
        assert name in page.inner_text("h1") and name in column(page, "#classes", "Class")[0]
        assert page.locator("img").count() == 0 and page.locator("#classes svg").count() == 1
        packet = pdf_text(named[3]["report/schools/" + page.get_by_role("link", name="PDF").get_attribute("href")])
        for words in (
            f"School {name}",
            "not proof",
            "▲ For review",
            "Usual for this class's answers",
            column(page, "#pull", "Row")[0],
        ):
            assert words in packet


def test_who_crossed_the_cut_score(named, browse, tmp_path):
    extract, key, _, files = named
    name = next(name for name in files if "-_1_1" in name and name.endswith(".html"))
    page, own = browse(Path(write(tmp_path / name, files[name]))), extract[extract.school_id == NAMES[0]]
    final, erased = own[key.item_id].to_numpy(), own[key.item_id + "_erased"].to_numpy()
    after, before = (
        (marks == key.key.to_numpy()).sum(axis=1) for marks in (final, np.where(erased != "", erased, final))
    )
    assert set(column(page, "#crossed", "Student")) == set(own.student_id[(before < 42) & (after >= 42)]) != set()
    assert column(page, "#scores", "Mean without") == [f"{before.mean():.1f}"]
    with pytest.raises(InputError, match='there is no test "math"'):
        documents(named[2], report={"cut_scores": {"math": 3}})
    with pytest.raises(InputError, match="nobody can reach 400"):
        documents(named[2], report={"cut_score": 400})


def test_the_workbook_holds_text_as_text_and_explains_every_column(named):
    content = named[3]["report/workbook.xlsx"]
    sheets = worksheets(content)
    assert list(sheets)[:3] == ["About", "Schools", "Classes"]
    del sheets["About"]
    schools = sheets["Schools"]
    assert set(schools.school_id) == set(named[2]["schools"].school_id) and set(schools.school_id[:2]) == set(NAMES)
    described = set(sheets.pop("Dictionary")["column"])
    assert all(set(sheet.columns) <= described for sheet in sheets.values())
    with zipfile.ZipFile(io.BytesIO(content)) as parts:
        assert not any(b"<f>" in parts.read(part) for part in parts.namelist())


def test_reports_are_made_again_for_any_school_and_beside_earlier_runs(demo, browse, tmp_path):
    _, _, earlier = demo
    extract = pd.read_csv(earlier.parents[1] / "demo/extract.csv", dtype=str)
    files = write(tmp_path / "e.csv", extract[extract.school_id < "S030"]), "--key", earlier.parents[1] / "demo/key.csv"
    settings = write(tmp_path / "s.toml", f'[tree]\nfit = false\n[report]\nearlier = ["Last year={earlier}"]')
    run = run_folder(installed("run", *files, "--settings", settings, "--out", tmp_path / "out"))
    assert "all are identical" in command("verify", run, "--recompute")

    command("report", run, "--school", "S002", "--earlier", f"Again={run}", "--out", tmp_path / "again")
    page = browse(tmp_path / "again/report/index.html")
    assert column(page, "#schools", "Last year")[0] == column(page, "#schools", "Again")[0] == "▲ For review"
    page.fill("#search", "S002")
    page.locator("#schools tbody a").click()
    assert page.inner_text("h1").endswith(": not flagged") and secondmark.open_run(run).digest in page.inner_text(
        "footer"
    )
    assert column(page, "#tests", "Test or run") == ["This run", "Earlier: Last year", "Earlier: Again"]


def test_reports_are_made_from_a_stored_run_of_format_2(tmp_path):
    shutil.unpack_archive(DATA / "run_format_2.zip", tmp_path / "run")
    command("report", tmp_path / "run", "--school", "S001", "--out", tmp_path / "state")
    command("report", tmp_path / "run", "--school", "S001", "--district", "D01", "--out", tmp_path / "district")
    for folder in ("state", "district"):
        (packet,) = (tmp_path / folder).glob("report/schools/*.pdf")
        assert "One student alone Not screened" in pdf_text(packet.read_bytes())
