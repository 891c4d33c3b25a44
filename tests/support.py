"""Small administrations, and two ways to run them: the stages' plain functions, and the installed command."""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from secondmark.audit.recompute import compute_tables
from secondmark.errors import InputError
from secondmark.extracts.reading import read_marks
from secondmark.lineage.inputs import identify_inputs
from secondmark.lineage.store import Store
from secondmark.reports.documents import run_documents, sealed_source
from secondmark.schemas.settings import Settings
from secondmark.schemas.stages import Results
from secondmark.stats.simulation.administration import simulate
from secondmark.stats.simulation.design import Design, Erasing, Population
from secondmark.validation.review import review

COMMAND = str(Path(sys.executable).with_name("secondmark"))
DATA = Path(__file__).parent / "data"
IDS = ["student_id", "district_id", "school_id", "class_id"]

KEY = "item_id,key\nq1,A\nq2,B\nq3,C\n"
HEADER = "student_id,q1,q2,q3,q1_erased,q2_erased,q3_erased\n"
EXTRACT = HEADER + "001,A,B,C,,A,\n002,B,B,D,,,C\nNA,A,C,,,,\n"
PARAMETERS = "item_id,a,b,c\nq1,1,0,0\nq2,1.5,-0.5,0\nq3,0.8,1,0\n"


@cache
def world(seed=1, students=400, items=12, options=4, tampering=(), **erasing):
    return simulate(Design(Population(students, items, options), Erasing(**erasing), tampering), seed)


def simulated(seed=1, **design):
    """A wide extract and its key."""
    truth = world(seed, **design)
    letters, items = np.array([*"ABCDEFG", ""]), [f"q{number}" for number in range(len(truth.key))]
    ids = {name: [f"{number:05d}" for number in truth.roster.levels[name.removesuffix("_id")]] for name in IDS}
    marks = dict(zip(items, letters[truth.final].T, strict=True))
    marks |= {f"{item}_erased": column for item, column in zip(items, letters[truth.erased].T, strict=True)}
    return pd.DataFrame(ids | marks), pd.DataFrame({"item_id": items, "key": letters[truth.key]})


def planted(seed=1, **design):
    """The ids of the schools that were tampered with."""
    truth = world(seed, **design)
    return [f"{school:05d}" for school in np.unique(truth.roster.school[truth.changes > 0])]


def to_long(extract, key):
    ids = extract.drop(columns=[*key.item_id, *(key.item_id + "_erased")])
    parts = [
        ids.assign(
            item_id=item, initial=extract[f"{item}_erased"].replace("", None).fillna(extract[item]), final=extract[item]
        )
        for item in key.item_id
    ]
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def write(path, content):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False, lineterminator="\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


def inputs(folder, extract, key, parameters, norms=None):
    """Each file is its content, or a dictionary of contents by name."""

    def paths(content, name):
        named = content if isinstance(content, dict) else {name: content}
        return [""] if content is None else [write(folder / name, content) for name, content in named.items()]

    others = *paths(key, "key.csv"), *paths(parameters, "parameters.csv"), *paths(norms, "norms.csv")
    return identify_inputs(paths(extract, "extract.csv"), *others)


def ingest(folder, extract, key=KEY, parameters=None, /, **settings):
    return read_marks(inputs(folder, extract, key, parameters), Settings(**settings))


def validate(folder, extract, key=KEY, parameters=None, /, **settings):
    return review(ingest(folder, extract, key, parameters, **settings), Settings(**settings))


def problems(folder, extract, key=KEY, parameters=None, /, **settings):
    try:
        validate(folder, extract, key, parameters, **settings)
    except InputError as error:
        return error.problems
    raise AssertionError("the input was accepted")


def analyse(folder, extract, key=KEY, parameters=None, norms=None, **settings):
    """Without the tree, which is slow, unless there are settings for it."""
    chosen = Settings(**{"tree": {"fit": False}} | settings)
    return compute_tables(inputs(folder, extract, key, parameters, norms), chosen)


def made_from(tables, make):
    """The files that `make` gives, from these tables as the store keeps them."""
    with tempfile.TemporaryDirectory() as out:
        store = Store(Path(out))
        stored = store.tables(store.produce("aggregate", [], lambda: Results(tables)))
        return {name: b"".join(pieces) for name, pieces in make(stored)}


def documents(tables, digest="", **settings):
    return made_from(tables, lambda stored: run_documents(stored, Settings(**settings), sealed_source(digest)))


def secondmark(*arguments, **options):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def run_folder(done):
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.splitlines()[-1])


def prefect_rows(out, query, *values):
    with closing(sqlite3.connect(out / "prefect" / "prefect.db")) as database:
        return database.execute(query, values).fetchall()


def prefect_holds(out, text):
    return any(text in path.read_bytes() for path in (out / "prefect").rglob("*") if path.is_file())
