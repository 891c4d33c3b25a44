"""Every output table: its columns, their types and their meaning."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from secondmark.schemas.layouts import FORM_IDS, NOMINAL_PARAMETERS, PLACE, SHEET_IDS, UNIT_IDS

TEXT, COUNT, NUMBER, TRUTH = "str", "Int64", "float64", "boolean"
_TYPE_NAMES = {TEXT: "text", COUNT: "count", NUMBER: "number", TRUTH: "true/false"}

COLUMNS = {
    "student_id": (TEXT, "The student, as in the extract."),
    "district_id": (TEXT, "The district."),
    "school_id": (TEXT, "The school, within its district."),
    "class_id": (TEXT, "The class, within its school."),
    "test_id": (TEXT, "The test."),
    "form_id": (TEXT, "The form."),
    "item_id": (TEXT, "The item, as in the key."),
    "source_file": (TEXT, "The input file."),
    "source_line": (COUNT, "The line in that file, from 1. For a sheet in the long layout, its first row."),
    "students": (COUNT, "Sheets analysed."),
    "erasures": (COUNT, "Marks that were erased and changed, or erased and left blank."),
    "wrong_to_right": (COUNT, "Erasures from a wrong answer to a right one."),
    "right_to_wrong": (COUNT, "Erasures from a right answer to a wrong one or to a blank."),
    "wrong_to_wrong": (COUNT, "Erasures from a wrong answer to another wrong one or to a blank."),
    "right_to_right": (COUNT, "Erasures from one right answer to another."),
    "tested_erasures": (COUNT, "Erasures in the indices: on items in the model, by students with an ability."),
    "ended_right": (COUNT, "Tested erasures whose final answer is right: the X of the EDI."),
    "edi_expected": (NUMBER, "How many of them the item model expects to end right: the sum of P."),
    "edi": (NUMBER, "The published erasure detection index, with continuity correction."),
    "edi_uncorrected": (NUMBER, "The EDI without continuity correction."),
    "edi_p": (NUMBER, "The normal upper tail of edi. For groups it can be far too small; flags do not use it."),
    "edi_taylor": (NUMBER, "The uncorrected EDI, allowing for the error in the abilities."),
    "state_z": (NUMBER, "Mean wrong-to-right erasures against the administration's mean, in standard errors."),
    "state_flagged": (TRUTH, "The states' rule flags it. That rule flags many honest units, and does not set flagged."),
    "classes": (COUNT, "Classes, counted once for each test."),
    "state_flagged_classes": (COUNT, "Of those, the classes that the states' rule flags."),
    "state_tier": (TEXT, "The states' tier, by the share of classes that their rule flags."),
    "theta": (NUMBER, "Ability, from the items that were not erased."),
    "exact_p": (NUMBER, "The generalized binomial upper tail of ended_right."),
    "l_index": (NUMBER, "Signed root likelihood ratio of ability on erased items against ability on the others."),
    "screened_erasures": (COUNT, "Tested erasures on which the screen's verdict rests: those that no slip explains."),
    "screened_right": (COUNT, "Screened erasures whose final answer is right."),
    "norm_expected": (NUMBER, "How many of them this administration's honest erasing would leave right."),
    "norm_sd": (NUMBER, "The standard deviation of that count among honest units."),
    "usual_right": (NUMBER, "Erasures ending right on honest sheets with these final answers, at the norm's rate."),
    "usual_other": (NUMBER, "Other erasures on such sheets."),
    "standout_sheets": (COUNT, "Sheets whose own p_value is 0.01 or less."),
    "standout_right": (COUNT, "The part of screened_right that is on those sheets."),
    "standout_usual": (NUMBER, "The part of usual_right that is on those sheets."),
    "standout_classes": (COUNT, "Classes whose own p_value is 0.001 or less."),
    "standout_class_right": (COUNT, "The part of screened_right that is in those classes."),
    "standout_class_usual": (NUMBER, "The part of usual_right that is in those classes."),
    "log_ratio": (NUMBER, "The natural log of how much likelier the erasures are with tampering than under the norm."),
    "p_value": (NUMBER, "The chance that an honest unit has evidence this strong. Not the chance of innocence."),
    "q_value": (NUMBER, "The lowest false discovery rate at which the unit would be flagged."),
    "flagged": (TRUTH, "Flagged for review. False also where p_value is null and the unit was not tested."),
    "finding": (TEXT, "For a flag, what was observed and what is usual, in a sentence."),
    "shifted_sheets": (COUNT, "Sheets on which a run of answers was marked a row off and then corrected."),
    "redone_sheets": (COUNT, "Sheets whose ending was guessed and then answered again."),
    "slip_erasures": (COUNT, "Erasures that those two slips explain. The screen sets them aside; the EDI does not."),
    "heavy_erasers": (COUNT, "Sheets with very many erasures that do not favour right answers unusually."),
    "checking_classes": (COUNT, "Classes that erase at least twice as much as usual, without an unusual lean."),
    "reasons": (TEXT, "The innocent explanations that were recognised, in words."),
    "note": (TEXT, "Why a value is null, or what to check."),
    "key": (TEXT, "The right answer, or several joined by |."),
    "answers": (COUNT, "Answers that were not erased."),
    "share_right": (NUMBER, "The share of those answers that is right."),
    "a": (NUMBER, "Discrimination, in P = c + (1 - c) / (1 + exp(-a (theta - b)))."),
    "b": (NUMBER, "Difficulty."),
    "c": (NUMBER, "Guessing."),
    "option": (TEXT, "The answer option, in the nominal model."),
    "slope": (NUMBER, "The option's slope: P is proportional to exp(slope theta + intercept)."),
    "intercept": (NUMBER, "The option's intercept."),
    **{f"{name}_se": (NUMBER, f"The standard error of {name}.") for name in ("a", "b", "c", *NOMINAL_PARAMETERS)},
    "model": (TEXT, "The item response model."),
    "supplied": (TRUTH, "The item parameters, or the norm, were supplied and not estimated."),
    "items": (COUNT, "Items in the model."),
    "log_likelihood": (NUMBER, "The marginal log-likelihood of the unerased answers, without the priors."),
    "parameter_count": (COUNT, "Parameters estimated."),
    "aic": (NUMBER, "Akaike's information criterion."),
    "bic": (NUMBER, "The Bayesian information criterion."),
    "iterations": (COUNT, "Steps that the optimiser took."),
    "converged": (TRUTH, "The fit reached a maximum. Null for supplied parameters."),
    "reason": (TEXT, "Why the record was left out."),
    "records": (COUNT, "Rows read, not counting the header and empty rows."),
    "analysed": (COUNT, "Rows analysed."),
    "excluded": (COUNT, "Rows listed in exclusions."),
    "stage": (TEXT, "The stage that raised the warning."),
    "message": (TEXT, "The warning."),
    "level": (TEXT, "students, classes, schools or districts."),
    "units": (COUNT, "Units with erasures that the screen can use."),
    "suspects": (COUNT, "Units so far above the norm that they were left out of it."),
    "log_odds_sd": (NUMBER, "How much honest units differ in the log-odds that an erasure ends right."),
    "shift": (NUMBER, "How far p-values were raised, on the normal scale, because the norm proved too narrow."),
    "parameter": (TEXT, "A number of the norm."),
    "value": (NUMBER, "Its value. A level's lean SD is null where its units were too few."),
    "alpha": (NUMBER, "A significance level."),
    "expected": (NUMBER, "How many of the units would have p_value <= alpha if all were honest and the norm exact."),
    "observed": (COUNT, "How many have."),
    "tail": (NUMBER, "The one-sided tail probability that the limit marks."),
    "size": (NUMBER, "Screened erasures in a unit."),
    "limit": (NUMBER, "The distance from the expected share ending right, for a typical unit of that size."),
    "table": (TEXT, "The table."),
    "column": (TEXT, "The column."),
    "type": (TEXT, "text, count, number or true/false."),
    "meaning": (TEXT, "What the column holds."),
}

CHANGES = ("erasures", "wrong_to_right", "right_to_wrong", "wrong_to_wrong", "right_to_right")
_PUBLISHED = (*CHANGES, "tested_erasures", "ended_right", "edi_expected", "edi", "edi_uncorrected", "edi_p")
_SCREENED = ("screened_erasures", "screened_right", "norm_expected", "norm_sd")
_VERDICT = (*_SCREENED, "p_value", "q_value", "flagged", "note")
_STANDOUT = ("standout_sheets", "standout_right", "standout_usual")
_INNOCENT = ("shifted_sheets", "redone_sheets", "slip_erasures", "heavy_erasers")
_EXPLAINED = ("finding", "reasons", "usual_right", "usual_other", *_INNOCENT, "state_flagged")
_GROUP = ("students", *_PUBLISHED, "edi_taylor", "state_z", *_VERDICT, *_EXPLAINED, *_STANDOUT, "checking_classes")
_OF_CLASSES = ("standout_classes", "standout_class_right", "standout_class_usual")
_TIER = ("classes", "state_flagged_classes", "state_tier")
_ITEM_IDS = (*FORM_IDS, "item_id")
_LOGISTIC = ("a", "b", "c", "a_se", "b_se", "c_se")
NOMINAL_COLUMNS = ("slope", "intercept", "slope_se", "intercept_se")
FIT_STATISTICS = ("log_likelihood", "parameter_count", "aic", "bic", "iterations", "converged")


@dataclass(frozen=True)
class Table:
    """`by_model` columns appear only under their model; `by_option` ones once an option, as in slope_A."""

    columns: tuple[str, ...]
    by_model: tuple[str, ...] = ()
    by_option: tuple[str, ...] = ()
    declared: Mapping[str, tuple[str, str]] = field(default_factory=lambda: COLUMNS)

    def declaration(self, column: str) -> tuple[str, str] | None:
        """The type and meaning of a column, if it belongs here."""
        if column in self.columns or column in self.by_model:
            return self.declared[column]
        stems = [stem for stem in self.by_option if column.startswith(f"{stem}_")]
        return self.declared[max(stems, key=len)] if stems else None

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Exactly the declared columns, in order and with their types. A missing column is null."""
        names = [*self.columns, *(name for name in frame if name not in self.columns)]
        types = {name: declared[0] for name in names if (declared := self.declaration(name))}
        return frame.reindex(columns=list(types)).astype(types).reset_index(drop=True)


