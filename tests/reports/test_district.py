"""A report for one district."""

import re
import zipfile

import pandas as pd
import pytest

import secondmark
from tests.audit.commands import command
from tests.reports.readers import column, pdf_text, worksheets


def readable(file):
    """All the text that the file holds."""
    content = file.read_bytes()
    if file.suffix == ".pdf":
        return pdf_text(content)
    if file.suffix == ".xlsx":
        with zipfile.ZipFile(file) as parts:
            # A cell's address, such as D10, looks like a district's id.
            return re.sub(r' (r|ref)="[^"]*"', "", " ".join(parts.read(name).decode() for name in parts.namelist()))
    return content.decode()


@pytest.fixture(scope="module")
def district(demo, tmp_path_factory):
    """The run, the schools of its district with the most unusual one, and that district's report."""
    run = secondmark.open_run(demo[2])
    schools = run.schools.sort_values("p_value")
    schools = schools[schools.district_id == schools.district_id.iloc[0]]
    folder = tmp_path_factory.mktemp("district") / "report"
    options = "--district", schools.district_id.iloc[0], "--school", schools.school_id.iloc[-1]
    command("report", run.path, *options, "--earlier", f"Before={run.path}", "--out", folder)
    return run, schools, folder


def test_no_file_holds_anything_of_another_district(district):
    run, schools, folder = district
    sheets = run.students[["district_id", "school_id", "class_id", "student_id"]]
    inside = sheets.district_id == schools.district_id.iloc[0]
    foreign = set(sheets[~inside].stack()) - set(sheets[inside].stack())
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert {file.suffix for file in files} == {".csv", ".html", ".pdf", ".xlsx"}
    for file in files:
        assert not foreign & set(re.findall(r"[\w.]*\w", readable(file))), file.name
    for name in ("students", "erasures", "classes", "schools"):
        rows = (run[name].district_id == schools.district_id.iloc[0]).sum()
        assert len(pd.read_csv(folder / f"tables/{name}.csv")) == rows


def test_no_file_holds_the_key_or_a_mark(district):
    _, _, folder = district
    tables = [pd.read_csv(file, dtype=str) for file in folder.glob("tables/*.csv")]
    tables += worksheets((folder / "report/workbook.xlsx").read_bytes()).values()
    for table in tables:
        assert not table.stack().dropna().astype(str).str.fullmatch(r"[A-E.*|]+").any()
    assert b">Key<" not in (folder / "report/index.html").read_bytes()


def test_its_page_leads_to_its_schools(district, browse):
    _, schools, folder = district
    page = browse(folder / "report/index.html")
    assert page.inner_text("h1").startswith(f"District {schools.district_id.iloc[0]}. {schools.flagged.sum()} of ")
    assert column(page, "#schools", "School") == list(schools.school_id)
    links = {link.get_attribute("href") for link in page.locator("a").all()}
    assert all((folder / "report" / link).is_file() for link in links)
    assert {schools.school_id.iloc[0], schools.school_id.iloc[-1]} <= set(page.locator("#schools a").all_inner_texts())


def test_the_district_alone_is_enough(district, tmp_path):
    run, schools, _ = district
    command("report", run.path, "--district", schools.district_id.iloc[0], "--out", tmp_path / "report")
    assert set(pd.read_csv(tmp_path / "report/tables/students.csv").school_id) == set(schools.school_id)


def test_what_names_no_district_is_refused(district, tmp_path):
    run, schools, _ = district
    elsewhere = min(set(run.schools.school_id) - set(schools.school_id))
    for options, words in (
        (["--district", "nowhere"], 'no district "nowhere"'),
        (["--district", " "], "--district is empty"),
        (["--district", schools.district_id.iloc[0], "--school", elsewhere], f'no school "{elsewhere}"'),
    ):
        assert words in command("report", run.path, *options, "--out", tmp_path / "report", status=2)
    assert not list(tmp_path.iterdir())
