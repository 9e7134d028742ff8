"""The way to MLflow: the embedded store in the home, or the server that the environment names."""

import logging
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..spec.environment import set_defaults
from ..spec.errors import InputError, UnavailableError
from ..spec.home import Home, replacing
from .relocation import ROOTS, roots_of
from .schema import create_store, upgrade_store

if TYPE_CHECKING:
    from mlflow import MlflowClient

_LEAST_FREE_BYTES = 200_000
_DEFAULTS = {
    # MLflow's own take four minutes to give up on a server, or as long as a proxy asks.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_RESPECT_RETRY_AFTER_HEADER": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # it may hold a password
}


def registry_uri(home: Home) -> str:
    """Where the versions and aliases are: with the runs, unless the user names another place."""
    uri = os.environ.get("MLFLOW_REGISTRY_URI") or home.tracking_uri
    is_ours = Path(uri.removeprefix("sqlite:///")).resolve() == home.mlflow_db
    return home.embedded_uri if is_ours else uri


def has_own_registry(home: Home) -> bool:
    return home.is_embedded and registry_uri(home) == home.embedded_uri


def place(uri: str) -> str:
    """For messages and files: without a user, a password or options."""
    return re.sub("//.*@", "//", uri).partition("?")[0]


def tracking_client(home: Home) -> "MlflowClient":
    set_defaults(_DEFAULTS)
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
    return mlflow.MlflowClient(registry_uri=registry_uri(home))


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
    with home.lock("mlflow"):
        store, roots = home.own(home.mlflow_db.name), home.own(ROOTS)
        if str(home.root) not in roots_of(home.root):
            with replacing(roots) as draft:
                draft.write_text("\n".join([*roots_of(home.root), str(home.root)]), "utf-8")
        if store.exists():
            upgrade_store(home)
        else:
            create_store(store)


def is_missing(error: Exception) -> bool:
    return getattr(error, "error_code", None) == "RESOURCE_DOES_NOT_EXIST"


@contextmanager
def reaching(home: Home) -> Iterator[None]:
    """Turns a server that does not answer into one clear line, without its address's password."""
    from mlflow.exceptions import MlflowException
    from requests import RequestException
    from sqlalchemy.exc import DBAPIError

    try:
        yield
    except (MlflowException, RequestException, DBAPIError, sqlite3.Error) as error:
        if home.is_embedded and "disk I/O error" in str(error):
            raise _no_room(home) from None
        if has_own_registry(home):
            raise
        uris = {home.tracking_uri, registry_uri(home)}
        server = " or ".join(sorted(map(place, uris - {home.embedded_uri} or uris)))
        status = _http_status(error)
        if status in (401, 403):
            raise InputError(f"The MLflow server at {server} refuses our credentials.") from None
        if status in (408, 429) or status >= 500:
            raise UnavailableError(f"The MLflow server at {server} does not answer.") from None
        raise


def _http_status(error: Exception) -> int:
    """503 where no answer came, and 0 for an error that is not the server's."""
    from mlflow.exceptions import MlflowException, RestException
    from requests import HTTPError
    from sqlalchemy.exc import OperationalError

    if isinstance(error, HTTPError) and error.response is not None:
        return error.response.status_code
    if isinstance(error.__context__ or error, OSError) or isinstance(error, OperationalError):
        return 503
    # An answer that is not JSON, such as a proxy's, and a failed download have no class.
    is_answer = isinstance(error, RestException) or re.search("API request|downloading", str(error))
    return error.get_http_status_code() if is_answer and isinstance(error, MlflowException) else 0
