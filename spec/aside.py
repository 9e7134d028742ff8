"""A second process for the libraries that take seconds to import and then do little.

Imports hold Python's lock, so only another process can load them while this one loads the rest.
"""

import atexit
import importlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from .environment import without_collecting

Result = TypeVar("Result")

_helper: ContextVar[ProcessPoolExecutor | None] = ContextVar("helper", default=None)


def aside(function: Callable[..., Result], *arguments: Any) -> Result:
    """Calls `function` in the second process if there is one, else here."""
    helper = _helper.get()
    return helper.submit(function, *arguments).result() if helper else function(*arguments)


@contextmanager
def second_process(libraries: Sequence[str]) -> Iterator[None]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent) as helper:
        helper.submit(load, libraries)
        token = _helper.set(helper)
        try:
            yield
        finally:
            _helper.reset(token)


def load(libraries: Sequence[str]) -> None:
    with without_collecting():
        for library in libraries:
            importlib.import_module(library)


def _end_with_parent() -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(0)

    atexit.register(os._exit, 0)  # it has nothing to save, and unloading takes time
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    threading.Thread(target=watch, daemon=True).start()
