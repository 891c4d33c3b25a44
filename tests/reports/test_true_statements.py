"""What was not screened does not read as zero, every flag is on a page, and print loses nothing."""

import io
from itertools import combinations

import pytest
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from pypdf import PdfReader

from secondmark.reports.documents import run_documents, sealed_source
from secondmark.schemas.settings import Settings
from tests.reports.readers import column, overview, pdf_text
from tests.support import HEADER, KEY, PARAMETERS, analyse, documents, made_from, simulated

LONG_NAMES = {
    "words": "Mrs Wilhelmina Featherstonehaugh and Mr Maximilian Wolfeschlegelstein, combined morning group " * 2,
    "one word": "WESTMORELAND_COUNTY_SPRING_ADMINISTRATION_MATHEMATICS_RESCAN_" * 3,
}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return analyse(tmp_path_factory.mktemp("state"), *simulated(students=2_400, items=20))


def flagging(table, rows):
    """Just these rows, as the most unusual."""
    flagged = table.index.isin(rows)
    return table.assign(
        flagged=flagged,
        p_value=table.p_value.clip(lower=0.01).mask(flagged, 1e-6),
        finding=table.finding.mask(flagged, "It stands out."),
    )


def with_first_school(tables):
    """The documents, and the first school's page and packet."""
    tables = tables | {level: flagging(tables[level], []) for level in ("schools", "classes")}
    files = made_from(tables, lambda stored: run_documents(stored, Settings(), sealed_source(""), also=[0]))
    packet, page = (name for name in files if name.startswith("report/schools/"))
    return files, page, packet


def test_a_school_that_was_not_screened_has_no_zeros(browse, tmp_path):
    extract, key = simulated(students=90, items=20)
    tables = analyse(tmp_path, extract, key)
    assert tables["students"].p_value.isna().all() and tables["schools"].erasures[0] > 20
    files, name, packet = with_first_school(tables)
    page = browse(overview(files, tmp_path))
    assert set(column(page, "#rules", "Both")) == {"\N{EN DASH}"}
    page = browse(tmp_path / name)
    found = dict(zip(column(page, "#innocent", "Explanation"), column(page, "#innocent", "Found"), strict=True))
    assert found["One student alone"] == "Not screened"
    for text in (page.inner_text("main"), pdf_text(files[packet])):
        assert "None of its sheets was screened" in text
        assert not any(words in text for words in ("0 of the school's", "0 sheets have", "most unusual"))


def test_a_test_that_was_not_screened_is_not_cleared(tmp_path):
    extract, key = simulated(students=1_500, items=20)
    extract["test_id"] = ["art"] * 20 + ["maths"] * 1_480
    tables = analyse(tmp_path, extract, key)
    files, _, packet = with_first_school(tables)
    assert 'Its sheets of "art" were not screened.' in pdf_text(files[packet])
    assert f"of the school's {tables['schools'].screened_right[0]} erasures" in pdf_text(files[packet])


def test_classes_that_were_not_screened_are_not_counted_as_none(tmp_path):
    extract, key = simulated(students=1_500, items=20)
    page = documents(analyse(tmp_path, extract.drop(columns="class_id"), key))["report/index.html"].decode()
    assert "that erased a great deal" in page and "0 classes" not in page


def test_every_flagged_class_is_on_the_overview_and_on_its_schools_page(tables, browse, tmp_path):
    classes = flagging(tables["classes"], tables["classes"].query("students >= 5").index[:18])
    files = documents(tables | {"classes": classes, "schools": flagging(tables["schools"], [])})
    page = browse(overview(files, tmp_path))
    flagged = classes[classes.flagged]
    assert page.locator("#classes .flagged").count() == 18
    links = [link.get_attribute("href") for link in page.locator("#classes .finding a").all()]
    for link, class_id in zip(links, flagged.class_id, strict=True):
        assert f'"flagged"><td class="text">{class_id}<' in files[f"report/{link}"].decode()
    page.locator("#classes .finding a").first.click()
    assert page.inner_text("h1").endswith(": not flagged") and "flagged for review." in page.inner_text("header")


def test_a_printed_overview_has_every_flagged_school(tables, browse, tmp_path, monkeypatch):
    monkeypatch.setattr("secondmark.reports.documents.school_views", lambda *_: [])
    schools = flagging(tables["schools"], range(22))
    page = browse(overview(documents(tables | {"schools": schools}), tmp_path))
    assert page.locator("#flags li:visible").count() == 10
    printed = pdf_text(page.pdf())
    for school in schools[schools.flagged].itertuples():
        assert f"School {school.school_id}, district {school.district_id}" in printed
    assert printed.partition("Every school")[2].partition("Shown: 22 of")[0].count("For review") == 22
    page.click("#flags summary")
    assert page.locator("#flags li:visible").count() == 22 and len(column(page, "#schools", "School")) == 20


def printed_texts(page):
    """The left, right, baseline and words of each piece of a PDF page's tables, whose text has 7 points."""
    found = []

    def note(words, placing, _text_placing, _font, size):
        if words.strip() and size == 7:
            font = FontProperties(family="DejaVu Sans", size=size)
            width = text_to_path.get_text_width_height_descent(words.strip(), font, ismath=False)[0]
            found.append((placing[4], placing[4] + width, placing[5], words))

    page.extract_text(visitor_text=note)
    return found


@pytest.mark.parametrize("name", LONG_NAMES.values(), ids=LONG_NAMES)
def test_long_names_leave_room_for_the_numbers(tables, name, browse, tmp_path):
    sheets = tables["students"]
    named = {
        "students": sheets.assign(source_file=name, batch=name[:60], screened_right=sheets.screened_right + 3),
        "classes": tables["classes"].assign(class_name=name, administrator=name),
        "schools": tables["schools"].assign(school_name=name),
    }
    files, page_name, packet = with_first_school(tables | named)
    assert "Score without" in pdf_text(files[packet])
    for page in PdfReader(io.BytesIO(files[packet])).pages:
        texts = printed_texts(page)
        assert texts and all(right < page.mediabox.width - 40 and baseline > 10 for _, right, baseline, _ in texts)
        for first, second in combinations(sorted(texts), 2):
            assert abs(first[2] - second[2]) > 5 or first[1] < second[0] + 0.5, (first, second)

    for path in (overview(files, tmp_path), tmp_path / page_name):
        page = browse(path)
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 960, "height": 1200})
        assert page.evaluate("document.documentElement.scrollWidth") == 960


def test_a_grid_shows_cells_with_several_erased_marks(browse, tmp_path):
    rows = "1,S,K,A,B,C,B|C,*,\n2,S,K,B,B,C,A,,\n"
    extract = HEADER.replace("student_id", "student_id,school_id,class_id") + rows
    files, name, _ = with_first_school(analyse(tmp_path, extract, KEY, PARAMETERS, marks={"multiple": ["*"]}))
    page = browse(overview(files, tmp_path).parents[1] / name)
    assert page.locator(".grid tbody td").all_inner_texts() == ["■", "○", "", "▽", "", ""]
