"""The answer key."""

from dataclasses import replace

import pandas as pd

from secondmark.extracts.formats.files import read_table
from secondmark.extracts.table import as_numbers
from secondmark.schemas.input_settings import KeySettings
from secondmark.schemas.layouts import FORM_IDS, KEY_FIELDS, KEY_SEPARATOR
from secondmark.schemas.limits import MOST_POSITION
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.spelling import plain_mark, plain_name, plain_word


def read_key(file: InputFile, settings: KeySettings) -> tuple[pd.DataFrame, list[str]]:
    """The key's rows, with `name`, `counted`, `sheet_position` and the columns that the rules look at; and warnings."""
    headers = {field: plain_name(settings.columns.get(field, field)) for field in KEY_FIELDS}
    table = read_table(file, headers["item_id"], "Give the header of the items' names under [key.columns].")
    table.require_whole([headers["key"], *(headers[field] for field in settings.columns)], headers.values())
    columns = {field: table.columns[header] for field, header in headers.items() if header in table.columns}
    key = replace(table, columns=columns).texts(KEY_FIELDS)

    names = key[[*FORM_IDS, "item_id"]].map(plain_name, na_action="ignore")
    role, position = key["role"].fillna("").map(plain_word), as_numbers(key["position"])
    counted = ~role.isin(map(plain_word, settings.left_out))
    position = position.where((position % 1 == 0) & position.between(1, MOST_POSITION))
    answers = key["key"].map(_plain_key, na_action="ignore").astype("str")
    rows = key.drop(columns="position").assign(
        key=answers,
        name=names["item_id"].astype("str"),
        counted=counted,
        sheet_position=position,
        unkeyed=(counted & answers.isna()) * 1,
        repeats=(names.duplicated() & key["item_id"].notna()) * 1,
        unplaced=(position.isna() & key["position"].notna().any()) * 1,
        unknown_role=(counted & ~role.isin(["", *map(plain_word, settings.operational)])) * 1,
    )
    return rows, table.ignored(columns.values())


def _plain_key(text: str) -> str | None:
    return KEY_SEPARATOR.join(sorted({plain_mark(answer) for answer in text.split(KEY_SEPARATOR)} - {""})) or None
