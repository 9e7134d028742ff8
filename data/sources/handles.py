"""A DataFrame as `data`. A configuration is logged and stored, so it holds only a name for it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from ...spec.addresses import FRAME
from ...spec.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_frame: ContextVar[Any] = ContextVar("frame", default=None)


@contextmanager
def holding(data: Any) -> Iterator[Any]:
    """What stands for `data` within the block: `FRAME` for a DataFrame, and else itself."""
    if "pandas" not in sys.modules or not isinstance(data, sys.modules["pandas"].DataFrame):
        yield data
        return
    token = _frame.set(data)
    try:
        yield FRAME
    finally:
        _frame.reset(token)


def held_frame() -> "pd.DataFrame":
    if (frame := _frame.get()) is None:
        raise InputError("The data was a DataFrame. Pass one as `data`, or name a file.")
    return frame
