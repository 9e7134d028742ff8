"""The handle by which steps pass rows to each other."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import duckdb
import pyarrow as pa

from .engine import Connection, literal, records, render, scalar


@dataclass(frozen=True)
class Table:
    """A table, a view or a query in DuckDB. In an SQL text, it stands after `from`."""

    db: Connection
    sql: str

    def __str__(self) -> str:
        return self.sql

    @classmethod
    def of_arrow(cls, db: Connection, name: str, rows: pa.Table) -> Self:
        db.register(name, rows)
        return cls(db, name)

    def create(self, kind: Literal["table", "view"], name: str, query: str) -> "Table":
        """In the same database. It takes the place of whatever an earlier call made."""
        create = f"create or replace {kind} {name} as {query}"
        try:
            self.db.execute(create)
        except duckdb.CatalogException as error:
            if "trying to replace" not in str(error):
                raise
            self.db.execute(f"drop {'view' if kind == 'table' else 'table'} {name}; {create}")
        return Table(self.db, name)

    def where(self, condition: str) -> "Table":
        return Table(self.db, f"(from {self} where {condition})")

    def count(self, condition: str = "true") -> int:
        return int(scalar(self.db, f"select count(*) from {self} where {condition}"))

    def select(self, columns: str = "*") -> duckdb.DuckDBPyRelation:
        return self.db.sql(f"select {columns} from {self}")

    def run(self, template: str, /, **values: Any) -> Connection:
        """Runs `sql/<template>.sql` with this table as its `source`."""
        return self.db.execute(render(template, source=self, **values))

    def arrow(self, template: str, /, **values: Any) -> pa.Table:
        return self.db.sql(render(template, source=self, **values)).to_arrow_table()

    def records(self, template: str, /, **values: Any) -> list[dict[str, Any]]:
        return records(self.db, render(template, source=self, **values))

    @property
    def types(self) -> dict[str, str]:
        described = self.select()
        return dict(zip(described.columns, map(str, described.types), strict=True))

    def write_parquet(self, path: Path, compression: str = "snappy") -> None:
        self.db.execute(f"copy (from {self}) to {literal(path)} (compression {compression})")
