"""Faults that every row survives."""

import numpy as np
import pandas as pd
import pytest

from tests.support import HEADER, problems, simulated, to_long, validate

STATE = {"seed": 4, "students": 1_500, "items": 30}
NEXT = dict(zip("ABCD", "BCDA", strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_a_sound_administration_raises_no_doubt(tmp_path, seed):
    extract, key = simulated(**STATE | {"seed": seed})
    assert validate(tmp_path, extract.assign(batch=extract.index // 300), key).warnings == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda key: np.roll(key, 1), "gives 1 item later"),
        (lambda key: np.roll(key, -2), "gives 2 items earlier"),
        (lambda key: [*key[:15], *key[16:], "A"], 'the key looks shifted from item "q1'),
        (lambda key: [NEXT[answer] for answer in key], "the key looks wrong"),
    ],
)
def test_a_wrong_or_shifted_key_stops_the_run_unless_it_is_trusted(tmp_path, change, message):
    extract, key = simulated(**STATE)
    key["key"] = change(list(key.key))
    (problem,) = problems(tmp_path, extract, key)
    assert problem.startswith("key.csv line ") and message in problem
    assert validate(tmp_path, extract, key, validation={"trust_key": True}).warnings == [problem]


def test_answers_without_any_pattern_say_nothing_against_the_key(tmp_path):
    extract, key = simulated(**STATE)
    extract[key.item_id] = np.random.default_rng(0).choice([*"ABCD"], (len(extract), len(key)))
    assert not any("key" in warning for warning in validate(tmp_path, extract, key).warnings)


@pytest.mark.parametrize(("fault", "words"), [("smudged", "rate of erasures"), ("faint", "fewer erasures")])
def test_an_odd_batch_is_named(tmp_path, fault, words):
    extract, key = simulated(**STATE)
    extract["batch"] = [f"b{row // 250}" for row in extract.index]
    for number, item in enumerate(key.item_id):
        chosen = (extract.batch == "b2") & ((extract.index % 10 == number % 10) | (fault == "faint"))
        extract.loc[chosen, f"{item}_erased"] = extract[item].map(NEXT) if fault == "smudged" else ""
    read = validate(tmp_path, extract, key)
    assert list(read.batches.batch[read.batches.note.notna()]) == ["b2"]
    (warning,) = read.warnings
    assert warning.startswith('extract.csv line 502: batch "b2" has') and words in warning


def test_a_long_file_cut_between_rows_is_noticed(tmp_path):
    extract, key = simulated(**STATE)
    (warning,) = validate(tmp_path, to_long(extract[:40], key)[:-5], key).warnings
    assert "the file may be cut short" in warning


def test_a_serial_or_unit_that_recurs_in_another_guise_is_named(tmp_path):
    rows = "1,7,007,A,B,C,,,\n2,7,007,A,B,C,,,\n3,8,7,A,B,C,,,\n"
    school, serial = validate(tmp_path, HEADER.replace("_id", "_id,serial,school_id") + rows).warnings
    assert school.startswith("extract.csv line 4: the school_id differs from another only")
    assert serial.startswith("extract.csv line 3: the serial also occurs")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"position": [1, 2, 2]}, 'line 4: item "q3" has the position of another'),
        ({"position": [0, 1, 2]}, 'line 2: item "q1" has no usable position'),
        ({"role": ["", "OP", "pilot"]}, 'line 4: item "q3" has the unknown role "pilot"'),
        ({"role": "FT"}, "every item of a form is left out"),
    ],
)
def test_faulty_positions_and_roles(tmp_path, columns, message):
    key = pd.DataFrame({"item_id": ["q1", "q2", "q3"], "key": [*"ABC"], **columns})
    assert message in "\n".join(problems(tmp_path, HEADER + "1,A,B,C,,,\n", key))
