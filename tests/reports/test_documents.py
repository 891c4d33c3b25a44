import io
import re

import matplotlib
import pandas as pd
import pytest

import secondmark
from secondmark.reports.figures import as_svg
from secondmark.reports.summary import describe_run, headline
from secondmark.stats.simulation.design import Tampering
from tests.support import EXTRACT, analyse, documents, planted, simulated, write

STATE = {"students": 1_800, "items": 30, "tampering": (Tampering("school", 2),)}
MARKUP, FORMULA = "<img src=x onerror=f()>", "=1+1 $\\x$ École 学校"


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    extract, key = simulated(**STATE)
    extract["school_id"] = extract.school_id.replace(dict(zip(planted(**STATE), (MARKUP, FORMULA), strict=True)))
    return documents(analyse(tmp_path_factory.mktemp("awkward"), extract, key))


def test_the_demo_report_in_a_browser(demo, browse):
    _, _, folder = demo
    page, run = browse(folder / "report" / "index.html"), secondmark.open_run(folder)
    assert page.inner_text("h1") == "3 of 120 screened schools are flagged for review."
    ranked = page.locator("#schools tbody td:nth-child(2)").all_inner_texts()
    assert ranked == list(run.schools.sort_values("p_value", kind="stable").school_id[: len(ranked)])
    assert page.locator("#schools .flagged").count() == page.locator("#funnel #flagged use").count() == 3
    assert page.locator(".scroll").evaluate_all("all => all.every(box => box.scrollWidth <= box.clientWidth)")
    assert run.schools.sort_values("p_value").finding.iloc[0] in page.locator("#flags li").first.inner_text()
    assert "Nominal model by marginal maximum likelihood" in page.inner_text("#methods")
    assert page.locator("#check tbody tr").count() == page.locator("#rules tbody tr").count() == 4
    assert page.locator("#tree svg").count() == page.locator("#tree tbody tr").count() == 3
    page.click("summary")
    assert page.locator("details tbody tr:visible").count() == 40
    assert all(
        (folder / "report" / link.get_attribute("href")).is_file() for link in page.locator("a[href^='..']").all()
    )
    assert set(re.findall(r"(?<![\w.])\d{7}\b", page.content())).isdisjoint(run.students.student_id)


def test_names_stay_text_in_the_page(awkward, browse, tmp_path):
    write(tmp_path / "index.html", awkward["report/index.html"])
    page = browse(tmp_path / "index.html")
    assert set(page.locator("#schools .flagged td:nth-child(2)").all_inner_texts()) == {MARKUP, FORMULA}
    assert {MARKUP, FORMULA} <= set(page.locator("#funnel text").all_text_contents())
    assert page.locator("img").count() == 0


def test_names_stay_text_in_a_spreadsheet(awkward):
    schools = pd.read_csv(io.BytesIO(awkward["tables/schools.csv"]))
    assert set(schools.school_id[schools.flagged]) == {MARKUP, "'" + FORMULA}
    assert (schools.state_z < 0).any()


def test_no_erasures_is_said_plainly(tmp_path):
    extract, key = simulated()
    tables = analyse(tmp_path, extract.drop(columns=key.item_id + "_erased"), key)
    page = documents(tables)["report/index.html"].decode()
    assert "There are no erasures, so there was nothing to test." in page
    assert "flagged" not in page.partition("<body>")[2].lower()
    assert tables["students"].theta.notna().all()


def test_too_little_data_does_not_read_as_a_clean_result(tmp_path):
    tables = analyse(tmp_path, EXTRACT)
    assert headline(tables) == "Nothing could be screened, so nothing is flagged and nothing is cleared."
    assert "Students were not screened: the items were calibrated on fewer than 100 students." in describe_run(tables)


@pytest.mark.parametrize(("lean", "words"), [(1.0, "help that reached everyone"), (-1.0, "Smudges"), (0.0, None)])
def test_what_everyone_does_alike_is_reported(tmp_path, lean, words):
    tables = analyse(tmp_path, *simulated(students=720, items=40, lean=lean, lean_sds=(0, 0, 0, 0)))
    overall = describe_run(tables)[-1]
    assert words in overall if words else overall.endswith(").")
    assert ("far more erasures ended right" in headline(tables)) == (lean > 0)


def test_a_users_matplotlib_settings_change_no_figure():
    def figure():
        return as_svg(lambda figure: figure.add_subplot().plot([0, 1]), 2)

    with matplotlib.rc_context({"axes.facecolor": "red", "lines.linewidth": 9}):
        under_settings = figure()
    assert under_settings == figure()
