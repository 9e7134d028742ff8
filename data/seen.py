"""The keys and outcomes of the rows that a version has seen. They are read from their file."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

from ..sql.engine import Connection
from ..sql.table import Table
from .sources.cells import parquet_table


@dataclass(frozen=True)
class Seen:
    file: Path

    def __len__(self) -> int:
        return int(pq.read_metadata(self.file).num_rows)

    @property
    def has_outcomes(self) -> bool:
        """Format 1 kept none."""
        return "_sf_written" in pq.read_schema(self.file).names

    def table(self, db: Connection) -> Table:
        return parquet_table(db, self.file)
