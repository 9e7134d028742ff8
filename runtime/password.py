"""The password of the home's Prefect server, and the addresses to which it may be sent."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from ..spec.home import Home, replacing

SERVER_VARIABLE = "PREFECT_SERVER_API_AUTH_STRING"
LOCAL_NAMES = ("127.0.0.1", "localhost")
_ANSWERING = "prefect-answering"  # the lock


def password_file(home: Home) -> Path:
    return home.own("prefect", "password")


def password_of(home: Home) -> str:
    """The user's own, or else one that is made once and kept."""
    if chosen := os.environ.get(SERVER_VARIABLE):
        return chosen
    with home.lock("prefect-password"):
        if not (file := password_file(home)).exists():
            with replacing(file) as draft:
                draft.touch(0o600)
                draft.write_text(f"stratafit:{secrets.token_urlsafe(24)}")
    return file.read_text().strip()


@contextmanager
def answering_at(home: Home, addresses: list[str]) -> Iterator[None]:
    with home.lock(_ANSWERING):
        home.own("prefect", "addresses").write_text("\n".join(addresses))
        yield


def is_of_home(home: Home, url: str) -> bool:
    """The file alone may be a copy's, or a killed server's."""
    file = home.root / "prefect" / "addresses"
    is_listed = file.exists() and urlsplit(url).netloc in file.read_text().split()
    return is_listed and home.is_held(_ANSWERING)
