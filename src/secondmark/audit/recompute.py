"""Rebuild a run's tables from its stored inputs, reusing nothing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from secondmark.analysis.calibration import calibrate_forms
from secondmark.analysis.results import assemble_results
from secondmark.analysis.scoring import score_sheets
from secondmark.analysis.screening import screen_tests
from secondmark.analysis.stored import of_form
from secondmark.analysis.trees import fit_trees
from secondmark.analysis.units import OWN_IDS, find_units
from secondmark.audit.ability import disclosed_form
from secondmark.audit.comparison import Comparison, compare_bundle, compare_tables
from secondmark.audit.inventory import misplaced_columns, misplaced_files
from secondmark.audit.records import older_release, stored_inputs, stored_settings
from secondmark.audit.subjects import PATH
from secondmark.errors import InputError
from secondmark.extracts.earlier import read_earlier
from secondmark.extracts.norms import read_norms
from secondmark.extracts.reading import read_marks
from secondmark.lineage.digests import code_digest
from secondmark.lineage.runs import Run
from secondmark.schemas.layouts import FORM_IDS
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.settings import Settings
from secondmark.stats.arrays import Floats, group_sums
from secondmark.stats.indices import CONTINUITY_CORRECTION, chances_at, edi, weigh_erasures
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


def check_results(run: Run) -> Comparison:
    """Recompute a run or a bundle whose files are as sealed, and compare."""
    inputs = [] if run.manifest.evidence else stored_inputs(run)
    if faults := misplaced_columns(run):
        return Comparison(run.manifest.code_digest == code_digest(), faults, unchecked=["any value."])
    if run.manifest.evidence:
        found = compare_bundle(run, recompute_bundle(run))
    else:
        found = compare_tables(run, recompute_run(run, inputs))
    found.faults += misplaced_files(run)
    return found


def recompute_run(run: Run, inputs: Sequence[InputFile]) -> dict[str, pd.DataFrame]:
    settings = stored_settings(run)
    try:
        return compute_tables(inputs, settings, on_every_core)
    except InputError as error:
        raise InputError(*error.problems, f"So nothing was recomputed. {older_release(run)}") from None


def recompute_bundle(bundle: Run) -> dict[str, pd.DataFrame]:
    """Abilities and indices, from the marks and the item parameters. A verdict needs the other units too.

    If any answered item is withheld, the abilities cannot be had, and the indices are recomputed at the stored ones.
    """
    sheets = bundle["students"]
    if sheets.empty:
        return {}
    erased = bundle["erasures"].groupby([*PATH, "test_id"], dropna=False)["item_id"].agg(list).rename("erased_items")
    sheets = sheets.merge(erased.reset_index(), how="left")
    forms = [_weigh_form(bundle, of_one_form) for _, of_one_form in sheets.groupby(list(FORM_IDS), dropna=False)]
    tables = {"students": pd.concat(forms, join="inner").sort_index()}
    for name, own_id in OWN_IDS.items():
        if len(bundle[name]):
            units = find_units(sheets, own_id, ["test_id"] if name == "classes" else [])
            sums = {part: group_sums(units.member, tables["students"][part], len(units)) for part in _SUMMED}
            tables[name] = units.ids.assign(**sums)
    for table in tables.values():
        right, expected, variance = table[_SUMMED[1:]].to_numpy().T
        table["edi"] = edi(right, expected, variance, CONTINUITY_CORRECTION)
    return tables


def _weigh_form(bundle: Run, sheets: pd.DataFrame) -> pd.DataFrame:
    """A row for each of one form's `sheets`: all its evidence or, if an answered item is withheld, just the sums."""
    ids = sheets[list(FORM_IDS)].iloc[0]
    items = of_form(bundle["items"], *ids)
    erased_items = [names if isinstance(names, list) else [] for names in sheets["erased_items"]]
    disclosed = disclosed_form(items, of_form(bundle["item_parameters"], *ids), sheets["final_marks"], erased_items)
    if disclosed is None:
        return pd.DataFrame(0.0, sheets.index, _SUMMED)
    form, model = disclosed
    responses, erased = form.responses()
    if not (form.final[:, items["key"].isna()] >= 0).any():
        evidence = weigh_erasures(model, responses, erased, bundle.manifest.settings["scoring"]["ability"])
        return pd.DataFrame(vars(evidence), sheets.index)
    theta = sheets["theta"].to_numpy()
    sheet, item = np.nonzero(erased & ~np.isnan(theta)[:, None])
    chances = chances_at(model, item, theta[sheet])
    final = responses[sheet, item]
    ended_right = (final >= 0) & model.right[item, final]
    terms: tuple[Floats, ...] = (np.ones(len(sheet)), ended_right.astype(float), chances, chances * (1 - chances))
    sums = {name: group_sums(sheet, term, len(sheets)) for name, term in zip(_SUMMED, terms, strict=True)}
    return pd.DataFrame(sums, sheets.index)
