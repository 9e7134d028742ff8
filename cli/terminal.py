"""Results on standard output; progress and failures on standard error."""

import errno
import json
import logging
import shutil
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ..spec.errors import StratafitError, UnavailableError

if TYPE_CHECKING:
    from pydantic import BaseModel

    from ..spec.table import Alert

Result = TypeVar("Result", bound="BaseModel")

_FULL_DISK = ("No space left on device", "database or disk is full", "File too large")
_UNUSABLE_PATH = (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EEXIST)


class Share(float):
    """A table shows it as a percentage, with its sign."""


def show_progress() -> None:
    started = time.monotonic()

    def show(record: logging.LogRecord) -> bool:
        say(f"{time.monotonic() - started:5.1f}s  {record.getMessage()}", "dim", stderr=True)
        return True

    log = logging.getLogger("stratafit")
    log.setLevel(logging.INFO)
    log.addHandler(logging.NullHandler())
    # A filter, because Prefect replaces the logger's handlers when it is imported.
    log.addFilter(show)


def emit(result: Result, as_json: bool, summary: Callable[[Result], None]) -> None:
    if as_json:
        print(result.model_dump_json())
    else:
        summary(result)


def say(text: str = "", style: str = "", stderr: bool = False) -> None:
    """Users' text is printed as text: no markup, and no control characters."""
    from rich.console import Console
    from rich.text import Text

    Console(stderr=stderr, soft_wrap=True).print(Text(_printable(text), style))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    drawn, rows = Table(box=SIMPLE_HEAD, show_edge=False), list(rows)
    for index, name in enumerate(header):
        numeric = any(isinstance(row[index], int | float) for row in rows)
        drawn.add_column(
            Text(_printable(name)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in rows:
        drawn.add_row(*(Text(_printable(figure(cell))) for cell in row))
    Console(width=shutil.get_terminal_size(fallback=(140, 24)).columns).print(drawn)


def show_alerts(alerts: Sequence["Alert"]) -> None:
    say("\nAlerts" if alerts else "\nNo alerts", "bold")
    for alert in alerts:
        say(f"- {alert.kind}: {alert.message}")


def figure(value: Any) -> str:
    if isinstance(value, Share):
        return f"{value:+z,.1%}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def failure(error: Exception, as_json: bool) -> int:
    """Reports the error, and gives the exit status."""
    if any(sign in str(error) for sign in _FULL_DISK):
        error = UnavailableError(
            "The disk is full. The champion is untouched; `stratafit prune` frees space."
        )
    elif isinstance(error, OSError) and error.errno in _UNUSABLE_PATH:
        error = UnavailableError(f"Cannot use {error.filename}: {error.strerror}.")
    status = error.exit_code if isinstance(error, StratafitError) else 1
    if status == 1:
        traceback.print_exception(error)
        say(
            "This is a bug in Stratafit. Please report it with the lines above.", "red", stderr=True
        )
    else:
        say(f"Error: {error}", "red", stderr=True)
    if as_json:
        print(json.dumps({"error": str(error), "exit_code": status}))
    return status


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)
