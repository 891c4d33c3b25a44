import numpy as np
import pandas as pd
import pytest

import secondmark
from secondmark.analysis import trees
from secondmark.extracts.writing import write_simulation
from secondmark.schemas.settings import TreeSettings
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import PRESETS
from tests.support import analyse, documents, simulated, validate

SMALL = {"students": 600, "items": 15, "rate": 0.08}
FORMS = ["tree_three_traits", "tree_two_traits", "tree_one_trait", "tree_equal_items"]


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder, truth = tmp_path_factory.mktemp("tree"), simulate(PRESETS["tree"], 1)
    files = [path.read_bytes() for path in write_simulation(truth, folder / "simulated")]
    return truth, analyse(folder, *files, tree={}), folder / "simulated"


def test_the_simulator_draws_the_papers_shares_and_writes_the_truth(paper):
    truth, tables, folder = paper
    (changes,) = tables["answer_changes"].itertuples()
    assert (changes.wrong_to_right, changes.right_to_wrong, changes.stayed_right) == pytest.approx(
        (2083, 968, 63889), rel=0.1
    )
    assert changes.changers_first_sd == pytest.approx(7.33, abs=0.7)
    np.testing.assert_allclose(pd.read_csv(folder / "tree_items.csv").slope, truth.tree.slope.ravel())
    assert (
        np.corrcoef(pd.read_csv(folder / "truth.csv").correcting_trait, tables["students"].correcting_trait)[0, 1] > 0.6
    )


def test_a_run_has_the_four_forms_and_agrees_with_the_library(paper):
    truth, tables, _ = paper
    fits = tables["fits"]
    assert list(fits.model) == ["nrm", *FORMS] and list(fits.parameter_count[1:]) == [261, 259, 258, 89]
    assert fits.converged.all() and fits.bic[1:].idxmin() == 1
    fit = secondmark.fit_tree(
        np.where(truth.erased >= 0, truth.erased, truth.final) == truth.key, truth.final == truth.key
    )
    items = tables["tree_items"].query("model == 'tree_three_traits'")
    assert fits.log_likelihood[1] == pytest.approx(fit.log_likelihood)
    np.testing.assert_allclose(items.intercept_se, fit.standard_errors.intercept.ravel(), rtol=1e-3)
    assert items.query("node == 2").went_right.sum() == tables["students"].wrong_to_right.sum()


def test_the_tests_of_corrections(paper):
    students = paper[1]["students"].dropna(subset="one_trait_p")
    for model in ("three_traits", "one_trait", "two_stage"):
        significant = students[f"{model}_p"] <= 0.001
        assert list(significant) == list(students.wrong_to_right >= students[f"{model}_critical"])
        assert significant.sum() == 0 if model == "three_traits" else significant.sum() > 15
    assert not students.flagged.any()
    assert students.one_trait_benefit.sum() == pytest.approx(
        len(students) * paper[1]["items"].one_trait_benefit.sum(), rel=0.01
    )


def test_each_test_has_its_own_tree_or_its_own_reason(tmp_path):
    (large, key), (small, _) = simulated(**SMALL), simulated(**SMALL | {"students": 60})
    large.loc[large.q0 == key.key[0], "q0_erased"] = ""
    extracts = {"a.csv": large.assign(test_id="a").sample(frac=1, random_state=1), "b.csv": small.assign(test_id="b")}
    tables, alone = analyse(tmp_path, extracts, key, tree={}), analyse(tmp_path, large, key, tree={})
    assert list(tables["answer_changes"].note.fillna("")) == ["", "it needs 100 students, and there are 60"]
    students = tables["students"].sort_values(["test_id", "student_id"], ignore_index=True)
    np.testing.assert_array_equal(students.keeping_trait[:600], alone["students"].keeping_trait)
    assert students.keeping_trait[600:].isna().all()
    noted = tables["tree_items"].dropna(subset="note")
    assert set(zip(noted.item_id, noted.node, strict=True)) == {("q0", 2)} and np.isfinite(noted.slope).all()
    assert "The tree was not fitted: it needs 100 students" in documents(tables)["report/index.html"].decode()


def test_an_unconverged_tree_gives_no_student_values(tmp_path):
    tables = analyse(tmp_path, *simulated(**SMALL), tree={"max_iterations": 1})
    assert list(tables["fits"].converged) == [True] + [False] * 4
    assert tables["students"].three_traits_p.isna().all() and tables["students"].p_value.notna().any()
    assert "did not converge" in tables["warnings"].query("stage == 'tree'").message.item()
    assert b"The tree is incomplete" in documents(tables)["report/index.html"]


def test_a_failed_tree_costs_nothing_else(tmp_path, monkeypatch):
    without = analyse(tmp_path, *simulated(**SMALL))
    monkeypatch.setattr(trees, "fit_forms", lambda *arguments: np.linalg.cholesky(-np.eye(2)))
    tables = analyse(tmp_path, *simulated(**SMALL), tree={})
    assert tables["answer_changes"].note[0] == "the fit met a matrix that cannot be inverted"
    for name in ("students", "classes", "fits"):
        pd.testing.assert_frame_equal(tables[name], without[name])


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda: np.ones(2) + np.ones(3), ValueError),
        (lambda: np.linalg.inv(np.ones((2, 3))), np.linalg.LinAlgError),
        (lambda: 1 // 0, ZeroDivisionError),
    ],
)
def test_a_mistake_in_the_program_fails_the_stage(tmp_path, monkeypatch, mistake, error):
    administration = validate(tmp_path, *simulated(**SMALL))
    monkeypatch.setattr(trees, "fit_forms", lambda *arguments: mistake())
    with pytest.raises(error):
        trees.fit_trees(administration, TreeSettings())
