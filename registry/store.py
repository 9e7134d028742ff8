"""The way to MLflow: the embedded store in the home, or the server that the environment names."""

import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from ..spec.environment import set_defaults
from ..spec.errors import InputError, UnavailableError
from ..spec.home import Home, replacing
from .relocation import ROOTS, roots_of

if TYPE_CHECKING:
    from mlflow import MlflowClient

_LEAST_FREE_BYTES = 200_000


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
        _prepare_store(home)
    # Parts of MLflow read the global address, whatever client they were called through.
    is_set = "MLFLOW_TRACKING_URI" in os.environ
    mlflow.set_tracking_uri(home.tracking_uri)
    if not is_set:  # MLflow exports it, and any other home would take it for a user's server
        os.environ.pop("MLFLOW_TRACKING_URI", None)
    return mlflow.MlflowClient(registry_uri=home.embedded_uri if home.is_embedded else None)


def _require_room(home: Home) -> None:
    """Without it, MLflow tries for minutes to open its store."""
    if shutil.disk_usage(home.folder()).free < _LEAST_FREE_BYTES:
        raise _no_room(home)


def _no_room(home: Home) -> UnavailableError:
    return UnavailableError(
        f"The disk of {home.root} is full or failing. The champion still scores; "
        "`stratafit prune` frees space."
    )


def _prepare_store(home: Home) -> None:
    from mlflow import MlflowClient

    with home.lock("mlflow"):
        store, roots = home.own(home.mlflow_db.name), home.own(ROOTS)
        if str(home.root) not in roots_of(home.root):
            with replacing(roots) as draft:
                draft.write_text("\n".join([*roots_of(home.root), str(home.root)]), "utf-8")
        if store.exists():
            return
        with replacing(store) as draft:  # so that a kill never leaves half a schema
            MlflowClient(f"sqlite:///{draft}").search_experiments()
            with closing(sqlite3.connect(draft)) as db:
                db.execute("pragma journal_mode = wal")  # scoring reads while a retrain writes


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
