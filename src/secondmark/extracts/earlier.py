"""The schools' verdicts in earlier runs."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import PurePosixPath

import pandas as pd

from secondmark.extracts.formats.files import read_bytes
from secondmark.schemas.manifest import InputFile
from secondmark.schemas.tables import TABLES

_TABLE = TABLES["earlier_schools"]


def read_earlier(inputs: Sequence[InputFile]) -> pd.DataFrame:
    """As the table `earlier_schools`."""
    parts = [_read_schools(file) for file in inputs if file.role == "earlier"]
    return pd.concat(parts or [_TABLE.conform(pd.DataFrame())], ignore_index=True)


def _read_schools(file: InputFile) -> pd.DataFrame:
    schools = pd.read_parquet(BytesIO(read_bytes(file))).filter(_TABLE.columns)
    return _TABLE.conform(schools.assign(earlier_run=PurePosixPath(file.name).stem))
