"""The cells of one file or query, as DuckDB can select them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from ...spec.errors import InputError, UnavailableError
from ...spec.table import ROW, Alert
from ...sql.engine import Connection, ident, literal
from ...sql.table import Table
from ..sheets.layout import column_names
from .locations import exact_pattern


@dataclass
class Cells:
    table: Table
    columns: list[str]  # an SQL expression over `table` for each cell of the header
    header: list[str]  # as written
    row: str | None = "rowid"  # numbers the rows from 0, where the table can
    is_stored: bool = True  # in a table, rather than read from its file on each use
    file: Path | None = None  # the Parquet file that `table` reads
    alerts: list[Alert] = field(default_factory=list)
    totals: list[int] = field(default_factory=list)  # the rows that look like one, and were kept
    may_use_decimal_comma: bool = False
    exact: dict[str, str] = field(default_factory=dict)  # for those of `columns` that lose digits

    def written(self, view: str) -> Table:
        """As `named`, for the output."""
        return replace(self, columns=[self.exact.get(c, c) for c in self.columns]).named(view)

    def named(self, view: str) -> Table:
        """A view with the row number, and each column under its own name."""
        names = map(ident, column_names(self.header))
        columns = ", ".join(f"{c} as {name}" for c, name in zip(self.columns, names, strict=True))
        row = self.row or "row_number() over () - 1"
        query = f"select {row} as {ROW}, {columns} from {self.table}"
        return self.table.create("view", view, query)


def places(count: int) -> list[str]:
    """Stored columns are named by place, so that no name in a header can clash with DuckDB's."""
    return [f"c{place}" for place in range(count)]


def store(db: Connection, table: str, query: str, header: list[str] | None = None) -> Cells:
    header = db.sql(query).columns if header is None else header
    columns = places(len(header))
    db.execute(f"create or replace table {table} as from ({query}\n) as _({', '.join(columns)})")
    return Cells(Table(db, table), columns, header)


def parquet_table(db: Connection, file: Path) -> Table:
    return Table(db, f"read_parquet({literal(exact_pattern(file))}, hive_partitioning = false)")


def parquet_cells(db: Connection, file: Path) -> Cells:
    table = parquet_table(db, file)
    with refusing(f"{file} is not a whole Parquet file"):
        names = list(table.types)
        # DuckDB numbers a name that came before in another case, so the file has the last word.
        header = pq.read_schema(file).names
    row = None if "file_row_number" in map(str.lower, header) else "file_row_number"
    return Cells(table, list(map(ident, names)), header, row, is_stored=False, file=file)


@contextmanager
def refusing(problem: str) -> Iterator[None]:
    """Turns DuckDB's complaint about a source into one line."""
    try:
        yield
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].split("Error: ", 1)[-1].rstrip(".")
        if isinstance(error, duckdb.OutOfMemoryException):
            raise InputError(f"The data does not fit in memory: {cause}.") from None
        passing = "No space left" in cause or "set lock" in cause
        raise (UnavailableError if passing else InputError)(f"{problem}: {cause}.") from None


def noted(message: str, *columns: str) -> Alert:
    return Alert(kind="reading", columns=list(columns), message=message)


def prefixed(source: str, alerts: list[Alert]) -> list[Alert]:
    return [alert.model_copy(update={"message": f"{source}: {alert.message}"}) for alert in alerts]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
