"""Connecting to a SQL database by its URL. No message shows a credential."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from ...spec.addresses import secrets_in
from ...spec.errors import InputError, UnavailableError
from .locations import expand

_CONNECT_SECONDS = 10
# What to install, where that is not the name of the missing module or dialect.
_PACKAGES = {
    "psycopg": '"stratafit[postgres]"',
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
    "bigquery": "sqlalchemy-bigquery",
    "clickhouse": "clickhouse-sqlalchemy",
    "databricks": "databricks-sqlalchemy",
    "redshift": "sqlalchemy-redshift",
    "snowflake": "snowflake-sqlalchemy",
    "trino": "trino",
}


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
        for secret in filter(None, [url.password, *secrets_in(expand(location))]):
            cause = cause.replace(secret, "***")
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
    except ModuleNotFoundError as error:
        package = _PACKAGES.get(str(error.name), error.name)
        problem = f"The database {location} needs a driver: pip install {package}"
    except ImportError as error:
        problem = f"The driver for the database {location} does not load: {error}"
    except sa.exc.NoSuchModuleError:
        problem = f"{location} needs a SQLAlchemy driver for {url.drivername!r}"
        known = _PACKAGES.get(url.get_backend_name())
        problem += f": pip install {known}" if known else ", and none is installed."
    except (sa.exc.ArgumentError, ValueError):
        example = "postgresql://user:${PASSWORD}@host/name"
        problem = f"{location} is not a database URL such as {example}."
    raise InputError(problem)
