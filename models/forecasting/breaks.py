"""Seasons that have changed at once, as when a shop begins to close on Sundays.

Arrays are folded: (cycles, phases, origins, series), the oldest cycle first.
"""

import numpy as np

from ..family import Floats
from ..rows import Indexes
from .panel import TINY

LEAST_CYCLES = 3  # on each side of a break: Christmas and New Year share a weekday
CLEAR_BREAK = 6  # times the scatter on its two sides
BY_CHANCE = 1e-4


def cycles_since_break(deviation: Floats, weight: Floats) -> Indexes:
    """For each phase. Without a break it is all of them."""
    total = len(deviation)
    counts, sums = weight.cumsum(axis=0), (weight * deviation).cumsum(axis=0)
    before, after = counts + TINY, counts[-1] - counts + TINY
    gaps = (sums[-1] - sums) / after - sums / before
    is_testable = np.minimum(before, after) > LEAST_CYCLES - 1
    explained = gaps**2 * before * after / (before + after) * is_testable
    last = explained.argmax(axis=0)[None]
    explained, gaps = (np.take_along_axis(one, last, 0)[0] for one in (explained, gaps))
    squares = (weight * deviation**2).sum(axis=0) - sums[-1] ** 2 / before[-1]
    scatter = (squares - explained) / np.maximum(counts[-1] - 2, 1)
    scatter = np.maximum(scatter, scatter.mean(axis=0)) + 1e-4
    is_break = (explained > 0) & (gaps**2 > CLEAR_BREAK**2 * scatter)
    return np.where(is_break, total - 1 - last[0], total)


def are_shut(is_zero: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """The phases whose newest cycles are all zero, more of them than the other phases allow."""
    zeros, known = is_zero.sum(axis=0), is_known.sum(axis=0)
    share = (zeros.sum(axis=0) - zeros + 1) / (known.sum(axis=0) - known + 1)
    runs = (is_zero & np.logical_and.accumulate((is_zero | ~is_known)[::-1])[::-1]).sum(axis=0)
    return (runs >= LEAST_CYCLES) & (share**runs < BY_CHANCE)
