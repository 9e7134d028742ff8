"""Reading from and writing to a SQL database by its URL. No message shows a credential."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from ...spec.config import Source
from ...spec.errors import InputError, UnavailableError, nearest
from ...sql.engine import Connection
from ...sql.table import Table
from ..sheets.layout import column_names, distinct_names
from .cells import Cells, places
from .frames import arrow_cells, to_array
from .locations import expand

_BATCH_CELLS = 500_000
_CONNECT_SECONDS = 10


def database_cells(db: Connection, table: str, source: Source) -> Cells:
    with transaction(source.data, must_exist=True) as connection:
        streaming = connection.execution_options(stream_results=True, no_parameters=True)
        if source.query:
            result = streaming.exec_driver_sql(source.query.strip().rstrip(";"))
        else:
            result = streaming.execute(
                sa.select(sa.text("*")).select_from(_find(streaming, source))
            )
        header = list(result.keys())
        columns = places(len(column_names(header)))
        db.execute(f"create or replace table {table} ({', '.join(f'{c} text' for c in columns)})")
        types: dict[str, str] = {}
        for rows in result.partitions(_BATCH_CELLS // len(header)):
            _append(db, table, rows, types)
        connection.rollback()
    return Cells(Table(db, table), columns, header)


def append_rows(batches: pa.RecordBatchReader, url: str, name: str) -> None:
    """Adds all the rows to the table, which is made if need be, or none of them."""
    names = distinct_names(batches.schema.names)
    schema, _, bare = name.rpartition(".")
    columns = [sa.Column(n, _sql_type(t)) for n, t in zip(names, batches.schema.types, strict=True)]
    table = sa.Table(bare, sa.MetaData(), *columns, schema=schema or None)
    with transaction(url) as connection:
        table.create(connection, checkfirst=True)
        for batch in batches:
            arrays = [
                pc.cast(array, pa.string()) if pa.types.is_dictionary(array.type) else array
                for array in batch.columns
            ]
            for piece in pa.table(arrays, names=names).to_batches(_BATCH_CELLS // len(names)):
                if piece.num_rows:
                    connection.execute(table.insert(), piece.to_pylist())
        connection.commit()


def _append(db: Connection, table: str, rows: Any, types: dict[str, str]) -> None:
    """Drivers give no portable types, so a column has the type of its values so far."""
    arrays = [to_array(list(map(_plain, values))) for values in zip(*rows, strict=True)]
    batch = arrow_cells(db, f"{table}_batch", arrays, places(len(arrays))).table
    for (column, found), array in zip(batch.types.items(), arrays, strict=True):
        known = types.get(column)
        if array.null_count < len(array) and found != known:
            mix = {found, known or found}
            wider = "DOUBLE" if mix == {"BIGINT", "DOUBLE"} else "VARCHAR"
            types[column] = wider if known else found
            if types[column] != known:
                db.execute(f"alter table {table} alter {column} type {types[column]}")
    db.execute(f"insert into {table} from {batch}; drop table {batch}")


def _plain(value: Any) -> Any:
    """A whole NUMERIC may be a 20-digit id, which a float would round."""
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value


def _find(connection: sa.Connection, source: Source) -> sa.TableClause:
    schema, _, name = (source.table or "").rpartition(".")
    inspector = sa.inspect(connection)
    if name and inspector.has_table(name, schema or None):
        return sa.table(sa.quoted_name(name, None), schema=schema or None)
    known = inspector.get_table_names(schema or None)
    problem = f"has no table {source.table!r}" if name else "needs a `table` or a `query`"
    raise InputError(f"The database {source.data} {problem}. {nearest(name, known)}")


def _sql_type(arrow: pa.DataType) -> Any:
    if pa.types.is_timestamp(arrow):
        return sa.DateTime(timezone=arrow.tz is not None)
    kinds = [
        (pa.types.is_boolean, sa.Boolean),
        (pa.types.is_integer, sa.BigInteger),
        (pa.types.is_floating, sa.Double),
        (pa.types.is_decimal, sa.Numeric),
        (pa.types.is_date, sa.Date),
        (pa.types.is_time, sa.Time),
    ]
    return next((sql_type for fits, sql_type in kinds if fits(arrow)), sa.Text)


@contextmanager
def transaction(location: str, must_exist: bool = False) -> Iterator[sa.Connection]:
    url, engine = _engine(location)
    if must_exist and url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise InputError(f"There is no database file at {location}.")
    connected = False
    try:
        with engine.connect() as connection:
            connected = True
            yield connection
    except sa.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", None) or error).strip().splitlines()[0]
        for secret in (url.password, url.query.get("password")):
            cause = cause.replace(str(secret), "***") if secret else cause
        if not connected or getattr(error, "connection_invalidated", False):
            raise UnavailableError(f"The database {location} does not answer: {cause}") from None
        raise InputError(f"The database {location} refused: {cause}") from None
    finally:
        engine.dispose()


def _engine(location: str) -> tuple[sa.URL, sa.Engine]:
    try:
        url = sa.make_url(expand(location))
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "postgresql" and "connect_timeout" not in url.query:
            url = url.update_query_dict({"connect_timeout": str(_CONNECT_SECONDS)})
        return url, sa.create_engine(url, hide_parameters=True)
    except ImportError as error:
        package = "stratafit[postgres]" if "psycopg" in str(error) else error.name
        raise InputError(f"The database {location} needs a driver: install {package}.") from None
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(
            f"{location} is not a database URL such as postgresql://user:${{PASSWORD}}@host/name."
        ) from None
