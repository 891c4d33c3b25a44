import pandas as pd
import pytest

from secondmark.schemas.tables import TABLES, Table

TABLE = Table(("school_id", "p_value", "school_name"), optional=("school_name",), working=("form",))
FRAME = pd.DataFrame({"p_value": [0.5], "form": [0], "school_id": ["007"], "school_name": ["Elm"]})


def test_optional_columns_are_null_and_working_ones_are_dropped():
    table = TABLE.conform(FRAME.drop(columns="school_name"))
    assert list(table) == ["school_id", "p_value", "school_name"]
    assert table.isna().values.tolist() == [[False, False, True]]


@pytest.mark.parametrize("column", ["p_value", "school_name"])
@pytest.mark.parametrize("rows", [0, 1])
def test_a_misspelt_column_is_an_error(column, rows):
    with pytest.raises(RuntimeError, match=f"Undeclared: .'{column}s'"):
        TABLE.conform(FRAME.head(rows).rename(columns={column: f"{column}s"}))


def test_a_missing_column_is_an_error():
    with pytest.raises(RuntimeError, match=r"Missing: \['p_value'\]"):
        TABLE.conform(FRAME.drop(columns="p_value"))


def test_no_table_of_a_run_may_lack_its_verdict():
    assert not {"p_value", "q_value", "flagged", "note"} & {
        name for table in TABLES.values() for name in table.optional
    }
