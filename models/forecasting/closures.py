"""Spells of zeros that say nothing of a series: the time before its launch, or one closure.

Windows are (periods, ...), the newest last.
"""

import numpy as np

from ..family import Floats
from .breaks import BY_CHANCE
from .panel import Panel

LEAST_DAYS = 14  # a shorter spell may be a holiday that moves


def closed_cells(panel: Panel, y: Floats) -> np.ndarray:
    """Of each spell that has ended, is too long for chance, and does not come every year."""
    found, calendar = np.zeros(y.shape, bool), panel.calendar
    if (has_zeros := (y == 0).any(axis=0)).any():
        year = max((cycle.length for cycle in panel.cycles), default=0)
        least = LEAST_DAYS / calendar.days if calendar.is_dated else 1
        found[:, has_zeros] = _closed(y[:, has_zeros], year, least)
    return found


def _closed(y: Floats, year: int, least: float) -> np.ndarray:
    is_zero, is_sale = y == 0, np.abs(y) > 0
    periods = np.arange(len(y), dtype=np.int32)[:, None]
    start = np.maximum.accumulate(np.where(is_sale, periods + 1, 0))
    end = np.minimum.accumulate(np.where(is_sale, periods, len(y))[::-1])[::-1]
    period, series = np.nonzero(is_zero & (end < len(y)) & (end - start >= least))
    start, end = start[period, series], end[period, series]
    spell = np.unique(series * len(y) + start, return_inverse=True)[1]
    zeros, sales = np.bincount(spell)[spell], is_sale.sum(axis=0)[series]
    known = sales + is_zero.sum(axis=0)[series]
    # The chance that all of the series' sales would miss the spell, from logs of factorials.
    logs = np.r_[0, np.log(periods[:, 0] + 1.0).cumsum()]
    chance = logs[known - zeros] - logs[known - zeros - sales] - logs[known] + logs[known - sales]
    votes = np.zeros(len(period))  # of the same periods in the years beside it
    for other in (period - year, period + year):
        counts = (other >= 0) & (other < len(y)) & ((other < start) | (other >= end))
        at = other.clip(0, len(y) - 1), series
        votes += counts * (1.0 * is_sale[at] - is_zero[at])
    against = np.bincount(spell, votes)[spell]
    is_once = (against > 0) | ((against == 0) & ((start == 0) | (year == 0)))
    closed = np.zeros(y.shape, bool)
    closed[period, series] = is_once & (chance < np.log(BY_CHANCE))
    return closed
