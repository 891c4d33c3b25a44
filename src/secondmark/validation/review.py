"""Judge the input as a whole: refuse it with every problem named, or say what is analysed and what is left out."""

import numpy as np
import pandas as pd

from secondmark.errors import InputError, listed
from secondmark.schemas.layouts import BLANK, FORM_IDS, PLACE, SHEET_IDS
from secondmark.schemas.rules import ANALYSED_SHEET_RULES, KEY_RULES, PARAMETER_RULES, SHEET_RULES, UNKNOWN_MARK_RULE
from secondmark.schemas.settings import MarkSettings, ValidationSettings
from secondmark.schemas.stages import Administration, Codes, Marks
from secondmark.validation.items import choose_model, review_items
from secondmark.validation.options import decode_marks
from secondmark.validation.sheets import describe_sheets, unknown_mark_problems, with_shared_ids
from secondmark.validation.suites import Breach, check

# In a small file a few faulty sheets are a large share, but no sign that the file as a whole is wrong.
_TOLERATED_SHEETS = 10


def review(marks: Marks, codes: MarkSettings, limits: ValidationSettings, model: str | None) -> Administration:
    decoded = decode_marks(marks, codes)
    model, problems = choose_model(marks.parameters, model)
    problems = [*marks.problems, *decoded.problems, *problems]
    for frame, rules in ((marks.key, KEY_RULES), (marks.parameters, PARAMETER_RULES)):
        problems += [breach.describe(frame) for breach in check(frame, rules)]

    sheets = describe_sheets(marks, decoded)
    reasons, exclusions = pd.Series(index=sheets.index, dtype="str"), []
    for breach in check(sheets, [*SHEET_RULES, UNKNOWN_MARK_RULE]):
        if breach.rule is UNKNOWN_MARK_RULE:
            problems += unknown_mark_problems(marks, decoded, breach.rows)
        elif len(rows := breach.rows[reasons.iloc[breach.rows].isna()]):
            reasons.iloc[rows] = breach.rule.fault
            exclusions.append(Breach(breach.rule, rows))
    problems += _too_many_excluded(marks, sheets, exclusions, limits.max_excluded_share)

    kept = reasons.isna().to_numpy()
    analysed, final, erased = sheets[kept].reset_index(drop=True), decoded.final[kept], decoded.erased[kept]
    erased[(erased >= 0) & (erased == final)] = BLANK
    items, item_problems = marks.items.assign(set_aside=pd.Series(dtype="str")), []
    for form, rows in analysed.groupby("form").indices.items():
        of_form = items[items["form"] == form]
        supplied = marks.parameters if marks.parameters.empty else marks.parameters[marks.parameters["form"] == form]
        cells = np.s_[rows, : len(of_form)]
        set_aside, found = review_items(of_form, decoded.options[form], final[cells], erased[cells], supplied)
        items.loc[of_form.index, "set_aside"] = set_aside
        item_problems += found
    # After other problems, those with items are mostly their echoes.
    if problems := problems or item_problems:
        raise InputError(*dict.fromkeys(problems))

    breaches = check(with_shared_ids(analysed), ANALYSED_SHEET_RULES)
    warnings = [*marks.warnings, *decoded.warnings, *(breach.describe(analysed, "sheet") for breach in breaches)]
    files, left_out = _account(marks.records, sheets, reasons)
    return Administration(
        sheets=analysed[[*SHEET_IDS, *PLACE, "form"]],
        final=final,
        erased=erased,
        options=decoded.options,
        items=items[items["form"].isin(analysed["form"])].reset_index(drop=True),
        parameters=marks.parameters,
        model=model,
        files=files,
        exclusions=left_out,
        warnings=list(dict.fromkeys(warnings + _files_without_erasures(analysed, erased))),
    )


def _too_many_excluded(marks: Marks, sheets: pd.DataFrame, exclusions: list[Breach], share: float) -> list[str]:
    faults = [breach for breach in exclusions if breach.rule.outcome == "exclude"]
    faulty = sum(len(breach.rows) for breach in faults)
    if sum(len(breach.rows) for breach in exclusions) == len(sheets) and not marks.problems:
        faults, verdict = exclusions, "No sheet is left to analyse."
    elif faulty > max(share * len(sheets), _TOLERATED_SHEETS) and not marks.problems:
        verdict = (
            f"{faulty:,} of {len(sheets):,} sheets are faulty, more than {100 * share:g}%. Correct them, or raise "
            "max_excluded_share under [validation] in the settings to go on without them."
        )
    else:
        return []
    problems = [breach.describe(sheets, "sheet") for breach in faults]
    if len(unkeyed := sheets[(sheets["form"] < 0) & (sheets["malformed"] == 0)]):
        problems.append(
            f"Tests and forms that the key lacks: {_form_names(unkeyed)}. It has: {_form_names(marks.key)}."
        )
    return [*problems, verdict]


def _form_names(frame: pd.DataFrame) -> str:
    pairs = frame[list(FORM_IDS)].drop_duplicates().itertuples(index=False)
    return listed(" / ".join(name for name in pair if pd.notna(name)) for pair in pairs)


def _account(records: pd.DataFrame, sheets: pd.DataFrame, reasons: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each file's count of records analysed and excluded, and a row for each excluded record."""
    is_excluded = pd.Series(reasons.notna().to_numpy()[records["sheet"]])
    files = is_excluded.groupby(records["source_file"]).agg(records="size", excluded="sum").reset_index()
    ids = sheets[list(SHEET_IDS)].assign(reason=reasons)
    excluded = records[is_excluded].join(ids, on="sheet").sort_values(list(PLACE))
    return files.assign(analysed=files["records"] - files["excluded"]), excluded.reset_index(drop=True)


def _files_without_erasures(analysed: pd.DataFrame, erased: Codes) -> list[str]:
    has_erasures = pd.Series((erased >= 0).any(axis=1)).groupby(analysed["source_file"]).any()
    if has_erasures.all() or not has_erasures.any():
        return []
    return [
        f"No erasures were recorded in {listed(has_erasures.index[~has_erasures])}, unlike the other extracts. "
        "If they were not scanned, these sheets are not screened, and they raise everyone else's state_z."
    ]
