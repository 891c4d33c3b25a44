"""Long tables and files are handled in pieces. Where the cuts fall must not show."""

import numpy as np
import pandas as pd

from secondmark.reports.csv_files import as_csv, csv_files
from secondmark.stats.shards import shard_slices
from secondmark.stats.simulation.design import Tampering
from tests.support import HEADER, analyse, ingest, made_from, problems, simulated, to_long


def test_the_size_of_a_shard_changes_no_table(tmp_path, monkeypatch):
    """With two tests in shuffled rows, erasures that have rows of their own, and flags."""
    extract, key = simulated(students=1_500, items=20, tampering=(Tampering("school", 2, changes=8),))
    extract["test_id"] = np.where(extract.index % 5, "maths", "reading")
    rows = to_long(extract, key).sample(frac=1, random_state=1)
    whole = analyse(tmp_path, rows, key, tree={})
    monkeypatch.setattr(shard_slices, "__defaults__", (170,))
    sliced = analyse(tmp_path, rows, key, tree={})
    assert whole["classes"].flagged.any() and whole["students"].three_traits_p.notna().any()
    for name, table in whole.items():
        pd.testing.assert_frame_equal(sliced[name], table, atol=1e-4, obj=name)


def test_a_table_that_is_stored_in_slices_is_one_csv_file():
    table = pd.DataFrame({"id": ["a", None, "=b", "c"], "count": [1, None, 3, 4]}).astype({"count": "Int64"})
    slices = {"long": iter([table[:0], table[:1], table[1:2], table[2:]]), "empty": table[:0]}
    assert made_from(slices, csv_files) == {"tables/long.csv": as_csv(table), "tables/empty.csv": b"id,count\n"}


def test_a_file_of_many_blocks_keeps_its_ids_and_lines(tmp_path):
    """Its schools are few in the first blocks, and too many for a byte in the last."""
    students, padding = 60_000, " " * 100
    schools = [f"s{number // 20_000 if number < 59_000 else number}" for number in range(students)]
    rows = [f"{school},{number}{padding},A,B,C,,,\n" for number, school in enumerate(schools)]
    rows[30_000] = rows[30_000].replace("s1,", '"s1\n",')
    rows.insert(50_000, "a,short,row\n")
    sheets = ingest(tmp_path, "school_id," + HEADER + "".join(rows)).sheets
    assert list(sheets.source_line[sheets.malformed == 1]) == [50_003]
    assert list(sheets.school_id.dropna()) == schools and sheets.source_line.max() == students + 3

    rows[55_000] = rows[55_000].replace(",B,", ",Z,")
    (problem,) = problems(tmp_path, "school_id," + HEADER + "".join(rows))
    assert "line 55003" in problem
