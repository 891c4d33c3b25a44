"""Every output table, and its columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from secondmark.schemas.columns import COLUMNS, CORRECTION_COLUMNS, SCORE_COLUMNS, TYPE_NAMES
from secondmark.schemas.layouts import FORM_IDS, NO_ANSWERS, PLACE, SHEET_DETAILS, SHEET_IDS, UNIT_IDS, UNIT_NAMES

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
_OVER_TESTS = ("screened_tests", "flagged_tests", "strongest_p", "summed_p")
_EARLIER = (
    "students",
    "erasures",
    "screened_right",
    "usual_right",
    "edi",
    "p_value",
    "q_value",
    "flagged",
    "state_tier",
)
_SINCE_FORMAT_2 = ("usual_right", "state_tier")
_DETAILS = ("mode", "administrator", "batch", "transcribed_sheets")
_FROM_DETAILS = (*UNIT_NAMES, *_DETAILS)
TRAIT_COLUMNS = ("first_answer_trait", "correcting_trait", "keeping_trait")
_BENEFITS = ("three_traits_benefit", "one_trait_benefit")
_BENEFIT_SUMMARY = tuple(f"{name}_{part}" for name in _BENEFITS for part in ("mean", "median", "sd", "negative"))
_OUTCOMES = ("stayed_wrong", "wrong_to_right", "right_to_wrong", "stayed_right", "changers", "keepers")
_NODE = ("reached", "went_right", "slope", "intercept", "guessing", "slope_se", "intercept_se", "guessing_se", "note")
_ITEM_IDS = (*FORM_IDS, "item_id")
_LOGISTIC = ("a", "b", "c", "a_se", "b_se", "c_se")
NOMINAL_COLUMNS = ("slope", "intercept", "slope_se", "intercept_se")
FIT_STATISTICS = ("log_likelihood", "parameter_count", "aic", "bic", "iterations", "converged")
_OF_THE_TREE = (*TRAIT_COLUMNS, *_BENEFITS, *CORRECTION_COLUMNS)

# What the stages compute on the way to a table, and no user sees.
_INDEX_WORK = ("edi_variance", "ability_variance")
_SCREEN_WORK = (
    *("chance_variance", "norm_variance", "beyond_chance", "sheet_evidence", "tested_sheets"),
    *("strongest_test_right", "strongest_test_usual"),
)
_GROUP_WORK = (*_INDEX_WORK, *_SCREEN_WORK, *_OF_CLASSES, *_DETAILS, "log_ratio", "strongest_p", "summed_p")
_SHEET_WORK = (
    *_GROUP_WORK,
    *_STANDOUT,
    *("form", "edi_taylor", "checking_classes", "ability_node", "guessing_odds", "shifted_erasures", "redone_erasures"),
)
_ITEM_WORK = (
    *PLACE,
    *("form", "name", "role", "counted", "common", "placed", "sheet_position"),
    *("set_aside", "doubt", "key_trusted", "discrimination", "clearly_reversed", "supplied"),
)


@dataclass(frozen=True)
class Table:
    """`by_model` columns appear only under their model; `by_option` ones once an option, as in slope_A.

    The frame that a table is made from may lack the `optional` columns, and may have the `working` ones besides.
    """

    columns: tuple[str, ...]
    by_model: tuple[str, ...] = ()
    by_option: tuple[str, ...] = ()
    declared: Mapping[str, tuple[str, str]] = field(default_factory=lambda: COLUMNS)
    optional: tuple[str, ...] = ()
    working: tuple[str, ...] = ()

    def declaration(self, column: str) -> tuple[str, str] | None:
        """The type and meaning of a column, if it belongs here."""
        if column in self.columns or column in self.by_model:
            return self.declared[column]
        stems = [stem for stem in self.by_option if column.startswith(f"{stem}_")]
        return self.declared[max(stems, key=len)] if stems else None

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Exactly the declared columns, in order and with their types. An empty DataFrame() gives an empty table.

        Any other difference is a fault in the program, since a column of nulls would read as "not screened".
        """
        missing = [name for name in self.columns if name not in frame and name not in self.optional]
        undeclared = [name for name in frame if not self.declaration(name) and name not in self.working]
        if frame.shape != (0, 0) and (missing or undeclared):
            raise RuntimeError(f"A frame differs from its Table. Missing: {missing}. Undeclared: {undeclared}.")
        names = [*self.columns, *(name for name in frame if name not in self.columns)]
        types = {name: declared[0] for name in names if (declared := self.declaration(name))}
        return frame.reindex(columns=list(types)).astype(types).reset_index(drop=True)


