"""Appending scores to a table of a SQL database, which outlives the versions that fill it."""

import hashlib
import itertools
import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from ...spec.errors import InputError
from ..sheets.layout import distinct_names
from .database import BATCH_CELLS, DECIMAL_DIGITS
from .engines import transaction

_MARKS = {"model_version", "scored_at"}  # only a table of scores has them


def append_rows(batches: pa.RecordBatchReader, url: str, name: str) -> None:
    """Adds all the rows to the table, which is made if need be, or none of them."""
    names = distinct_names(batches.schema.names)
    schema, _, bare = name.rpartition(".")
    table = sa.Table(bare, sa.MetaData(), schema=schema or None)
    with transaction(url) as connection:
        tables = (pa.table(batch.columns, names=names) for batch in batches)
        first = next(tables, batches.schema.empty_table().rename_columns(names))
        places = _prepared(connection, table, first)
        for rows in itertools.chain([first], tables):
            cells = _with_terms(rows).select(list(places)).rename_columns(list(places.values()))
            for piece in cells.to_batches(BATCH_CELLS // len(places)):
                values = zip(*(_values(array, connection) for array in piece.columns), strict=True)
                if records := [dict(zip(places.values(), row, strict=True)) for row in values]:
                    connection.execute(table.insert(), records)
        connection.commit()


def _prepared(connection: sa.Connection, table: sa.Table, rows: pa.Table) -> dict[str, str]:
    """Makes or widens the table for such rows. Gives its column for each one to write."""
    inspector, wide = sa.inspect(connection), _with_terms(rows)
    exists = inspector.has_table(table.name, table.schema)
    present = [c["name"] for c in inspector.get_columns(table.name, table.schema)] if exists else []
    spellings = {name.casefold(): name for name in present} | {name: name for name in present}
    places = {
        name: spellings.get(short) or spellings.get(short.casefold(), short)
        for name, short in _fitted(wide.column_names, connection.dialect).items()
    }
    lacking = [name for name in places if places[name] not in present]
    # A table that has a column for a term gets it filled, but no table is given one.
    terms = set(wide.column_names) - set(rows.column_names)
    needless = terms.intersection(lacking)
    if exists and terms and not needless:
        needless.add("contributions")
    if exists and "prediction_spread" in lacking and rows["prediction_spread"].null_count:
        needless.add("prediction_spread")
    places = {name: place for name, place in places.items() if name not in needless & {*lacking}}
    for name, place in places.items():
        table.append_column(sa.Column(place, _sql_type(wide[name].type)))
    if not exists:
        table.create(connection)
    elif added := [column for column in table.columns if column.name not in present]:
        _widen(connection, table, added, is_ours=spellings.keys() >= _MARKS)
    return places


def _widen(connection: sa.Connection, table: sa.Table, new: list[sa.Column], is_ours: bool) -> None:
    names = ", ".join(repr(column.name) for column in new[:10])
    problem = f"The table {table.fullname!r} lacks {names}"
    if not is_ours:
        raise InputError(f"{problem}, and is no table of scores. Write to another table.")
    quoted = connection.dialect.identifier_preparer.format_table(table)
    for column in new:
        definition = sa.schema.CreateColumn(column).compile(connection)
        try:
            connection.exec_driver_sql(f"alter table {quoted} add {definition}")
        except sa.exc.ProgrammingError:
            raise InputError(f"{problem}, and may not be altered. Have its owner do so.") from None


def _with_terms(rows: pa.Table) -> pa.Table:
    """With a column for each term of `contributions`, as a file has."""
    if "contributions" in rows.column_names and pa.types.is_struct(rows["contributions"].type):
        taken, parts = set(map(str.casefold, rows.column_names)), rows["contributions"]
        for term, values in zip(parts.type, parts.flatten(), strict=True):
            if (name := f"contribution_{term.name}").casefold() not in taken:
                rows = rows.append_column(name, values)
    return rows


def _fitted(names: Iterable[str], dialect: sa.Dialect) -> dict[str, str]:
    """Cut as PostgreSQL cuts them, at a count of bytes. Those that then clash end in a digest."""

    def cut(name: str, room: int = 0) -> str:
        return name.encode()[: dialect.max_identifier_length - room].decode(errors="ignore")

    short = {name: cut(name) for name in names}
    uses = Counter(map(str.casefold, short.values()))
    for name, cut_name in short.items():
        if cut_name != name and uses[cut_name.casefold()] > 1:
            short[name] = f"{cut(name, 9)}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return short


def _values(array: pa.Array, connection: sa.Connection) -> list[Any]:
    values = array.to_pylist()
    if pa.types.is_nested(array.type):
        dump = json.JSONEncoder(ensure_ascii=False, default=str).encode
        return [None if value is None else dump(value) for value in values]
    if pa.types.is_decimal(array.type) and connection.dialect.name == "sqlite":
        return [None if value is None else f"{value:f}" for value in values]
    return values


def _sql_type(arrow: pa.DataType) -> Any:
    if pa.types.is_timestamp(arrow):
        return sa.DateTime(timezone=arrow.tz is not None)
    if pa.types.is_decimal(arrow):
        # PostgreSQL's bare NUMERIC keeps the scale of each value, and SQLite's is a float.
        decimal = sa.Numeric(DECIMAL_DIGITS, arrow.scale).with_variant(sa.Numeric(), "postgresql")
        return decimal.with_variant(sa.Text(), "sqlite")
    kinds = [
        (pa.types.is_boolean, sa.Boolean),
        (pa.types.is_integer, sa.BigInteger),
        (pa.types.is_floating, sa.Double),
        (pa.types.is_date, sa.Date),
        (pa.types.is_time, sa.Time),
    ]
    return next((sql_type for fits, sql_type in kinds if fits(arrow)), sa.Text)
