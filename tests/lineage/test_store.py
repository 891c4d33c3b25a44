from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from secondmark.lineage import store as store_module
from secondmark.lineage.folders import clear_scratch, draft_folder
from secondmark.lineage.inputs import identify_inputs
from secondmark.lineage.store import Store
from secondmark.schemas.settings import ScreenSettings
from tests.support import write


@dataclass
class Result:
    frame: pd.DataFrame
    array: np.ndarray
    words: list


def compute():
    return Result(pd.DataFrame({"id": ["007", "NA"]}), np.arange(3), ["é"])


def test_a_result_comes_back_and_is_reused(tmp_path):
    store = Store(tmp_path)
    first, second = store.produce("stage", [1], compute), store.produce("stage", [1], pytest.fail)
    assert (first.reused, second.reused, second.digest) == (False, True, first.digest)
    loaded = store.load(second, Result)
    assert (list(loaded.frame.id), list(loaded.array), loaded.words) == (["007", "NA"], [0, 1, 2], ["é"])


def test_the_key_follows_content_settings_and_code_but_not_the_folder(tmp_path, monkeypatch):
    def reused(folder="a", text="one", rate=0.05):
        inputs = identify_inputs([write(tmp_path / folder / "e.csv", text)], write(tmp_path / folder / "k.csv", ""))
        return Store(tmp_path).produce("stage", [*inputs, ScreenSettings(false_discovery_rate=rate)], compute).reused

    assert [reused(), reused(folder="b"), reused(text="two"), reused(rate=0.01)] == [False, True, False, False]
    monkeypatch.setattr(store_module, "code_digest", lambda: "another release")
    assert not reused()


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_text('["x"]')])
def test_a_damaged_result_is_made_again(tmp_path, damage):
    store = Store(tmp_path)
    damage(store.content(store.produce("stage", [], compute)) / "words.json")
    again = store.produce("stage", [], compute)
    assert (again.reused, store.load(again, Result).words) == (False, ["é"])


def test_a_result_that_fails_half_written_leaves_nothing(tmp_path):
    with pytest.raises(TypeError):
        Store(tmp_path).produce("stage", [], lambda: Result(compute().frame, np.arange(3), [object()]))
    assert [*tmp_path.glob("store/*"), *tmp_path.glob(".secondmark-scratch/*")] == []


def test_only_the_drafts_of_dead_runs_are_cleared(tmp_path):
    dead = Path(write(tmp_path / ".secondmark-scratch/old/draft/half", ""))
    with draft_folder(tmp_path) as live:
        clear_scratch(tmp_path)
        assert live.is_dir() and not dead.exists()
