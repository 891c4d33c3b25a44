"""Templates to HTML, and how values are written there."""

from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from secondmark.errors import counted


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": _number,
        "chance": _chance,
        "text": _text,
        "rows": _rows,
        "percent": _percent,
    }
    environment.tests["null"] = pd.isna
    return environment.get_template(template).render(counted=counted, **values)


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.to_dict("records")


def _text(value: Any) -> str:
    return "" if pd.isna(value) else str(value)


def _number(value: Any, places: int = 0) -> str:
    return "\N{EN DASH}" if pd.isna(value) else f"{value:z,.{places}f}".replace("-", "\N{MINUS SIGN}")


def _chance(value: Any) -> str:
    return "< 0.0001" if pd.notna(value) and value < 1e-4 else _number(value, 4)


def _percent(share: Any) -> str:
    return _number(share) if pd.isna(share) else f"{share:.{2 if 0 < share < 0.01 else 0}%}"
