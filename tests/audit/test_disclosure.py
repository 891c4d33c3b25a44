"""A bundle gives only the keys that its evidence needs."""

import json
import re

import pandas as pd
import pytest

import secondmark
from secondmark.audit.records import subject_records
from secondmark.audit.subjects import find_subject
from tests import layouts
from tests.audit.commands import command, explained, reseal, sealed
from tests.support import inputs, simulated, to_long

ERASED = {"q2", "q5"}
CLASS = ("--class", "accused")


def make_run(root, model):
    """The accused class took form A of maths, and erased on two items. Maths also has a form B, and reading is apart.

    Items q5 and q7 of its form, and q2 of reading, are miskeyed. A key sheet was scanned among the class's own.
    """
    extracts, keys = [], []
    for seed, (test, form) in enumerate([("maths", "A"), ("maths", "B"), ("reading", "A")], start=1):
        extract, key = simulated(seed, students=900, items=16)
        extracts.append(extract.assign(test_id=test, form_id=form, student_id=f"{seed}" + extract.student_id))
        keys.append(key.assign(test_id=test, form_id=form))
    for key, item in ((keys[0], 5), (keys[0], 7), (keys[2], 2)):
        key.loc[item, "key"] = "A" if key.key[item] != "A" else "B"
    maths, items = extracts[0], list(keys[0].item_id)
    maths.loc[:5, ["district_id", "school_id", "class_id"]] = "d", "s", "accused"
    maths.loc[:5, [f"{item}_erased" for item in items]] = ""
    maths.loc[0, ["q2", "q2_erased", "q5", "q5_erased"]] = "A", "B", "C", "D"
    maths.loc[5, ["student_id", *items]] = ["KEY", *keys[0].key]
    maths["CorrectAnswers"] = "".join(keys[0].key)
    maths["room"] = "12"
    files = {f"{number}.csv": extract for number, extract in enumerate(extracts)}
    return sealed(root / "out", inputs(root, files, pd.concat(keys), None), calibration={"model": model})


@pytest.fixture(scope="module", params=["nrm", "2pl"])
def run(request, tmp_path_factory):
    return secondmark.open_run(make_run(tmp_path_factory.mktemp("keys"), request.param))


def export(run, folder, *options):
    told = command("export", run.path, *options, "--out", folder / "bundle")
    return secondmark.open_run(folder / "bundle"), told


def everything_in(bundle):
    files = [file for file in bundle.path.rglob("*") if file.suffix in (".csv", ".txt", ".json")]
    return "\n".join(file.read_text() for file in files)


def test_only_the_erased_items_have_a_key_or_parameters(run, tmp_path):
    bundle, told = export(run, tmp_path, *CLASS)
    form = run.items.query("test_id == 'maths' and form_id == 'A'").reset_index(drop=True)
    is_erased = form.item_id.isin(ERASED)
    pd.testing.assert_frame_equal(bundle.items[is_erased], form[is_erased])
    others = bundle.items[~is_erased].dropna(axis="columns", how="all")
    assert list(others) == ["test_id", "form_id", "item_id", "note", "position"] and len(others) == 14
    assert set(others.note) == {"withheld from this bundle"}
    with_parameters = set(bundle.item_parameters[["test_id", "form_id", "item_id"]].itertuples(index=False))
    assert with_parameters == {("maths", "A", item) for item in ERASED}
    assert bundle.students.score.isna().all() and "reading" not in everything_in(bundle)
    for text in (told, (bundle.path / "explanation.txt").read_text()):
        assert "keys and parameters of the 2 items" in text and "withholds those of 14 other items" in text


def test_warnings_and_records_give_no_key_away(run, tmp_path):
    assert len(re.findall("may be miskeyed", " ".join(run.warnings.message))) == 3
    bundle, told = export(run, tmp_path, *CLASS)
    text = everything_in(bundle)
    assert "miskeyed" not in text and re.search(r"withholds \d+ warnings about keys", text)
    # A doubt of a key that the evidence rests on is the accused's to know.
    assert re.findall(r"(q\d+): stronger students choose", (bundle.path / "explanation.txt").read_text()) == ["q5"]
    (file,) = bundle.path.glob("records/*")
    records = pd.read_csv(file, header=0, dtype=str)
    assert list(records.student_id) == list(bundle.students.student_id) and len(records) == 5
    assert records.CorrectAnswers.isna().all() and set(records.room) == {"12"} and '"CorrectAnswers"' in told
    assert list(bundle.exclusions.student_id) == ["KEY"]
    assert ",KEY," in command("explain", run.path, *CLASS, "--rows")


@pytest.mark.parametrize(("student", "keyed"), [("100000", ERASED), ("100001", set())])
def test_a_students_bundle_explains_the_ability_without_the_other_keys(run, tmp_path, student, keyed):
    bundle, _ = export(run, tmp_path, "--student", student)
    stored = json.loads((bundle.path / "explanation.json").read_text())
    assert stored == explained(bundle.path, "--student", student)
    answers = stored["units"][0]["ability"]
    for name in ("key", "probability"):
        assert {answer["item_id"] for answer in answers if answer[name] is not None} == keyed
    assert all(answer["pull"] is None for answer in answers)
    assert "withholds the key and the pull" in " ".join(command("explain", bundle.path, "--student", student).split())
    assert "The indices recompute" in command("verify", bundle.path, "--recompute")


