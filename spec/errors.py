"""The failures that users can act on. Anything else that escapes is our bug (exit 1)."""

import difflib
from collections.abc import Iterable

from .spelling import matching_column


class StratafitError(Exception):
    exit_code = 1


class InputError(StratafitError):
    """The call, the configuration or the file is wrong. Never retried."""

    exit_code = 2


class ValidationError(StratafitError):
    """The data was read, but is not fit to train on or to score. Never retried."""

    exit_code = 3


class UnavailableError(StratafitError):
    """A server or database did not answer, or the disk is full. Worth retrying."""

    exit_code = 2


class CancelledError(StratafitError):
    exit_code = 130  # as after Ctrl-C


def safe_message(error: BaseException) -> str:
    """For logs and events. Only our own messages are known to be free of credentials."""
    return str(error) if isinstance(error, StratafitError) else type(error).__name__


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known name, or lists the first few."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if close := difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.6):
        return f"Did you mean {by_folded[close[0]]!r}?"
    listed = ", ".join(map(repr, list(by_folded.values())[:12]))
    return f"There are: {listed}{', ...' * (len(by_folded) > 12)}." if listed else "There are none."


def tidy_name(written: str) -> str:
    """A column's name without padding or line breaks."""
    return " ".join(line.strip() for line in written.strip().splitlines())


def find_column(name: str, columns: Iterable[str], role: str = "column") -> str:
    """The column that the user means: the exact name, else its only match in another case."""
    columns, wanted = list(columns), tidy_name(name)
    if found := matching_column(wanted, columns):
        return found
    hints = nearest(wanted, columns) + if_garbled(columns)
    raise InputError(f"The {role} {name!r} is not in the data. {hints}")


def if_garbled(columns: Iterable[str]) -> str:
    advice = " If a text file's names look garbled, set `encoding` (--encoding)."
    return "" if "".join(columns).isascii() else advice
