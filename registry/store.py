"""The way to MLflow: the embedded store in the home, or the server that the environment names."""

import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..spec.environment import set_defaults
from ..spec.errors import InputError, UnavailableError
from ..spec.home import Home, replacing

if TYPE_CHECKING:
    from mlflow import MlflowClient

_LEAST_FREE_BYTES = 200_000
# MLflow stores absolute paths, in these columns.
_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def tracking_client(home: Home) -> "MlflowClient":
    # MLflow's default retries take four minutes to give up on a server that is away.
    set_defaults(
        {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1"}
    )
    set_defaults({"MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"})  # it may hold a password
    import mlflow

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    if home.is_embedded:
        _require_room(home)
        _create_store(home)
        follow_move(home)
    # Parts of MLflow read the global address, whatever client they were called through.
    is_set = "MLFLOW_TRACKING_URI" in os.environ
    mlflow.set_tracking_uri(home.tracking_uri)
    if not is_set:  # MLflow exports it, and any other home would take it for a user's server
        os.environ.pop("MLFLOW_TRACKING_URI", None)
    return mlflow.MlflowClient()


def _require_room(home: Home) -> None:
    """Without it, MLflow tries for minutes to open its store."""
    if shutil.disk_usage(home.folder()).free < _LEAST_FREE_BYTES:
        raise _no_room(home)


def _no_room(home: Home) -> UnavailableError:
    return UnavailableError(
        f"The disk of {home.root} is full or failing. The champion still scores; "
        "`stratafit prune` frees space."
    )


def _create_store(home: Home) -> None:
    """Built aside and moved in, so that a kill never leaves half a schema."""
    import sqlalchemy
    from mlflow.store.db.utils import _initialize_tables

    with home.lock("mlflow"):
        if home.mlflow_db.exists():
            return
        with replacing(home.mlflow_db) as draft:
            engine = sqlalchemy.create_engine(f"sqlite:///{draft}")
            sqlalchemy.event.listen(engine, "connect", _unsynced)
            _initialize_tables(engine)
            engine.dispose()
            with closing(sqlite3.connect(draft)) as db:
                db.execute("pragma journal_mode = wal")  # scoring reads while a retrain writes


def _unsynced(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("pragma synchronous = off")


def follow_move(home: Home) -> None:
    """After the home was moved or copied, points MLflow's stored paths at where it is now."""
    marker = home.root / "location"
    before = Path(marker.read_text("utf-8")) if marker.exists() else None
    if before == home.root or not home.mlflow_db.exists():
        return
    if before:
        old, new = (f"{(root / 'artifacts').as_uri()}/" for root in (before, home.root))
        with closing(sqlite3.connect(home.mlflow_db, timeout=30)) as db, db:
            for table, column in _PATH_COLUMNS:
                db.execute(f"update {table} set {column} = replace({column}, ?, ?)", (old, new))
    with replacing(marker) as file:
        file.write_text(str(home.root), "utf-8")


def is_missing(error: Exception) -> bool:
    return getattr(error, "error_code", None) == "RESOURCE_DOES_NOT_EXIST"


@contextmanager
def reaching(home: Home) -> Iterator[None]:
    """Turns a server that does not answer into one clear line, without its address's password."""
    import requests
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import DBAPIError

    try:
        yield
    except (MlflowException, requests.ConnectionError, DBAPIError, sqlite3.Error) as error:
        if home.is_embedded and "disk I/O error" in str(error):
            raise _no_room(home) from None
        place = home.tracking_uri.rpartition("@")[2]
        if getattr(error, "error_code", None) in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
            raise InputError(f"The MLflow server at {place} refuses our credentials.") from None
        if not isinstance(error.__context__ or error, OSError) or home.is_embedded:
            raise
        raise UnavailableError(f"The MLflow server at {place} does not answer.") from None
