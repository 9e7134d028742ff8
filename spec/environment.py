"""The process that we run in: what the libraries read on import, and how they load."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from .errors import InputError

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


def set_defaults(settings: dict[str, str]) -> None:
    for name, value in settings.items():
        os.environ.setdefault(name, value)


@contextmanager
def exported(settings: dict[str, str]) -> Iterator[None]:
    """For the processes that are started within the block."""
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)


def refuse_windows() -> None:
    """Servers and cancels rest on POSIX process groups and signals."""
    if sys.platform == "win32":
        raise InputError("Stratafit does not run on Windows. Use WSL 2, or its Docker image.")


def switch_off_telemetry() -> None:
    set_defaults(_NO_TELEMETRY)


def name_a_home_folder() -> None:
    """A user id without a passwd entry may have none, and our libraries ask for it on import."""
    try:
        Path.home()
    except RuntimeError:
        os.environ["HOME"] = "/"  # as Docker does


def environment_without(prefix: str, kept: tuple[str, ...] = ()) -> dict[str, str]:
    """For a program that must work on the home, whatever the user has set up for its library."""
    return _NO_TELEMETRY | {
        name: value
        for name, value in os.environ.items()
        if name.startswith(kept) or not name.upper().lstrip("_").startswith(prefix)
    }


def cores() -> int:
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(own, _machine()[0])


def machine_memory() -> int:
    """In bytes."""
    return _machine()[1]


@cache
def _machine() -> tuple[int, int]:
    """Its cores and its memory by DuckDB's defaults, which heed a container's limits."""
    import duckdb

    memory = "parse_formatted_bytes(current_setting('memory_limit')) / 0.8"  # it takes 80%
    with duckdb.connect() as db:
        return db.sql(f"select current_setting('threads'), ({memory})::bigint").fetchall()[0]


@contextmanager
def without_collecting() -> Iterator[None]:
    """Imports make millions of objects and no garbage; searching them for some costs seconds."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
