"""Gather a run's tables, each with its declared columns and types."""

import pandas as pd

from secondmark.analysis.aggregation import aggregate_units
from secondmark.analysis.checks import misfit_warnings
from secondmark.analysis.erasures import erasure_table
from secondmark.phrases import counted, listed
from secondmark.schemas.settings import Settings
from secondmark.schemas.stages import Administration, Calibration, Results, Scores, Screening, Trees
from secondmark.schemas.tables import NOMINAL_COLUMNS, TABLES, conform_tables
from secondmark.stats.shards import shard_slices

# Blind guessing among four options would leave this many answers all wrong 3 times in 1,000.
_FEWEST_ANSWERS = 20


def assemble_results(
    administration: Administration,
    calibration: Calibration,
    scores: Scores,
    trees: Trees,
    screening: Screening,
    settings: Settings,
    earlier: pd.DataFrame,
) -> Results:
    items = _item_table(administration.items.join(scores.item_counts.drop(columns="form")), calibration)
    units, students = aggregate_units(administration.sheets, scores, screening, settings)
    warnings = [
        *(("validate", message) for message in administration.warnings),
        *(("calibrate", message) for message in calibration.warnings + _item_warnings(items)),
        *(("tree", message) for message in trees.warnings),
        *(("aggregate", message) for message in screening.warnings + misfit_warnings(screening.norms)),
    ]
    frames = units | {
        "items": items.join(trees.items),
        "item_parameters": calibration.item_parameters,
        "fits": pd.concat([calibration.fits, trees.fits]),
        "answer_changes": trees.changes,
        "tree_items": trees.parameters,
        "tree_correlations": trees.correlations,
        "tree_curves": trees.curves,
        "earlier_schools": earlier,
        "files": administration.files,
        "batches": administration.batches,
        "exclusions": administration.exclusions,
        "warnings": pd.DataFrame(warnings, columns=["stage", "message"]),
    }
    slices = shard_slices(len(administration.sheets))
    long = {
        "students": (students(rows).join(trees.students[rows]) for rows in slices),
        "erasures": (erasure_table(administration, scores.erasures, rows) for rows in slices),
    }
    tables = conform_tables(frames | dict.fromkeys(long, pd.DataFrame()), TABLES)
    return Results({**tables, **{name: map(TABLES[name].conform, own) for name, own in long.items()}})


def _item_table(items: pd.DataFrame, calibration: Calibration) -> pd.DataFrame:
    place = ["form", "position"]
    parameters = calibration.item_parameters
    items = items.join(parameters.groupby(place)["clearly_reversed"].any(), on=place)
    items["supplied"] = items["form"].map(calibration.forms.set_index("form")["supplied"])
    if "option" in parameters:
        by_item = parameters.dropna(subset="option").pivot(index=place, columns="option", values=list(NOMINAL_COLUMNS))
        by_item.columns = ["_".join(pair) for pair in by_item.columns]
    else:
        by_item = parameters.set_index(place).drop(columns=items.columns, errors="ignore")
    return items.join(by_item, on=place).assign(note=_item_notes(items), position=items["sheet_position"])


def _item_notes(items: pd.DataFrame) -> pd.Series:
    """The key is questioned only where there are enough answers to do so."""
    estimated = ~items["supplied"]
    nobody = items["share_right"] == 0
    is_reversed = items["discrimination"] < 0
    return pd.Series(index=items.index, dtype="str").case_when(
        [
            (items["set_aside"].notna(), "set aside: " + items["set_aside"]),
            (items["doubt"].notna(), items["doubt"]),
            (nobody & (items["answers"] >= _FEWEST_ANSWERS), "nobody gets it right without erasing, so check the key"),
            (estimated & nobody, "none of its few answers is right, so the data do not fix its parameters"),
            (estimated & (items["share_right"] == 1), "everyone gets it right, so the data do not fix its parameters"),
            (items["clearly_reversed"], "in the fit, stronger students get it right less often, so check the key"),
            (estimated & is_reversed, "the data are too thin to show that stronger students do better on it"),
            (is_reversed, "in the supplied parameters, stronger students get it right less often"),
        ]
    )


def _item_warnings(items: pd.DataFrame) -> list[str]:
    noted = items[items["set_aside"].isna() & items["doubt"].isna()]
    names = (noted["test_id"] + " ").fillna("") + (noted["form_id"] + " ").fillna("") + noted["item_id"]
    return [f"{counted(len(group), 'item')} ({listed(group)}): {note}." for note, group in names.groupby(noted["note"])]
