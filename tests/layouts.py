"""One administration written in every layout. Each writer takes a wide extract and its items, and returns the files by
name and the settings that read them."""

import gzip
from functools import reduce
from io import BytesIO
from operator import add

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tests.support import IDS


def as_csv(table, delimiter=",", header=True):
    buffer = BytesIO()
    options = pyarrow.csv.WriteOptions(
        include_header=header, delimiter=delimiter, quoting_style="none", quoting_header="none"
    )
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), buffer, options)
    return buffer.getvalue()


def as_workbook(**worksheets):
    buffer = BytesIO()
    with pd.ExcelWriter(buffer, engine="xlsxwriter") as book:
        for name, table in worksheets.items():
            table.to_excel(book, sheet_name=name, index=False, startrow=2)
            book.sheets[name].write(0, 0, "Spring administration")
    return buffer.getvalue()


def _erased(items):
    return [f"{item}_erased" for item in items]


def _joined(columns):
    return reduce(add, columns)


def _string(extract, names, blank=" "):
    return _joined(extract[name].replace("", blank) for name in names)


def _ids(extract):
    return extract[[name for name in extract if name in (*IDS, "mode")]]


def _by_item(extract, items):
    """A row for each sheet and item."""
    rows = _ids(extract).iloc[np.arange(len(extract)).repeat(len(items))].reset_index(drop=True)
    order = np.arange(len(rows)).reshape(len(items), -1).T.ravel()
    final, erased = (pd.concat(extract[name] for name in own).array.take(order) for own in (items, _erased(items)))
    return rows.assign(item_id=pd.array(items, "str").take(order // len(extract)), final=final, erased=erased)


def _fixed(extract, marks, **sources):
    """The ids, a space, and then `marks`. A source is an offset into those, a length and a step."""
    ids, columns, start = _ids(extract), {}, 1
    for name, texts in ids.items():
        columns[name] = {"start": start, "length": int(texts.str.len().max())}
        start += columns[name]["length"]
    for name, (offset, length, step) in sources.items():
        columns[name] = {"start": start + 1 + offset, "length": length, "step": step}
    lines = _joined(texts.str.ljust(columns[name]["length"]) for name, texts in ids.items()) + " " + marks
    return {"e.dat": "\r\n".join([*lines.str.rstrip(), "\x1a"]).encode()}, {"layout": {"columns": columns}}


def _darkness(extract, item):
    """The two marks, their darkness and the editor's flag. Every third erasure is a multiple mark that was resolved."""
    final, erased, turn = extract[item], extract[f"{item}_erased"], np.arange(len(extract))
    edited = (erased != "") & (turn % 3 == 0)
    dark = np.where(final == "", "-", np.array([*"89ABCDEF"])[turn % 8])
    light = np.select([edited, erased != "", turn % 7 == 0], [dark, np.array([*"345"])[turn % 3], "2"], "-")
    second = erased.mask((erased == "") & (turn % 7 == 0), "A")
    parts = (final.replace("", "-"), dark, second.replace("", "-"), light, np.where(edited, "Y", "N"))
    return dict(zip(TWO_MARKS, (pd.Series(part, extract.index, "str") for part in parts), strict=True))


TWO_MARKS = {
    "final": "_mark",
    "final_darkness": "_dark",
    "erased": "_second",
    "erased_darkness": "_second_dark",
    "edited": "_edit",
}


def wide(extract, items):
    return {"e.csv": as_csv(extract)}, {}


def packed_parts(extract, items):
    return {f"e{part}.csv.gz": gzip.compress(as_csv(extract[part::2]), 1) for part in (0, 1)}, {}


def renamed(extract, items):
    names = {"student_id": "SSID", "school_id": "School Code"}
    for position, item in enumerate(items, start=1):
        names |= {item: f"Resp{position:02}", f"{item}_erased": f"Erase{position:02}"}
    columns = {"student_id": "ssid", "school_id": "School Code", "final": "Resp{position:02}"}
    layout = {"columns": columns | {"erased": "Erase{position:02}"}}
    return {"e.csv": as_csv(extract.rename(columns=names), ";")}, {"layout": layout}


def first_and_last(extract, items):
    first = {f"{item}_first": extract[f"{item}_erased"].replace("", None).fillna(extract[item]) for item in items}
    table = extract.drop(columns=_erased(items)).assign(**first)
    return {"e.csv": as_csv(table, "\t")}, {"layout": {"columns": {"initial": "{item}_first"}}}


def no_header(extract, items):
    ids = _ids(extract)
    columns = {name: {"column": number} for number, name in enumerate(ids, start=1)}
    columns |= {name: {"column": ids.shape[1] + turn, "step": 2} for turn, name in ((1, "final"), (2, "erased"))}
    table = extract[[*ids, *(name for item in items for name in (item, f"{item}_erased"))]]
    return {"e.txt": as_csv(table, header=False)}, {"layout": {"columns": columns, "header_lines": 0}}


def strings(extract, items):
    table = _ids(extract).assign(Answers=_string(extract, items), Erasures=_string(extract, _erased(items)))
    return {"e.csv": as_csv(table)}, {"layout": {"columns": {"final": "Answers", "erased": "Erasures"}}}


def fixed_width(extract, items):
    marks, count = _string(extract, items).str.lower() + " " + _string(extract, _erased(items)), len(items)
    return _fixed(extract, marks, final=(0, count, 1), erased=(count + 1, count, 1))


def two_marks(extract, items):
    marks = {item + TWO_MARKS[field]: own for item in items for field, own in _darkness(extract, item).items()}
    columns = {field: "{item}" + ending for field, ending in TWO_MARKS.items()}
    return {"e.csv": as_csv(pd.concat([_ids(extract), pd.DataFrame(marks)], axis=1))}, {"layout": {"columns": columns}}


def two_marks_fixed(extract, items):
    marks = _joined(_joined(_darkness(extract, item).values()) for item in items)
    return _fixed(extract, marks, **{field: (turn, 5 * len(items) - turn, 5) for turn, field in enumerate(TWO_MARKS)})


def long(extract, items):
    rows = _by_item(extract, items)
    return {"e.csv": as_csv(rows.assign(initial=rows.pop("erased").replace("", None).fillna(rows.final)))}, {}


def event_log(extract, items):
    """The changes come first in the file, and each has a passing answer and a visit between its first and its last."""
    rows = _by_item(extract, items).assign(event="answer")
    rows = rows.assign(second=4 * np.arange(len(rows)))[(rows.final != "") | (rows.erased != "")]
    changed = rows[rows.erased != ""]
    parts = [
        changed.assign(answer="A", second=changed.second + 1),
        changed.assign(answer=changed.erased),
        changed.assign(answer="", second=changed.second + 3, event="visit"),
        rows.assign(answer=rows.final, second=rows.second + 2, event=rows.event.mask(rows.final == "", "clear")),
    ]
    log = pd.concat(parts).drop(columns=["final", "erased"])
    return {"e.csv": as_csv(log.assign(time=pd.to_datetime(log.pop("second"), unit="s").dt.as_unit("s")))}, {}


def parquet(extract, items):
    return {"e.parquet": extract.replace("", None).to_parquet()}, {}


def workbook(extract, items):
    notes = pd.DataFrame({"column": ["q1"], "meaning": ["The first item"]})
    return {"e.xlsx": as_workbook(North=extract[::2], Notes=notes, South=extract[1::2])}, {}


TEXT = (wide, renamed, first_and_last, no_header, strings, fixed_width, two_marks, two_marks_fixed, long, event_log)
LAYOUTS = (*TEXT, packed_parts, parquet, workbook)
