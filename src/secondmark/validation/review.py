"""Judge the input as a whole: refuse it with every problem named, or say what is analysed and what is left out."""

import numpy as np
import pandas as pd

from secondmark.errors import InputError
from secondmark.schemas.layouts import OMITTED, PLACE, SHEET_FIELDS
from secondmark.schemas.rules import (
    ANALYSED_SHEET_RULES,
    KEY_RULES,
    MISCODED_RULE,
    PARAMETER_RULES,
    SHEET_RULES,
    UNKNOWN_MARK_RULE,
)
from secondmark.schemas.settings import Settings
from secondmark.schemas.stages import Administration, Marks
from secondmark.stats.shards import even_sample
from secondmark.validation.accounts import account, exclude, place_erasures, too_many_excluded
from secondmark.validation.batches import review_batches
from secondmark.validation.items import choose_model, left_out_warnings, review_items
from secondmark.validation.keys import key_row_warnings, review_key
from secondmark.validation.leaving_out import unwanted_sheets
from secondmark.validation.miscoded import miscoded_sheets
from secondmark.validation.options import decode_marks
from secondmark.validation.sheets import describe_analysed, describe_sheets
from secondmark.validation.suites import check
from secondmark.validation.supplied import review_parameters
from secondmark.validation.unknown_marks import unknown_mark_problems

_SHEETS_FOR_PARAMETERS = 2_000


def review(marks: Marks, settings: Settings) -> Administration:
    decoded = decode_marks(marks, settings.marks)
    model, problems = choose_model(marks.parameters, settings.calibration.model)
    problems = [*marks.problems, *decoded.problems, *problems]
    for frame, rules in ((marks.key, KEY_RULES), (marks.parameters, PARAMETER_RULES)):
        problems += [breach.describe(frame) for breach in check(frame, rules)]

    unwanted, unmatched = unwanted_sheets(marks.sheets, settings.leave_out)
    problems += [] if marks.problems else unmatched
    sheets = describe_sheets(marks, decoded, unwanted)
    # Forms can be compared only once their keys and marks are sound.
    sheets["miscoded"], form_warnings = (0, []) if problems else miscoded_sheets(marks, decoded, sheets)
    breaches = check(sheets, [*SHEET_RULES, MISCODED_RULE, UNKNOWN_MARK_RULE])
    if breaches and breaches[-1].rule is UNKNOWN_MARK_RULE:
        problems += unknown_mark_problems(marks, decoded, breaches.pop().rows)
    reasons, exclusions = exclude(sheets, breaches)
    problems += too_many_excluded(marks, sheets, exclusions, settings.validation.max_excluded_share)

    kept = reasons["reason"].isna().to_numpy()
    analysed, final, erased = sheets[kept].reset_index(drop=True), decoded.final[kept], decoded.erased[kept]
    erased[(erased >= 0) & (erased == final)] = OMITTED
    of_forms = marks.items[marks.items["form"].isin(analysed["form"])]
    no_notes = pd.Series(dtype="str")
    items, item_problems = of_forms[of_forms["counted"]].assign(set_aside=no_notes, doubt=no_notes), []
    warnings = [*marks.warnings, *decoded.warnings, *key_row_warnings(marks, decoded), *left_out_warnings(of_forms)]
    warnings += form_warnings
    for form, rows in analysed.groupby("form").indices.items():
        own, options = items[items["form"] == form], decoded.options[form]
        supplied = marks.parameters if marks.parameters.empty else marks.parameters[marks.parameters["form"] == form]
        answers = final[rows, : len(own)]
        items.loc[own.index, "set_aside"], found = review_items(
            own, options, answers, erased[rows, : len(own)], supplied
        )
        item_problems += found
        by_id = rows[analysed["student_id"].iloc[rows].argsort(kind="stable")]
        key = review_key(own, options, final, by_id)
        items.loc[key.doubts.index, "doubt"] = key.doubts
        (warnings if settings.validation.trust_key else problems).extend(key.problems)
        warnings += key.warnings
        if len(supplied) and not problems and not found:
            sample = by_id[even_sample(len(by_id), _SHEETS_FOR_PARAMETERS)]
            unerased = np.where(erased[sample] >= 0, OMITTED, final[sample])
            misfits, doubts = review_parameters(items.loc[own.index], options, unerased, supplied)
            (warnings if settings.validation.trust_parameters else item_problems).extend(misfits)
            warnings += doubts

    breaches = check(describe_analysed(analysed), ANALYSED_SHEET_RULES)
    batches, batch_warnings = review_batches(analysed) if len(analysed) else (pd.DataFrame(), [])
    warnings += [*(breach.describe(analysed, "sheet") for breach in breaches), *batch_warnings]
    # After other problems, those with items are mostly their echoes.
    if problems := problems or item_problems:
        faults = [breach.describe(sheets, "sheet") for breach in exclusions if breach.rule.outcome == "exclude"]
        others = [text for text in dict.fromkeys(faults + warnings) if text not in problems]
        raise InputError(*dict.fromkeys(problems), warnings=others)

    files, left_out = account(marks.records, sheets, reasons)
    return Administration(
        sheets=analysed[[*SHEET_FIELDS, *PLACE, "form"]],
        final=final,
        erased=erased,
        left_out_marks=np.stack([part[kept] for part in decoded.left_out]),
        options=decoded.options,
        several_erased=decoded.several_erased,
        items=items.reset_index(drop=True).assign(key_trusted=settings.validation.trust_key),
        left_out_items=of_forms.loc[~of_forms["counted"], ["form", "sheet_position"]],
        parameters=marks.parameters,
        model=model,
        files=files,
        erasure_places=place_erasures(marks, kept, erased),
        batches=batches,
        exclusions=left_out,
        warnings=list(dict.fromkeys(warnings)),
    )
