"""Reading a table or a query of a SQL database."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from ...spec.config import Source
from ...spec.errors import InputError, nearest
from ...sql.engine import Connection
from ...sql.table import Table
from ..sheets.layout import column_names
from .cells import Cells, counted, noted, places
from .engines import transaction
from .frames import arrow_cells, to_array

BATCH_CELLS = 500_000
DECIMAL_DIGITS = 38  # the most that DuckDB and most databases hold
_INFINITE = object()  # a date that Python has no value for


def database_cells(db: Connection, table: str, source: Source) -> Cells:
    with transaction(source.data, must_exist=True) as connection:
        if connection.dialect.driver == "psycopg":
            _allow_infinite_dates(connection.connection.driver_connection)
        streaming = connection.execution_options(stream_results=True, no_parameters=True)
        if source.query:
            result = streaming.exec_driver_sql(source.query.strip().rstrip(";"))
        else:
            found = _find(streaming, source)
            result = streaming.execute(sa.select(sa.text("*")).select_from(found))
        copy = _Copy(db, table, list(result.keys()))
        for rows in result.partitions(BATCH_CELLS // len(copy.header)):
            copy.append(rows)
        connection.rollback()
    return copy.cells()


class _Copy:
    """Drivers give no portable types, so a column has the type of its values so far.

    The model reads a decimal as a float. Its digits are kept beside that, for the output.
    """

    def __init__(self, db: Connection, table: str, header: list[str]) -> None:
        self.db, self.table, self.header = db, table, header
        self.names = dict(zip(places(len(header)), column_names(header), strict=True))
        self.types: dict[str, str] = {}
        self.decimals: dict[str, tuple[int, int]] = {}  # the digits before and after the point
        self.infinite: Counter[str] = Counter()
        db.execute(f"create or replace table {table} ({' text, '.join(self.names)} text)")

    def append(self, rows: Sequence[Any]) -> None:
        arrays = {}
        for column, values in zip(self.names, zip(*rows, strict=True), strict=True):
            kinds = set(map(type, values))
            if object in kinds:
                self.infinite[self.names[column]] += values.count(_INFINITE)
            if Decimal in kinds:
                arrays[f"{column}_digits"] = self._digits(column, values)
            arrays[column] = to_array(list(map(_plain, values)))
        batch = arrow_cells(self.db, f"{self.table}_batch", [*arrays.values()], [*arrays]).table
        for (column, array), found in zip(arrays.items(), batch.types.values(), strict=True):
            if array.null_count < len(array):
                self._widen(column, found)
        self.db.execute(f"insert into {self.table} ({', '.join(arrays)}) from {batch}")
        self.db.execute(f"drop table {batch}")

    def cells(self) -> Cells:
        cells = Cells(Table(self.db, self.table), list(self.names), self.header)
        for column, (whole, scale) in self.decimals.items():
            decimal = f"::decimal({DECIMAL_DIGITS}, {scale})" * (whole + scale <= DECIMAL_DIGITS)
            cells.exact[column] = f"{column}_digits{decimal}"
        for name, count in self.infinite.items():
            message = f"{name!r} is 'infinity' in {counted(count, 'row')}, read as blank."
            cells.alerts.append(noted(message, name))
        return cells

    def _widen(self, column: str, found: str) -> None:
        known = self.types.get(column)
        if known and known != found:
            found = "DOUBLE" if {known, found} == {"BIGINT", "DOUBLE"} else "VARCHAR"
        if found != known:
            self.types[column] = found
            self.db.execute(f"alter table {self.table} alter {column} type {found}")

    def _digits(self, column: str, values: Sequence[Any]) -> pa.Array:
        if column not in self.decimals:
            self.db.execute(f"alter table {self.table} add {column}_digits text")
        exact = (Decimal("NaN" if value is None else value) for value in values)
        texts = [f"{value:f}" if value.is_finite() else None for value in exact]
        whole, scale = self.decimals.get(column, (0, 0))
        for before, _, after in (text.lstrip("-").partition(".") for text in texts if text):
            whole, scale = max(whole, len(before)), max(scale, len(after))
        self.decimals[column] = whole, scale
        return pa.array(texts, pa.string())


def _plain(value: Any) -> Any:
    """A whole NUMERIC may be a 20-digit id, which a float would round."""
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return None if value is _INFINITE else value


def _allow_infinite_dates(connection: Any) -> None:
    from psycopg.types import datetime as loaders

    class Lenient(loaders.Loader):
        def load(self, data: Any) -> Any:
            is_infinite = data in (b"infinity", b"-infinity")
            return _INFINITE if is_infinite else super().load(data)  # type: ignore[safe-super]

    for name in ("Date", "Timestamp", "Timestamptz"):
        lenient = type(name, (Lenient, getattr(loaders, f"{name}Loader")), {})
        connection.adapters.register_loader(name.lower(), lenient)


def _find(connection: sa.Connection, source: Source) -> sa.TableClause:
    schema, _, name = (source.table or "").rpartition(".")
    inspector = sa.inspect(connection)
    if name and inspector.has_table(name, schema or None):
        return sa.table(sa.quoted_name(name, None), schema=schema or None)
    known = inspector.get_table_names(schema or None)
    problem = f"has no table {source.table!r}" if name else "needs a `table` or a `query`"
    raise InputError(f"The database {source.data} {problem}. {nearest(name, known)}")
