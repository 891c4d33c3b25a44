"""The overview and the workbook give no child's counts."""

import pandas as pd
import pytest

from secondmark.reports.small_groups import WITHHELD
from tests.reports.readers import overview, worksheets
from tests.support import analyse, documents, simulated

STATE = {"students": 1_500, "items": 20}
LEVELS = ("classes", "school_tests", "schools", "districts", "tests", "batches", "answer_changes", "earlier_schools")
TELLING = 7777


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """One child is a class. Another is a school, a district and a batch, and shares five more tests with a third."""
    extract, key = simulated(**STATE)
    erasers = extract.index[(extract.filter(like="_erased") != "").sum(axis=1) > 1]
    extract = extract.assign(test_id="maths", batch="main")
    extract.loc[erasers[0], "class_id"] = "solo"
    extract.loc[erasers[1], ["district_id", "school_id", "class_id", "batch"]] = "solo"
    tests = ["art", "drama", "french", "latin", "music"]
    more = [extract.loc[erasers[1:3]].assign(test_id=test, batch="main") for test in tests]
    keys = pd.concat(key.assign(test_id=test) for test in ["maths", *tests])
    parameters = keys[["test_id", "item_id"]].assign(a=1, b=0, c=0)
    tables = analyse(tmp_path_factory.mktemp("small"), pd.concat([extract, *more]), keys, parameters)
    earlier = tables["schools"].assign(earlier_run="Before")[list(tables["earlier_schools"])]
    return tables | {"earlier_schools": earlier}


def is_small(table):
    sheets = table.students if "students" in table else table.changers + table.keepers
    return (sheets < 5) | (table.filter(like="_id") == "solo").any(axis=1)


def test_nothing_shown_depends_on_a_small_groups_values(tables):
    """Whatever held one of them, be it a cell, a chart's point or the data of a script, would change with it."""
    changed = dict(tables)
    for name in LEVELS:
        table = changed[name] = tables[name].copy()
        assert is_small(table).any()
        sizes = ["students", "changers", "keepers", "source_line", "screened_tests", "flagged_tests"]
        # These are shown only as numbers of units in the whole state.
        counted = ["edi_p", "checking_classes", "edi_taylor"]
        for value in table.select_dtypes("number").columns.difference(sizes + counted):
            table.loc[is_small(table) & table[value].notna(), value] = TELLING
        for words in table.columns.intersection(["finding", "reasons"]):
            table.loc[is_small(table), words] = f"{TELLING} erasures"
    changed["items"] = tables["items"].copy()
    changed["items"].loc[tables["items"].test_id != "maths", ["share_right", "wrong_to_right"]] = TELLING
    before, after = documents(tables), documents(changed)
    assert before["tables/classes.csv"] != after["tables/classes.csv"]
    for name in ("report/index.html", "report/workbook.xlsx"):
        assert before[name] == after[name]


def test_a_small_group_keeps_its_verdict_and_others_their_counts(tables, browse, tmp_path):
    classes, schools = tables["classes"].copy(), tables["schools"].copy()
    solo = classes.index[(classes.class_id == "solo") & (classes.school_id != "solo")][0]
    classes.loc[solo, ["flagged", "p_value", "finding"]] = True, 1e-9, f"{TELLING} erasures ended right."
    school = schools.index[schools.school_id == classes.school_id[solo]][0]
    quote = f"{TELLING} of them are in 1 class."
    schools.loc[school, ["flagged", "p_value", "standout_classes", "finding"]] = True, 1e-9, 1, quote
    batches = tables["batches"].copy()
    batch = batches[batches.batch == "solo"].iloc[0]
    batches.loc[batch.name, "note"] = note = f"{TELLING} times the usual rate of erasures"
    warning = f'{batch.source_file} line {batch.source_line}: batch "solo" has {note} (45.0% of its answers).'
    warnings = pd.DataFrame({"stage": ["validate"], "message": [warning]})
    files = documents(tables | {"classes": classes, "schools": schools, "batches": batches, "warnings": warnings})

    page = browse(overview(files, tmp_path))
    assert f"{TELLING} " not in page.inner_text("main") and WITHHELD in page.inner_text("main")
    assert f"{schools.screened_right[school]} erasures ended right" in page.inner_text("#flags")
    assert "▲ For review" in page.locator("#classes tr", has_text="solo").first.inner_text()
    book = worksheets(files["report/workbook.xlsx"])
    assert not any(sheet.stack().astype(str).str.contains(f"{TELLING} ").any() for sheet in book.values())
    shown = book["Classes"].merge(classes, on=["school_id", "class_id", "test_id"], suffixes=("", "_stored"))
    small = shown.students < 5
    assert len(shown) == len(classes) and list(shown.flagged) == list(shown.flagged_stored)
    assert shown.erasures[small].isna().all() and list(shown.erasures[~small]) == list(shown.erasures_stored[~small])


def test_a_finding_does_not_quote_a_test_of_one_sheet(tables):
    schools, by_test = tables["schools"].copy(), tables["school_tests"].copy()
    school_id = by_test.query("test_id == 'art' and school_id != 'solo'").school_id.item()
    # The school's other sheets were screened too, so the school as a whole is no small group.
    by_test.loc[by_test.school_id == school_id, "p_value"] = 0.5
    by_test.loc[(by_test.school_id == school_id) & (by_test.test_id == "art"), "p_value"] = 1e-9
    quote = f"{TELLING} of them are on its most unusual test."
    schools.loc[schools.school_id == school_id, ["flagged", "finding"]] = True, quote
    page = documents(tables | {"schools": schools, "school_tests": by_test})["report/index.html"].decode()
    assert f"{TELLING} of them" not in page and "A group of fewer than 5 students stands out" in page
