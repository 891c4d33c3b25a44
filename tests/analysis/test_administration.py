"""Several forms, modes and roles in one run."""

import numpy as np
import pandas as pd
import pytest

from secondmark.reports.csv_files import as_csv
from secondmark.stats.simulation.design import Tampering
from tests import layouts
from tests.support import IDS, analyse, planted, simulated, to_long

STATE = {"seed": 2, "students": 2_700, "items": 30, "tampering": (Tampering("school", 2),)}


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return analyse(tmp_path_factory.mktemp("state"), *simulated(**STATE))


def scrambled(**columns):
    """Every other student has form Y, whose q0 to q29 are the same items in reverse."""
    extract, key = simulated(**STATE)
    names = list(key.item_id)
    for own in (names, [f"{name}_erased" for name in names]):
        extract.loc[1::2, own] = extract.loc[1::2, own[::-1]].to_numpy()
    key = key.assign(**columns)
    keys = [key.assign(form_id="X"), key[::-1].assign(form_id="Y", item_id=names)]
    return extract.assign(form_id=np.resize(["X", "Y"], len(extract))), pd.concat(keys, ignore_index=True)


def test_forms_of_the_same_items_in_another_order_are_one_calibration(state, tmp_path):
    tables = analyse(tmp_path, *scrambled(bank_id=lambda key: "VH" + key.item_id))
    (fit,) = tables["fits"].itertuples()
    assert (fit.linked_forms, fit.items, fit.students) == ("X + Y", 30, 2_700) and pd.isna(fit.form_id)
    assert fit.log_likelihood == pytest.approx(state["fits"].log_likelihood[0])
    np.testing.assert_allclose(tables["students"].theta, state["students"].theta, atol=1e-3)
    assert list(tables["schools"].school_id[tables["schools"].flagged]) == planted(**STATE)


def test_names_that_only_give_a_place_do_not_link_forms(tmp_path):
    tables = analyse(tmp_path, *scrambled())
    assert list(tables["fits"].form_id) == ["X", "Y"] and "bank_id" in tables["warnings"].message[0]


@pytest.mark.parametrize("model", ["nrm", "2pl"])
def test_anchor_items_put_unequal_groups_on_one_scale(state, tmp_path, model):
    extract, key = simulated(**STATE)
    strong = (state["students"].theta + np.random.default_rng(0).normal(size=len(extract)) > 0).to_numpy()
    keys = pd.concat([key[:22].assign(form_id="low"), key[8:].assign(form_id="high")])
    tables = analyse(
        tmp_path, extract.assign(form_id=np.where(strong, "high", "low")), keys, calibration={"model": model}
    )
    gaps = [own.theta[strong].mean() - own.theta[~strong].mean() for own in (tables["students"], state["students"])]
    assert tables["fits"]["items"][0] == 30 and gaps[0] == pytest.approx(gaps[1], rel=0.2)
    anchors = tables["item_parameters"].query("item_id == 'q10'").drop(columns="form_id")
    assert anchors.duplicated(keep=False).all()


def test_a_shared_item_that_behaves_differently_is_calibrated_apart(tmp_path):
    extract, key = scrambled(bank_id=lambda key: "VH" + key.item_id)
    extract.loc[1::2, ["q4", "q4_erased"]] = key.key[34], ""
    tables = analyse(tmp_path, extract, key)
    assert tables["fits"]["items"][0] == 31 and '1 shared item ("q4")' in tables["warnings"].message[0]


@pytest.mark.parametrize("shape", [lambda extract, key: extract, to_long], ids=["wide", "long"])
def test_items_that_do_not_count_change_nothing(state, tmp_path, shape):
    extract, key = simulated(**STATE)
    extract = extract.assign(q30="A", q30_erased="B", q31=extract.student_id + " words", q31_erased="")
    extra = pd.DataFrame({"item_id": ["q30", "q31"], "key": ["A", None], "role": ["Field-test", "CR"]})
    tables = analyse(tmp_path, shape(extract, pd.concat([key, extra])), pd.concat([key, extra]))
    for name in ("classes", "items", "fits"):
        pd.testing.assert_frame_equal(tables[name], state[name])
    assert 'Left out for the role "Field-test": 1 item ("q30").' in list(tables["warnings"].message)


def test_a_shifted_row_is_followed_across_field_test_items(tmp_path):
    extract, key = simulated(**STATE)
    marks = np.resize([*"ABCD"], 14)
    extract.loc[0, key.item_id + "_erased"] = ""
    extract.loc[0, key.item_id[:14]], extract.loc[0, key.item_id[:13] + "_erased"] = marks, marks[1:]
    sheet = analyse(tmp_path, extract, key.assign(role=np.resize(["op", "op", "ft"], 30)))["students"].iloc[0]
    assert sheet.erasures == sheet.slip_erasures == 9


def test_paper_and_online_are_normed_apart(tmp_path):
    paper, key = simulated(**STATE)
    online, _ = simulated(**STATE | {"tampering": (), "rate": 0.1, "lean": 2.0})
    online = online.assign(student_id="o" + online.student_id, class_id=online.class_id.replace("00003", "o3"))
    files = {"paper.csv": paper.assign(mode="Paper"), **layouts.event_log(online, list(key.item_id))[0]}
    tables = analyse(tmp_path, files, key)
    assert len(tables["fits"]) == len(tables["tests"]) == 1 and set(tables["norms"]["mode"]) == {"paper", "online"}
    assert list(tables["schools"].school_id[tables["schools"].flagged]) == planted(**STATE)
    by_mode = tables["students"].groupby("mode")
    assert by_mode.wrong_to_right.mean().is_monotonic_decreasing and by_mode.state_z.mean().abs().max() < 1e-9
    classes = tables["classes"].set_index("class_id")
    assert not classes.index.has_duplicates
    assert list(classes["mode"][["00002", "00003", "o3"]]) == ["online; paper", "paper", "online"]

    norms = as_csv(tables["norm_parameters"])
    again = analyse(tmp_path, files, key, norms=norms)
    pd.testing.assert_frame_equal(again["classes"][[*IDS[1:], "p_value"]], tables["classes"][[*IDS[1:], "p_value"]])
