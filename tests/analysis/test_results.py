import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from secondmark.analysis.calibration import calibrate_forms
from secondmark.analysis.obstacles import barred_forms
from secondmark.reports.csv_files import as_csv
from secondmark.stats.models import MODELS
from secondmark.stats.simulation.design import Tampering
from tests.support import HEADER, IDS, KEY, PARAMETERS, analyse, planted, simulated, to_long, validate

STATE = {"students": 2_700, "items": 30, "tampering": (Tampering("school", 2),)}
PLACE = ["source_file", "source_line"]


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return analyse(tmp_path_factory.mktemp("state"), *simulated(**STATE))


def test_flags_find_the_planted_schools_where_the_raw_edi_finds_many(state):
    schools = state["schools"]
    assert list(schools.school_id[schools.flagged]) == planted(**STATE)
    assert (schools.edi_p[~schools.flagged] < 0.001).mean() > 0.1
    assert schools.flagged.equals((schools.q_value <= 0.05).astype("boolean"))


def test_sheets_that_are_mostly_erased_do_not_get_honest_classes_flagged(tmp_path):
    """Where changes lean right, such sheets keep mostly wrong answers, so their abilities come out far too low."""
    tables = analyse(tmp_path, *simulated(students=9_000, items=100, rate=0.12))
    assert (tables["students"].erasures > 70).sum() > 20
    assert tables["classes"].flagged.sum() == 0


def test_wholesale_tampering_is_still_found(tmp_path):
    design = STATE | {"tampering": (Tampering("school", 2, students=40, changes=30),)}
    schools = analyse(tmp_path, *simulated(**design))["schools"]
    assert list(schools.school_id[schools.flagged]) == planted(**design)


def test_group_indices_follow_from_the_students(state):
    students = state["students"]
    variance = ((students.ended_right - students.edi_expected) / students.edi_uncorrected) ** 2
    sums = students.assign(variance=variance).groupby("class_id").sum(numeric_only=True)
    sums = sums[sums.erasures > 0]
    classes, counts = state["classes"].set_index("class_id").loc[sums.index], students.wrong_to_right.astype(float)
    expected = (sums.ended_right - sums.edi_expected - 0.5) / np.sqrt(sums.variance.astype(float))
    np.testing.assert_allclose(classes.edi, expected.astype(float))
    z = (sums.wrong_to_right / classes.students - counts.mean()) / (counts.std(ddof=0) / np.sqrt(classes.students))
    np.testing.assert_allclose(classes.state_z, z.astype(float))
    assert (classes.edi_taylor.abs() < classes.edi_uncorrected.abs()).all()


def test_what_cannot_be_computed_is_null_with_a_note(state):
    quiet = state["students"].query("erasures == 0")
    assert quiet[["edi", "exact_p", "l_index", "p_value", "q_value"]].isna().all(axis=None)
    assert set(quiet.note) == {"no erasures that can be tested"}
    assert state["districts"].p_value.isna().all()
    assert set(state["districts"].note) == {
        f"a norm needs 10 districts with erasures, and the test has {len(state['districts'])}"
    }


def test_layout_and_row_order_do_not_matter(state, tmp_path):
    extract, key = simulated(**STATE)
    other = analyse(tmp_path, to_long(extract, key).sample(frac=1, random_state=1), key)
    for name in ("items", "classes", "schools", "fits"):
        pd.testing.assert_frame_equal(other[name], state[name])
    students = other["students"].sort_values("student_id", ignore_index=True)
    pd.testing.assert_frame_equal(students.drop(columns=PLACE), state["students"].drop(columns=PLACE))


def test_repeated_codes_are_different_units_and_empty_ones_are_none(tmp_path):
    rows = ["1,d1,s,c", "2,d1,s,c", "3,d2,s,c", "4,d2,t,c", "5,d2,t,", "6,,t,c", "7,,t,c"]
    tables = analyse(
        tmp_path, ",".join(IDS) + ",q1,q2,q3\n" + "".join(f"{row},A,B,D\n" for row in rows), KEY, PARAMETERS
    )
    assert [list(tables[name].students) for name in ("classes", "schools", "districts")] == [
        [2, 1, 1],
        [2, 1, 2],
        [2, 3],
    ]
    assert len(tables["students"]) == 7


def test_one_student_with_supplied_parameters(tmp_path):
    tables = analyse(tmp_path, HEADER + "1,A,B,D,,A,\n", KEY, PARAMETERS)
    (student,) = tables["students"].itertuples()
    # The MAP equation over the unerased items: q1 right, q3 wrong.
    assert 1 - expit(student.theta) - 0.8 * expit(0.8 * (student.theta - 1)) == pytest.approx(student.theta, abs=1e-5)
    chance = expit(1.5 * (student.theta + 0.5))
    assert (student.edi, student.exact_p) == pytest.approx(((0.5 - chance) / np.sqrt(chance * (1 - chance)), chance))
    assert (student.flagged, tables["fits"].model[0], tables["fits"].supplied[0]) == (False, "2pl", True)