def test_the_indices_recompute_at_the_stored_abilities(run, tmp_path):
    bundle, _ = export(run, tmp_path, *CLASS)
    told = command("verify", bundle.path, "--recompute")
    assert "The indices recompute" in told and "Not checked: exact_p, l_index, theta" in told
    students = bundle.students
    reseal(
        bundle.path,
        lambda: students.assign(theta=students.theta - 1).to_parquet(bundle.path / "tables/students.parquet"),
    )
    assert "classes.edi_expected: differs" in command("verify", bundle.path, "--recompute", status=1)


def test_the_abilities_recompute_on_request_and_other_forms_stay_withheld(run, tmp_path):
    bundle, told = export(run, tmp_path, *CLASS, "--with-abilities")
    assert "of the 16 items" in told and bundle.items.key.count() == 16
    assert set(bundle.item_parameters.test_id + bundle.item_parameters.form_id) == {"mathsA"}
    assert "The abilities and indices recompute" in command("verify", bundle.path, "--recompute")
    asked = ("--student", "100000")
    assert explained(bundle.path, *asked)["units"] == explained(run.path, *asked)["units"]


@pytest.mark.parametrize("layout", ["long", "fixed width", "interleaved", "wide"])
def test_what_was_not_read_is_emptied_where_it_may_hold_the_key(tmp_path, layout):
    extract, key = simulated(students=150)
    answers, columns = extract[key.item_id].replace("", " ").sum(axis=1), {}
    if layout == "long":
        content = to_long(extract, key).merge(key.rename(columns={"key": "Right Answer"}))
        expected = content.query("student_id == '00000'").assign(**{"Right Answer": ""}).values.tolist()
    elif layout == "wide":
        content = extract.rename(columns=lambda name: re.sub(r"^(q\d+)$", r"\1_scored", name)).assign(**{"": "ABCD"})
        columns = {"final": "{item}_scored"}
        expected = [[*extract.iloc[0], ""]]
    elif layout == "interleaved":
        lines = ["".join(map("".join, zip(marks, key.key, strict=True))) for marks in answers]
        content = "\n".join(extract.student_id + lines) + "\n"
        columns = {"student_id": {"start": 1, "length": 5}, "final": {"start": 6, "length": 24, "step": 2}}
        expected = [["00000" + " ".join(answers[0]) + " "]]
    else:
        erased = extract[key.item_id + "_erased"].replace("", " ").sum(axis=1)
        content = "\n".join(extract.student_id + answers + "".join(key.key) + erased) + "\n"
        spans = {"student_id": (1, 5), "final": (6, 12), "erased": (30, 12)}
        columns = {name: {"start": start, "length": length} for name, (start, length) in spans.items()}
        expected = [["00000" + answers[0] + " " * 12 + erased[0]]]
    folder = sealed(tmp_path / "out", inputs(tmp_path, content, key, None), layout={"columns": columns})
    bundle, told = export(secondmark.open_run(folder), tmp_path, "--student", "00000")
    (file,) = bundle.path.glob("records/*")
    assert pd.read_csv(file, dtype=str, keep_default_na=False).values[:, 2:].tolist() == expected
    assert "these are emptied" in told


def test_several_erased_marks_and_a_school_that_was_left_out_are_exported(tmp_path):
    extract, key = simulated(students=300)
    wrong = sorted(set("ABCD") - {key.key[0]})[:2]
    extract.loc[0, key.item_id + "_erased"] = ""
    extract.loc[0, ["q0", "q0_erased", "q1", "q1_erased"]] = key.key[0], "|".join(wrong), key.key[1], "*"
    settings = {"marks": {"multiple": ["*"]}, "leave_out": {"schools": ["00001"]}}
    run = secondmark.open_run(sealed(tmp_path / "out", inputs(tmp_path, extract, key, None), **settings))

    bundle, _ = export(run, tmp_path / "student", "--student", "00000")
    assert list(bundle.items.dropna(subset="key").item_id) == ["q0", "q1"]
    (sheet,) = explained(bundle.path, "--student", "00000")["units"]
    assert [change["erased"] for change in sheet["changes"]] == ["|".join(wrong), "*"]
    assert sheet["sums"]["ended_right"] == 2 and sheet["sums"]["edi"] == pytest.approx(sheet["edi"])
    assert "The indices recompute" in command("verify", bundle.path, "--recompute")

    bundle, told = export(run, tmp_path / "school", "--school", "00001")
    assert "of the 0 items" in told and bundle.items.empty and bundle.item_parameters.empty
    assert len(bundle.exclusions) == sum(extract.school_id == "00001")
    assert "nothing was recomputed" in command("verify", bundle.path, "--recompute")


@pytest.mark.parametrize("write", [layouts.no_header, layouts.two_marks_fixed, layouts.event_log, layouts.workbook])
def test_nothing_that_the_run_read_is_emptied(tmp_path, write):
    extract, key = simulated(students=150)
    files, settings = write(extract.assign(mode="online"), list(key.item_id))
    run = secondmark.open_run(sealed(tmp_path / "out", inputs(tmp_path, files, key, None), **settings))
    subject = find_subject(run, {"school_id": "00000"})
    whole, redacted = subject_records(subject), subject_records(subject, with_keys=False)
    assert sum(len(file.cells) for file in whole) >= sum(extract.school_id == "00000")
    assert [file.cells.values.tolist() for file in redacted] == [file.cells.values.tolist() for file in whole]
