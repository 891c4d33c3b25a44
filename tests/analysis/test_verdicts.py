"""What the tables say beside a verdict: the sentence, innocent reasons, the check, supplied norms, state rules."""

import numpy as np
import pandas as pd
import pytest

from secondmark.errors import InputError
from secondmark.reports.csv_files import as_csv
from secondmark.stats.simulation.design import Tampering
from secondmark.stats.simulation.erasing import ODDITIES
from tests.support import PARAMETERS, analyse, simulated, world

ODD = {"misaligned": 0.01, "string_end": 0.01, "heavy_erasers": 0.005, "checking_classes": 0.05}
STATE = {"students": 12_000, "items": 40, "tampering": (Tampering("class", 4),), **ODD}
SMALL = {"seed": 5, "students": 130, "items": 40, "tampering": (Tampering("class", 1, students=10),)}


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return analyse(tmp_path_factory.mktemp("state"), *simulated(**STATE))


@pytest.fixture(scope="module")
def norms(state):
    return as_csv(state["norm_parameters"]).decode()


def test_each_flag_has_a_sentence_with_its_counts(state):
    for name in ("classes", "schools", "districts"):
        table = state[name]
        assert table.flagged.any() and list(table.finding.notna()) == list(table.flagged)
    unit = state["classes"].query("flagged and standout_sheets > 1").iloc[0]
    sheets = state["students"].query("class_id == @unit.class_id")
    right, standout = sheets.screened_right.sum(), sheets.query("p_value <= 0.01")
    assert unit.finding == (
        f"{right} erasures ended right and {sheets.screened_erasures.sum() - right} did not, where honest sheets with "
        f"the same final answers average {unit.usual_right:.1f} and {unit.usual_other:.1f}; "
        f"{standout.screened_right.sum()} of the {right} are on {len(standout)} sheets, "
        f"where {standout.usual_right.sum():.1f} would be usual."
    )
    assert state["districts"].finding.dropna().str.contains(r"(?:are|right) in \d+ class").mean() > 0.5
    honest = state["classes"].query("not flagged")
    assert honest.usual_right.sum() == pytest.approx(honest.screened_right.sum(), rel=0.03)


@pytest.mark.parametrize(
    ("oddity", "column", "words", "least"),
    [
        ("misaligned", "shifted_sheets", "a row off", 0.9),
        ("string_end", "redone_sheets", "guessed ending", 0.9),
        ("heavy_eraser", "heavy_erasers", "erased a great deal", 0.6),
    ],
)
def test_odd_sheets_are_recognised_and_stay_in_the_edi(state, oddity, column, words, least):
    students, kind = state["students"], np.array(ODDITIES)[world(**STATE).oddity]
    recognised = students[column].fillna(0).to_numpy(bool)
    assert recognised[kind == oddity].mean() > least and recognised[kind == ""].mean() < 0.004
    assert students.reasons[recognised].str.contains(words).all()
    assert state["schools"][column].sum() == recognised.sum()
    assert students.tested_erasures.equals(students.screened_erasures.fillna(0) + students.slip_erasures)


def test_classes_that_check_their_work_are_recognised_and_not_flagged(state):
    truth, classes = world(**STATE), state["classes"]
    checking = np.bincount(truth.roster.classroom, truth.oddity == ODDITIES.index("checking_class")) > 0
    recognised = classes.reasons.str.contains("checking work").fillna(False).to_numpy(bool)
    assert recognised[checking].mean() > 0.7 and recognised[~checking].mean() < 0.05
    assert list(classes.flagged) == list(np.bincount(truth.roster.classroom, truth.changes) > 0)
    assert classes.state_flagged[checking].mean() > 0.5


def test_items_are_in_the_order_of_their_numbers_or_else_of_the_key(state, tmp_path):
    extract, key = simulated(**STATE)
    shuffled = analyse(tmp_path, extract, key.sample(frac=1, random_state=1))
    np.testing.assert_allclose(shuffled["classes"].p_value, state["classes"].p_value, rtol=1e-3)
    bank = {
        item: f"VH{number}"
        for item, number in zip(key.item_id, np.random.default_rng(0).permutation(999), strict=False)
    }
    columns = bank | {f"{old}_erased": f"{new}_erased" for old, new in bank.items()}
    renamed = analyse(tmp_path, extract.rename(columns=columns), key.replace(bank))
    assert renamed["students"].slip_erasures.equals(state["students"].slip_erasures)


def test_the_run_checks_its_own_p_values(state):
    checks = state["p_value_checks"].query("level == 'classes'").set_index("alpha")
    p_values = state["classes"].p_value.dropna()
    assert tuple(checks.loc[0.1, ["units", "expected", "observed"]]) == (
        len(p_values),
        0.1 * len(p_values),
        (p_values <= 0.1).sum(),
    )
    # An honest class's rank is uniform, and its p-value is 1.2 times that, so p <= 0.5 has the chance 0.5 / 1.2.
    chance = 0.5 / 1.2
    standard_error = np.sqrt(len(p_values) * chance * (1 - chance))
    assert checks.observed[0.5] == pytest.approx(len(p_values) * chance, abs=3 * standard_error)


