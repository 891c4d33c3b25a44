import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from secondmark.extracts.starter.draft import draft_settings
from secondmark.lineage.inputs import identify_alone
from secondmark.schemas.input_settings import Layout
from secondmark.schemas.settings import Settings
from tests import layouts
from tests.support import secondmark, simulated, validate, write

GUESSABLE = [write for write in layouts.LAYOUTS if write not in (layouts.two_marks_fixed, layouts.packed_parts)]


def draft(folder, files):
    ((name, content),) = files.items()
    return tomllib.loads(draft_settings(identify_alone(Path(write(folder / name, content)))))


@pytest.mark.parametrize("as_digits", [False, True])
@pytest.mark.parametrize("layout", GUESSABLE)
def test_the_draft_reads_the_extract_that_it_was_made_from(tmp_path, layout, as_digits):
    extract, key = simulated(seed=3, students=200, items=15)
    if as_digits and layout not in (layouts.two_marks, layouts.event_log):
        extract, key = (table.replace(dict(zip("ABCD", "1234", strict=True))) for table in (extract, key))
    extract.loc[extract.index % 40 == 7, ["q3", "q3_erased"]] = "*", ""
    extract["q0_erased"] = ""
    files, declared = layout(extract, list(key.item_id))
    expected = validate(tmp_path, files, key, marks={"multiple": ["*"]}, **declared)
    read = validate(tmp_path, files, key, **draft(tmp_path, files))
    np.testing.assert_array_equal(read.final, expected.final)
    np.testing.assert_array_equal(read.erased, expected.erased)
    if layout not in (layouts.fixed_width, layouts.no_header):
        assert read.sheets.equals(expected.sheets)


def test_each_commented_setting_is_its_default():
    text = re.sub(r"(?m)^# (\w+ = \S)", r"\1", draft_settings(None))
    assert text.count(" = ") > 30 and Settings(**tomllib.loads(text)) == Settings(layout=[Layout()])


def test_init_and_check_from_the_command_line(tmp_path):
    extract, key = simulated(seed=3, students=200, items=15)
    extract.loc[5, "q2"], extract.loc[9, "student_id"] = "M", ""
    files, _ = layouts.renamed(extract, list(key.item_id))
    arguments = write(tmp_path / "e.csv", files["e.csv"]), "--key", write(tmp_path / "key.csv", key)
    refused = secondmark("check", *arguments)
    assert refused.returncode == 2 and "secondmark init" in refused.stderr
    drafted = secondmark("init", arguments[0]).stdout
    done = secondmark("check", *arguments, "--settings", write(tmp_path / "s.toml", drafted))
    assert done.returncode == 0 and "e.csv line 11: the student_id is empty. Fill in the ids." in done.stdout
    undeclared = write(tmp_path / "s.toml", drafted.replace('["M"]', "[]"))
    faults = secondmark("check", *arguments, "--settings", undeclared).stderr
    assert 'e.csv line 7, column "Resp03": found "M"' in faults and "line 11: the student_id is empty" in faults
