"""Cells in which more than one mark was erased. Each is one erasure, with a code after those of the options."""

import numpy as np
import pandas as pd

from secondmark.phrases import counted, place_of
from secondmark.schemas.layouts import KEY_SEPARATOR, MULTIPLE, OMITTED, UNLISTED
from secondmark.schemas.stages import Codes

# So many lists fit in a byte beside the options. Any beyond them are UNLISTED.
_MOST_LISTS = 100


def name_several(
    raw_final: Codes, raw_erased: Codes, listings: dict[int, set[str]], options: list[str]
) -> tuple[Codes, list[str]]:
    """The code for each of these cells, whose erased mark is multiple, and the names of the codes after the options.

    `listings` has the options of each raw code that lists several. A cell is no erasure if it lists every option, as a
    misread blank does, or only marks that still stand in its final multiple mark.
    """
    pairs, pair_of_cell = np.unique(np.column_stack([raw_final, raw_erased]), axis=0, return_inverse=True)
    names: list[str | None] = []
    for final, erased in pairs.tolist():
        marks = listings.get(erased)
        if marks is None:
            names.append(None if final == MULTIPLE or final in listings else UNLISTED)
        elif marks >= set(options) or marks <= listings.get(final, set()):
            names.append(None)
        else:
            names.append(KEY_SEPARATOR.join(option for option in options if option in marks))
    distinct = [UNLISTED, *sorted(set(filter(None, names)) - {UNLISTED})[:_MOST_LISTS]]
    numbers = {name: number for number, name in enumerate(distinct)}
    codes = np.array([len(options) + numbers.get(name, 0) if name else OMITTED for name in names], np.int16)
    return codes[pair_of_cell], distinct


def unlisted_warnings(sheets: pd.DataFrame, erased: Codes, options: list[list[str]]) -> list[str]:
    """UNLISTED has the first code after its form's options."""
    # The spare last code answers for sheets without a form, and occurs nowhere.
    code_of_form = np.array([*map(len, options), np.iinfo(np.int8).max]).astype(np.int8)
    counts = np.count_nonzero(erased == code_of_form[sheets["form"], None], axis=1)
    return [
        f"{place_of(sheets.iloc[row])}: several marks were erased, and the extract does not say which "
        f"({counted(counts.sum(), 'such erasure')}). Each counts as an erasure and is screened by how it ended, but is "
        "none of wrong-to-right, right-to-wrong and wrong-to-wrong. If the vendor can, have them listed, as in A|C."
        for row in np.flatnonzero(counts)[:1]
    ]