TABLES = {
    "students": Table(
        (*SHEET_IDS, "theta", *_PUBLISHED, "exact_p", "l_index", *_VERDICT, *PLACE, *_EXPLAINED, "state_z", "log_ratio")
    ),
    "classes": Table((*UNIT_IDS, "test_id", *_GROUP, "log_ratio")),
    "school_tests": Table(("district_id", "school_id", "test_id", *_GROUP, *_OF_CLASSES, "log_ratio", *_TIER)),
    "schools": Table(("district_id", "school_id", *_GROUP, *_OF_CLASSES, *_TIER)),
    "districts": Table(("district_id", *_GROUP, *_OF_CLASSES)),
    "tests": Table(("test_id", "students", *_PUBLISHED, "edi_taylor")),
    "items": Table((*_ITEM_IDS, "key", "answers", "share_right", *CHANGES, "note"), _LOGISTIC, NOMINAL_COLUMNS),
    "item_parameters": Table(_ITEM_IDS, ("option", *NOMINAL_COLUMNS, *_LOGISTIC)),
    "fits": Table((*FORM_IDS, "model", "supplied", "students", "items", *FIT_STATISTICS)),
    "norms": Table(("test_id", "level", "units", "suspects", "log_odds_sd", "note", "supplied", "shift")),
    "norm_parameters": Table(("test_id", "parameter", "value")),
    "p_value_checks": Table(("test_id", "level", "alpha", "units", "expected", "observed")),
    "funnel": Table(("level", "tail", "size", "limit")),
    "files": Table(("source_file", "records", "analysed", "excluded")),
    "exclusions": Table((*PLACE, "reason", *SHEET_IDS)),
    "warnings": Table(("stage", "message")),
    "dictionary": Table(("table", "column", "type", "meaning")),
}


def conform_tables(frames: Mapping[str, pd.DataFrame], declared: Mapping[str, Table]) -> dict[str, pd.DataFrame]:
    """The frames as they are declared, and the dictionary of their columns."""
    shapes = {name: table for name, table in declared.items() if name in frames} | {"dictionary": TABLES["dictionary"]}
    tables = {name: table.conform(frames.get(name, pd.DataFrame())) for name, table in shapes.items()}
    rows = [
        (name, column, _TYPE_NAMES[declaration[0]], declaration[1])
        for name, table in tables.items()
        for column in table
        if (declaration := shapes[name].declaration(column))
    ]
    return tables | {
        "dictionary": shapes["dictionary"].conform(pd.DataFrame(rows, columns=tables["dictionary"].columns))
    }