def test_odd_sheets_and_items_keep_their_rows(tmp_path):
    extract, key = simulated()
    extract.loc[0, key.item_id], extract.loc[0, key.item_id + "_erased"] = "A", "B"
    extract.loc[1, key.item_id], extract.loc[1, key.item_id + "_erased"] = list(key.key), ""
    extract[["q1", "q1_erased"]] = ""
    extract[["q2", "q2_erased"]] = key.key[2], ""
    extract.loc[0, "q2"] = ""
    key.loc[3, "key"] = "A|B|C|D"
    key.loc[4, "key"] = extract.q4.value_counts().index[-1]
    tables = analyse(tmp_path, extract, key)
    students, notes = tables["students"], tables["items"].note
    assert list(students.student_id) == list(extract.student_id)
    assert np.isnan(students.theta[0]) and students.note[0].startswith("no ability") and students.erasures[0] == 10
    assert np.isfinite(students.theta[1:]).all()
    assert list(notes.dropna().index) == [1, 2, 3, 4]
    assert [
        words in note
        for words, note in zip(["no unerased", "everyone", "any answer", "check the key"], notes[1:5], strict=True)
    ] == [True] * 4


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("table", ["items", "item_parameters"])
def test_a_run_reads_the_parameters_that_a_run_wrote(tmp_path, model, table):
    extract, key = simulated()
    key.loc[0, "key"] = "A|B|C|D"
    extract.columns, key["item_id"] = extract.columns.str.replace("q1", "-q1"), key.item_id.str.replace("q1", "-q1")
    first = analyse(tmp_path, extract, key, calibration={"model": model})
    written = as_csv(first[table])
    second = analyse(tmp_path, extract, key, written)
    pd.testing.assert_frame_equal(second["students"], first["students"], check_exact=True)
    assert second["fits"].model[0] == model
    assert second["fits"].log_likelihood[0] == pytest.approx(first["fits"].log_likelihood[0])


def test_no_flag_comes_from_an_unconverged_fit(tmp_path):
    tables = analyse(tmp_path, *simulated(**STATE), calibration={"max_iterations": 1})
    assert not tables["fits"].converged[0]
    for name in ("students", "classes", "school_tests", "schools", "districts"):
        assert tables[name].p_value.isna().all() and not tables[name].flagged.any()
        assert "the item model did not converge" in set(tables[name].note)


def test_supplied_parameters_with_reversed_items_give_no_verdict_unless_the_key_is_trusted(tmp_path):
    extract, key = simulated(students=900)
    parameters = analyse(tmp_path, extract, key, calibration={"model": "2pl"})["item_parameters"]
    parameters.loc[:2, "a"] *= -1
    trusting = {"trust_parameters": True}
    classes = analyse(tmp_path, extract, key, parameters, validation=trusting)["classes"]
    assert classes.p_value.isna().all() and classes.note.str.startswith("in the supplied parameters").all()
    classes = analyse(tmp_path, extract, key, parameters, validation=trusting | {"trust_key": True})["classes"]
    assert classes.query("screened_erasures > 0").p_value.notna().sum() > 30


@pytest.mark.parametrize("model", ["nrm", "2pl"])
def test_a_trusted_key_still_has_its_reversed_items_named(tmp_path, model):
    extract, key = simulated(**STATE)
    settings = {"calibration": {"model": model}, "validation": {"trust_key": True}}
    tables = analyse(tmp_path, extract, key.assign(key=np.roll(key.key, 1)), **settings)
    assert "the key looks shifted" in tables["warnings"].message[0]
    assert tables["items"].note.str.endswith("check the key").sum() > len(key) / 2


def test_only_slopes_that_are_clearly_negative_count_against_the_key(tmp_path):
    extract, key = simulated(students=900)
    scores = (extract[key.item_id] == list(key.key)).astype(int)
    scores[["q0", "q1"]] = 1 - scores[["q0", "q1"]]
    scores[["q2", "q3", "q4", "q5"]] = np.random.default_rng(1).integers(2, size=(len(scores), 4))
    files = extract[["student_id"]].join(scores), key.assign(key=1)
    calibration = calibrate_forms(validate(tmp_path, *files, calibration={"model": "2pl"}), 500)
    assert (calibration.item_parameters.a < 0).sum() > 2
    assert list(calibration.item_parameters.query("clearly_reversed").item_id) == ["q0", "q1"]
    assert list(calibration.forms.clearly_reversed) == [2]

    items = pd.DataFrame(
        {"form": 0, "discrimination": calibration.item_parameters.a, "erasures": 0, "wrong_to_right": 0}
    )
    assert barred_forms(calibration.forms, items)[0].startswith("the data are too thin")
    one_more = calibration.forms.assign(clearly_reversed=3)
    assert barred_forms(one_more, items)[0].startswith("the key looks wrong")
    assert barred_forms(one_more.assign(key_trusted=True), items).empty