def test_a_run_given_its_own_norms_repeats_its_verdicts(state, norms, tmp_path):
    again = analyse(tmp_path, *simulated(**STATE), norms=norms)
    for name in ("students", "classes", "districts", "norm_parameters"):
        pd.testing.assert_frame_equal(again[name], state[name], rtol=1e-9)
    assert again["norms"].supplied.all() and not state["norms"].supplied.any()


def test_supplied_norms_let_a_small_run_be_screened(norms, tmp_path):
    truth = world(**SMALL)
    alone, normed = (analyse(tmp_path, *simulated(**SMALL), norms=given)["classes"] for given in (None, norms))
    assert alone.p_value.isna().all() and alone.note.str.startswith("a norm needs").all()
    assert list(normed.flagged) == list(np.bincount(truth.roster.classroom, truth.changes) > 0)


@pytest.mark.parametrize("lean", [1.1, 2.0])
def test_a_supplied_norm_that_does_not_fit_is_named_and_flags_no_one(norms, tmp_path, lean):
    tables = analyse(tmp_path, *simulated(seed=6, students=4_000, items=40, lean=lean), norms=norms)
    assert tables["warnings"].message.str.contains("supplied norm").any()
    assert tables["classes"].flagged.mean() < 0.02 and tables["schools"].flagged.mean() < 0.05


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines[:-1], 'missing or repeated: "districts_lean_sd"'),
        (lambda lines: [*lines[:-1], ",districts_lean_sd,-1,"], 'line 20: found "-1", not a number from 0 to 5'),
        (lambda lines: [*lines, ",slope,1,"], 'line 21: a norm has no parameter "slope"'),
        (lambda lines: [lines[0], *(test + line for test in "ab" for line in lines[1:])], 'for the tests "a", "b"'),
    ],
)
def test_faulty_norms_are_refused(norms, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        analyse(tmp_path, *simulated(), norms="\n".join(change(norms.splitlines())))


def state_rules(folder, **rules):
    """17 sheets have no wrong-to-right erasure for each that has one, so that one lies sqrt(17) SDs above the mean."""
    rows = [f"{n},s{n // 18},c{n // 6},A,B,C,{'B' if n in (0, 1, 18) else ''},," for n in range(54)]
    extract = "student_id,school_id,class_id,q1,q2,q3,q1_erased,q2_erased,q3_erased\n" + "\n".join(rows)
    return analyse(folder, extract, parameters=PARAMETERS, state_rules=rules)


def test_the_student_rule_is_strictly_above_the_limit(tmp_path):
    students = state_rules(tmp_path)["students"]
    assert list(students.student_id[students.state_flagged]) == ["0", "1", "18"]
    assert students.state_z[0] == pytest.approx(np.sqrt(17))
    assert not state_rules(tmp_path, student_sd=round(np.sqrt(17), 9))["students"].state_flagged.any()


@pytest.mark.parametrize(
    ("rules", "tiers"),
    [
        ({}, ["clear", "clear", "clear"]),
        ({"group_sd": 2.9}, ["severe", "clear", "clear"]),
        ({"group_sd": 1, "tiers": {"audit": 34, "watch": 33, "none": 0}}, ["watch", "watch", "none"]),
        ({"group_sd": 4, "tiers": {"clear": 0, "audit": 5}, "top_tier_class_sd": 2}, ["audit", "clear", "clear"]),
    ],
)
def test_school_tiers(tmp_path, rules, tiers):
    """The two classes with erasures have z = 2.97 and 1.19."""
    tables = state_rules(tmp_path, **rules)
    assert list(tables["schools"].state_tier) == list(tables["school_tests"].state_tier) == tiers
    assert tables["schools"].state_flagged_classes.sum() == tables["classes"].state_flagged.sum()


def test_schools_that_record_no_erasures_do_not_get_the_others_flagged(tmp_path):
    extract, key = simulated(students=20_000, items=40)
    extract.loc[extract.school_id.astype(int) % 8 > 0, key.item_id + "_erased"] = ""
    tables = analyse(tmp_path, extract, key)
    assert tables["schools"].p_value.notna().sum() > 20
    assert tables["schools"].flagged.sum() == tables["classes"].flagged.sum() == 0


def test_many_erasures_on_a_few_sheets_make_no_norm(tmp_path):
    extract, key = simulated(students=600, items=40, rate=0.4)
    extract.loc[30:, key.item_id + "_erased"] = ""
    students = analyse(tmp_path, extract, key)["students"]
    assert students.erasures.sum() > 200 and students.dropna(subset="theta").note.str.contains("on 50 sheets").all()


def test_no_class_is_significant_without_a_count_to_show(state):
    unshown = state["classes"].query("screened_right <= usual_right and standout_sheets == 0")
    assert len(unshown) > 100 and unshown.p_value.min() == 0.05