TABLES = {
    "students": Table(
        (
            *SHEET_IDS,
            "theta",
            *_PUBLISHED,
            "exact_p",
            "l_index",
            *_VERDICT,
            *PLACE,
            *_EXPLAINED,
            "state_z",
            "log_ratio",
            *_OF_THE_TREE,
            *NO_ANSWERS,
            *SHEET_DETAILS,
            "final_marks",
            "score",
            "score_before",
        ),
        optional=_OF_THE_TREE,
        working=_SHEET_WORK,
    ),
    "erasures": Table(
        (*SHEET_IDS, "item_id", "erased", "final", "key", "change", "probability", "screened", *PLACE),
        working=("sheet", "position"),
    ),
    "classes": Table(
        (*UNIT_IDS, "test_id", *_GROUP, "log_ratio", *UNIT_NAMES, *_DETAILS),
        optional=_FROM_DETAILS,
        working=_GROUP_WORK,
    ),
    "school_tests": Table(
        ("district_id", "school_id", "test_id", *_GROUP, *_OF_CLASSES, "log_ratio", *_TIER, *UNIT_NAMES[:2], *_DETAILS),
        optional=_FROM_DETAILS,
        working=_GROUP_WORK,
    ),
    "schools": Table(
        ("district_id", "school_id", *_GROUP, *_OF_CLASSES, *_TIER, *UNIT_NAMES[:2], *_DETAILS, *_OVER_TESTS),
        optional=_FROM_DETAILS,
        working=_GROUP_WORK,
    ),
    "districts": Table(
        ("district_id", *_GROUP, *_OF_CLASSES, "district_name", *_OVER_TESTS[2:]),
        optional=_FROM_DETAILS,
        working=_GROUP_WORK,
    ),
    "earlier_schools": Table(("earlier_run", "district_id", "school_id", *_EARLIER), optional=_SINCE_FORMAT_2),
    "class_ranges": Table(("test_id", "low", "high")),
    "tests": Table(("test_id", "students", *_PUBLISHED, "edi_taylor"), working=(*_INDEX_WORK, "state_z")),
    "items": Table(
        (*_ITEM_IDS, "key", "answers", "share_right", *CHANGES, "note", *_BENEFITS, *NO_ANSWERS, "position", "bank_id"),
        _LOGISTIC,
        NOMINAL_COLUMNS,
        optional=_BENEFITS,
        working=_ITEM_WORK,
    ),
    "item_parameters": Table(
        _ITEM_IDS, ("option", *NOMINAL_COLUMNS, *_LOGISTIC), working=("form", "position", "clearly_reversed")
    ),
    "fits": Table(
        (*FORM_IDS, "model", "supplied", "students", "items", *FIT_STATISTICS, "linked_forms"),
        optional=("aic", "bic", "iterations"),
        working=("form",),
    ),
    "answer_changes": Table(
        (*FORM_IDS, *_OUTCOMES, *SCORE_COLUMNS, *_BENEFIT_SUMMARY, "note"), optional=_BENEFIT_SUMMARY, working=("form",)
    ),
    "tree_items": Table((*_ITEM_IDS, "model", "node", *_NODE), working=("form",)),
    "tree_correlations": Table((*FORM_IDS, "model", "nodes", "correlation", "correlation_se"), working=("form",)),
    "tree_curves": Table((*FORM_IDS, "node", "other_traits", "trait", "information", "benefit"), working=("form",)),
    "norms": Table(
        ("test_id", "level", "units", "suspects", "log_odds_sd", "note", "supplied", "shift", "mode"),
        optional=("log_odds_sd",),
    ),
    "norm_parameters": Table(("test_id", "parameter", "value", "mode")),
    "p_value_checks": Table(("test_id", "level", "alpha", "units", "expected", "observed", "mode")),
    "funnel": Table(("level", "tail", "size", "limit")),
    "files": Table(("source_file", "records", "analysed", "excluded")),
    "batches": Table(("batch", *PLACE, "students", "erasures", "multiple", "erasure_rate", "multiple_rate", "note")),
    "exclusions": Table(
        (*PLACE, "reason", *SHEET_IDS, "serial", "batch", "remedy"), working=("sheet", "position", "mark")
    ),
    "warnings": Table(("stage", "message")),
    "dictionary": Table(("table", "column", "type", "meaning")),
}


def conform_tables(frames: Mapping[str, pd.DataFrame], declared: Mapping[str, Table]) -> dict[str, pd.DataFrame]:
    """The frames as they are declared, and the dictionary of their columns."""
    shapes = {name: table for name, table in declared.items() if name in frames} | {"dictionary": TABLES["dictionary"]}
    tables = {name: table.conform(frames.get(name, pd.DataFrame())) for name, table in shapes.items()}
    rows = [
        (name, column, TYPE_NAMES[declaration[0]], declaration[1])
        for name, table in tables.items()
        for column in table
        if (declaration := shapes[name].declaration(column))
    ]
    return tables | {
        "dictionary": shapes["dictionary"].conform(pd.DataFrame(rows, columns=tables["dictionary"].columns))
    }