def test_thin_data_do_not_call_a_right_key_wrong(tmp_path):
    extract, key = simulated(students=1_200, items=120, rate=0.3)
    rows = to_long(extract, key).groupby("student_id").sample(2, random_state=1)
    tables = analyse(tmp_path, rows, key, calibration={"model": "2pl"})
    assert (tables["items"].a < 0).sum() >= 30
    assert tables["classes"].note.str.startswith("the data are too thin").all()
    assert not tables["warnings"].message.str.contains("less often|looks wrong").any()
    trusted = analyse(tmp_path, rows, key, calibration={"model": "2pl"}, validation={"trust_key": True})
    assert trusted["classes"].p_value.notna().any()


def test_supplied_parameters_bring_no_warnings_about_calibration(tmp_path):
    tables = analyse(tmp_path, HEADER + "1,A,C,C,,,B\n", KEY, PARAMETERS)
    assert tables["items"].note.isna().all() and tables["warnings"].empty


def test_an_extract_of_wrong_to_right_erasures_alone_gives_no_verdict(tmp_path):
    extract, key = simulated(**STATE)
    for item, answer in key.values:
        extract.loc[extract[item] != answer, f"{item}_erased"] = ""
    schools = analyse(tmp_path, extract, key)["schools"]
    assert schools.p_value.isna().all() and schools.note.str.startswith("every erasure is wrong-to-right").all()


def test_no_flag_comes_from_a_handful_of_students(tmp_path):
    extract, key = simulated(rate=0.4)
    students = analyse(tmp_path, extract[:99], key)["students"]
    assert students.erasures.sum() > 300 and students.p_value.isna().all()


def test_each_test_has_its_own_key_fit_and_norm(state, tmp_path):
    maths, maths_key = simulated(**STATE)
    reading, reading_key = simulated(**STATE | {"items": 20, "lean": -1.0, "tampering": ()})
    key = pd.concat([maths_key.assign(test_id="maths"), reading_key.assign(test_id="reading")])
    tables = analyse(
        tmp_path, {"r.csv": reading.assign(test_id="reading"), "m.csv": maths.assign(test_id="maths")}, key
    )
    alone, together = state["classes"], tables["classes"].query("test_id == 'maths'")
    np.testing.assert_allclose(together[["edi", "state_z", "p_value"]], alone[["edi", "state_z", "p_value"]])
    schools = tables["schools"]
    assert len(tables["school_tests"]) == 2 * len(schools)
    assert list(schools.school_id[schools.flagged]) == planted(**STATE)
    assert (
        schools.erasures.sum()
        == tables["students"].erasures.sum()
        == (schools.screened_erasures + schools.slip_erasures).sum()
    )


def test_forms_are_scored_with_their_own_keys(state, tmp_path):
    extract, key = simulated(**STATE)
    rotate = dict(zip("ABCD", "BCDA", strict=True))
    extract.iloc[1::2, 4:] = extract.iloc[1::2, 4:].replace(rotate)
    extract["form_id"] = np.resize(["1", "2"], len(extract))
    tables = analyse(tmp_path, extract, pd.concat([key.assign(form_id="1"), key.replace(rotate).assign(form_id="2")]))
    assert tables["students"].wrong_to_right.equals(state["students"].wrong_to_right)
    assert list(tables["fits"].form_id) == ["1", "2"]
    assert 'each of these was calibrated on its own: "1", "2"' in tables["warnings"].message[0]


def test_a_form_that_is_kept_out_of_the_screen_is_named(tmp_path):
    extract, key = simulated(**STATE)
    extract["form_id"] = np.where(extract.index < 30, "braille", "print")
    tables = analyse(
        tmp_path, extract, pd.concat([key.assign(form_id="braille", bank_id=key.item_id), key.assign(form_id="print")])
    )
    assert tables["warnings"].message.iloc[-1].startswith('30 sheets of form "braille" stayed out of the screen')
    assert tables["students"].p_value[:30].isna().all() and tables["students"].p_value[30:].notna().any()


def test_the_dictionary_covers_every_column(state):
    described = set(zip(state["dictionary"].table, state["dictionary"].column, strict=True))
    assert described == {(name, column) for name, table in state.items() for column in table}
