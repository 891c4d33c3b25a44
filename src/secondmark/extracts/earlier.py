"""The schools' verdicts in earlier runs."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import PurePosixPath

import pandas as pd

from secondmark.extracts.formats.files import read_bytes
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.tables import TABLES


def read_earlier(inputs: Sequence[InputFile]) -> pd.DataFrame:
    """As the table `earlier_schools`."""
    table = TABLES["earlier_schools"]
    parts = [
        table.conform(pd.read_parquet(BytesIO(read_bytes(file))).assign(earlier_run=PurePosixPath(file.name).stem))
        for file in inputs
        if file.role == "earlier"
    ]
    return pd.concat(parts or [table.conform(pd.DataFrame())], ignore_index=True)
