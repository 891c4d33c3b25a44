"""The examples in the manual are run, so that they stay true."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from secondmark.extracts.settings import read_design
from secondmark.schemas.settings import Settings
from secondmark.schemas.tables import TABLES
from secondmark.stats.simulation.design import Design, Tampering
from tests.support import validate, write

DOCS = Path(__file__).parents[1] / "docs"


def examples(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_settings_shown_are_the_defaults():
    assert Settings(**tomllib.loads(examples("usage.md", "toml")[0])) == Settings()


def test_the_library_example_runs():
    names = {}
    exec(examples("usage.md", "python")[0], names)
    assert names["fit"].converged and names["theta"].shape == (500,)


def test_both_example_layouts_hold_the_same_sheet(tmp_path):
    *extracts, key = examples("input.md", "csv")
    wide, long = (validate(tmp_path, extract, key) for extract in extracts)
    assert wide.erased.tolist() == long.erased.tolist() == [[-1, 3]]


@pytest.mark.parametrize("number", range(3))
def test_the_example_layouts_read_their_examples(tmp_path, number):
    chosen, extract = (examples("layouts.md", language)[number] for language in ("toml", "text"))
    key = "item_id,key\nq1,B\n" + "q2,C\nq3,C\nq4,A\n" * (number == 0)
    read = validate(tmp_path, extract, key, **tomllib.loads(chosen))
    labels = np.array([*read.options[0], ""])
    assert (list(labels[read.final[:, 0]]), list(labels[read.erased.max(axis=1)])) == (["B", "B"], ["D", ""])


def test_the_design_shown_is_the_realistic_preset(tmp_path):
    shown = read_design(Path(write(tmp_path / "design.toml", examples("simulation.md", "toml")[0])), "paper", {})
    assert shown == Design(tampering=(Tampering(),))


def test_every_table_is_described():
    assert [name for name in TABLES if f"`{name}`" not in (DOCS / "output.md").read_text("utf-8")] == []
