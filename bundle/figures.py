"""Cells and rounded numbers, as reasons, advice and reports write them."""

from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..models.rows import Floats
from ..spec.features import BLANK

_POWERS = 10.0 ** np.arange(23)  # those that a float holds exactly


def cell_text(value: Any, blank: str = BLANK, digits: int = 15) -> str:
    """A cell of the user's table, in full."""
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return blank if value is None else str(value)


def significant(values: ArrayLike, digits: int = 6) -> Floats:
    """Rounded to so many digits, but never into the whole part."""
    numbers = np.asarray(values, float)
    with np.errstate(divide="ignore"):
        places = np.fmin(digits - 1 - np.floor(np.log10(np.abs(numbers))), len(_POWERS) - 1)
    scale = _POWERS[places.clip(0).astype(np.intp)]
    return np.round(numbers * scale) / scale
