"""Templates to HTML, and how values are written there."""

from functools import cache
from typing import Any

import pandas as pd
import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined

from secondmark.phrases import counted


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(counted=counted, **values)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Its rows as plain values, with None for null."""
    return pa.Table.from_pandas(table, preserve_index=False).to_pylist()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "chance": chance,
        "text": _text,
        "rows": _rows,
        "percent": _percent,
    }
    environment.tests["null"] = pd.isna
    return environment


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.to_dict("records")


def _text(value: Any) -> str:
    return "" if pd.isna(value) else str(value)


def number(value: Any, places: int = 0) -> str:
    return "\N{EN DASH}" if pd.isna(value) else f"{value:z,.{places}f}".replace("-", "\N{MINUS SIGN}")


def chance(value: Any) -> str:
    return "< 0.0001" if pd.notna(value) and value < 1e-4 else number(value, 4)


def _percent(share: Any) -> str:
    return number(share) if pd.isna(share) else f"{share:.{2 if 0 < share < 0.01 else 0}%}"
