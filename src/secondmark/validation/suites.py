"""Runs the declared rules as a Great Expectations suite, and words what they find."""

from collections.abc import Sequence
from dataclasses import dataclass

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from numpy.typing import NDArray

from secondmark.phrases import counted, other_lines, place_of, quoted
from secondmark.schemas.layouts import PLACE, SHEET_IDS
from secondmark.schemas.rules import Rule

# Row numbers only: the values are student records.
_RESULT_FORMAT = {"result_format": "COMPLETE", "partial_unexpected_count": 0, "exclude_unexpected_values": True}
# The fields that a rule's fault may name.
_NAMED = ("item_id", "role", *SHEET_IDS)


@dataclass(frozen=True)
class Breach:
    rule: Rule
    rows: NDArray[np.int64]
    """Positions in the frame that was checked."""

    def describe(self, frame: pd.DataFrame, noun: str = "row") -> str:
        """The first place, the fault, how many cases there are, the remedy and the next places."""
        first, places = frame.iloc[self.rows[0]], frame[list(PLACE)].iloc[self.rows]
        fault = self.rule.fault.format(**{name: quoted(str(first.get(name))) for name in _NAMED})
        cases = counted(len(self.rows), f"such {noun}")
        others = other_lines(places["source_file"], places["source_line"], len(places))
        return f"{place_of(first)}: {fault} ({cases}). {self.rule.remedy}{others}"


def check(frame: pd.DataFrame, rules: Sequence[Rule]) -> list[Breach]:
    """The rules that `frame` breaks, in their order. Rules about columns that it lacks do not apply."""
    rules = [rule for rule in rules if rule.column in frame]
    if frame.empty or not rules:
        return []
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    source = gx.get_context(project_config=config, mode="ephemeral").data_sources.add_pandas("input")
    definition = source.add_dataframe_asset("rows").add_batch_definition_whole_dataframe("all")
    checked = frame[list({rule.column for rule in rules})].reset_index(drop=True)
    suite = gx.ExpectationSuite(
        "rules",
        expectations=[
            ExpectationConfiguration(
                f"expect_column_values_to_{rule.expectation}",
                {"column": rule.column, **rule.arguments},
                meta={"rule": number},
            )
            for number, rule in enumerate(rules)
        ],
    )
    outcome = definition.get_batch({"dataframe": checked}).validate(suite, result_format=_RESULT_FORMAT)
    # An expectation that could not be evaluated has no list of rows, and must not pass for one that held.
    rows = {
        result.expectation_config.meta["rule"]: result.result["unexpected_index_list"]
        for result in outcome.results
        if not result.success and result.expectation_config
    }
    return [Breach(rules[number], np.array(rows[number], np.int64)) for number in sorted(rows)]
