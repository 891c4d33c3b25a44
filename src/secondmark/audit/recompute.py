"""Rebuild a run's tables from its stored inputs, reusing nothing."""

from collections.abc import Sequence

import pandas as pd

from secondmark.analysis.calibration import calibrate_forms
from secondmark.analysis.results import assemble_results
from secondmark.analysis.scoring import score_sheets
from secondmark.analysis.screening import screen_tests
from secondmark.analysis.stored import of_form, stored_form
from secondmark.analysis.trees import fit_trees
from secondmark.analysis.units import OWN_IDS, find_units
from secondmark.audit.records import unpacked_inputs
from secondmark.audit.subjects import PATH
from secondmark.extracts.earlier import read_earlier
from secondmark.extracts.norms import read_norms
from secondmark.extracts.reading import read_marks
from secondmark.lineage.runs import Run
from secondmark.schemas.layouts import FORM_IDS
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.settings import Settings
from secondmark.stats.arrays import group_sums
from secondmark.stats.indices import CONTINUITY_CORRECTION, edi, weigh_erasures
from secondmark.stats.shards import ShardMap, on_every_core
from secondmark.validation.review import review

_SUMMED = ["tested_erasures", "ended_right", "edi_expected", "edi_variance"]


def compute_tables(
    inputs: Sequence[InputFile], settings: Settings, map_shards: ShardMap = map
) -> dict[str, pd.DataFrame]:
    """The flow's stages as plain functions."""
    sheets = review(read_marks(inputs, settings), settings)
    fits = calibrate_forms(sheets, settings.calibration.max_iterations, map_shards)
    scores = score_sheets(sheets, fits, settings.scoring.ability, map_shards)
    trees = fit_trees(sheets, settings.tree, map_shards)
    screening = screen_tests(sheets, fits, scores, read_norms(inputs), map_shards)
    results = assemble_results(sheets, fits, scores, trees, screening, settings, read_earlier(inputs))
    return {
        name: table if isinstance(table, pd.DataFrame) else pd.concat(table, ignore_index=True)
        for name, table in results.tables.items()
    }


def recompute_run(run: Run) -> dict[str, pd.DataFrame]:
    with unpacked_inputs(run) as inputs:
        return compute_tables(inputs, Settings(**run.manifest.settings), on_every_core)


def recompute_bundle(bundle: Run) -> dict[str, pd.DataFrame]:
    """Abilities and indices, from the marks and the item parameters. A verdict needs the other units too."""
    sheets, identity = bundle["students"], [*PATH, "test_id"]
    if sheets.empty:
        return {}
    erased = bundle["erasures"].groupby(identity, dropna=False)["item_id"].agg(list).rename("erased_items")
    sheets, parts = sheets.merge(erased.reset_index(), how="left"), []
    for ids, own in sheets.groupby(list(FORM_IDS), dropna=False):
        items, parameters = (of_form(bundle[name], *ids) for name in ("items", "item_parameters"))
        erased_items = [names if isinstance(names, list) else [] for names in own["erased_items"]]
        form, model = stored_form(items, parameters, list(own["final_marks"]), erased_items)
        evidence = weigh_erasures(model, *form.responses(), bundle.manifest.settings["scoring"]["ability"])
        parts.append(pd.DataFrame(vars(evidence), own.index))
    tables = {"students": pd.concat(parts).sort_index()}
    for name, own_id in OWN_IDS.items():
        if len(bundle[name]):
            units = find_units(sheets, own_id, ["test_id"] * (name == "classes"))
            sums = {part: group_sums(units.member, tables["students"][part], len(units)) for part in _SUMMED}
            tables[name] = units.ids.assign(**sums)
    for table in tables.values():
        right, expected, variance = table[_SUMMED[1:]].to_numpy().T
        table["edi"] = edi(right, expected, variance, CONTINUITY_CORRECTION)
    return tables
