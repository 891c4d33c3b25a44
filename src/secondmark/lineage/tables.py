"""Reading stored tables: whole, in part or a slice at a time."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from secondmark.errors import changed_since_sealed
from secondmark.lineage.digests import file_digest

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


@dataclass(frozen=True)
class Tables(Mapping[str, "pd.DataFrame"]):
    """A run's tables by name. Each is checked against the manifest when it is read."""

    folder: Path
    digests: dict[str, str]

    @classmethod
    def among(cls, folder: Path, digests: Mapping[str, str]) -> "Tables":
        """From the digests of all files below `folder`."""
        found = ((re.fullmatch(r"tables/(\w+)\.parquet", name), digest) for name, digest in digests.items())
        return cls(folder / "tables", {name[1]: digest for name, digest in found if name})

    def __getitem__(self, table: str) -> "pd.DataFrame":
        return self.select(table, {})

    def __contains__(self, table: object) -> bool:
        return table in self.digests

    def __iter__(self) -> Iterator[str]:
        return iter(self.digests)

    def __len__(self) -> int:
        return len(self.digests)

    def select(self, table: str, values: Mapping[str, Any], columns: list[str] | None = None) -> "pd.DataFrame":
        """The rows with these `values`. None stands for null, and a list for any of its values."""
        # Loaded only here, so that a look at a manifest is quick.
        import pandas as pd
        import pyarrow.compute as pc

        chosen = pc.scalar(True)
        for name, value in values.items():
            field = pc.field(name)
            chosen &= (
                field.isin(value) if isinstance(value, list) else field.is_null() if value is None else field == value
            )
        return pd.read_parquet(self._intact(table), columns=columns, filters=chosen if values else None)

    def slices(self, table: str) -> Iterator["pa.Table"]:
        """An empty one, and then those in which the table was written."""
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(self._intact(table)) as file:
            yield file.schema_arrow.empty_table()
            yield from (file.read_row_group(group, use_threads=False) for group in range(file.num_row_groups))

    def _intact(self, table: str) -> Path:
        digest, file = self.digests[table], self.folder / f"{table}.parquet"
        if not file.is_file() or file_digest(file) != digest:
            raise changed_since_sealed(file)
        return file
