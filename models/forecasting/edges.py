"""What is odd in a panel: an unfinished period, series that have ended or leapt, stray outcomes."""

from dataclasses import replace

import numpy as np

from ..family import Floats
from ..rows import Indexes
from .panel import Cells, Panel
from .slopes import planned_slopes
from .state import state_at
from .terms import terms_of

COMPARED = 24  # earlier periods
LEAST_SHORTFALL = 0.1
SURE = 4  # standard deviations
STRAY_ROWS = 3
SETTLED = 12  # outcomes other than zero, after which a series has shown its range
LEAP, STRAY = 7, 20  # times that range


def unfinished_share(panel: Panel) -> float | None:
    """The last period's total as a share of what was to be expected, if it is far lower than any
    before it has been."""
    known, panel = ~np.isnan(panel.y), replace(panel, y=np.abs(panel.y), multiplies=True)
    if not known[-1].any():
        return None
    # Of the series that are in the last period; one that is absent earlier counts as its mean.
    y, known = panel.y[:, known[-1]], known[:, known[-1]]
    recent = slice(-COMPARED - 1, -1)
    sizes = np.nansum(y[recent], axis=0) / known[recent].sum(axis=0).clip(1)
    present = known @ sizes
    total = np.nansum(y * (sizes > 0), axis=1) / np.where(present > 0, present, np.nan)
    inputs = np.nan_to_num(panel.planned[:, ~np.isnan(panel.y[-1])]).transpose(0, 2, 1) @ sizes
    inputs = (inputs / np.where(present > 0, present, 1)[:, None]).astype(np.float32)
    whole = replace(panel, y=total[:, None], planned=inputs[:, None], likes=np.zeros((1, 0), int))
    periods = np.flatnonzero(~np.isnan(total))[2:][-COMPARED - 1 :]
    if len(periods) < 6 or periods[-1] < panel.periods - 1:
        return None
    slopes = planned_slopes(whole.until(panel.periods - 1))
    cells = Cells(np.zeros_like(periods), periods, periods, whole.planned[periods, 0])
    state = state_at(whole, slopes, periods, 1)
    terms = terms_of(whole, slopes, state, np.arange(len(periods)), cells, 1)
    expected = terms.first * terms.size
    *before, last = np.log((total[periods] + 0.01) / (expected + 0.01))
    middle = np.median(before)
    noise = 1.5 * np.median(np.abs(before - middle))
    limit = min(np.log(1 - LEAST_SHORTFALL), middle - SURE * noise, 1.2 * min(before))
    is_short = last < limit and not _fell_a_year_ago(panel, total)
    return float(total[-1] / expected[-1]) if is_short else None


def _fell_a_year_ago(panel: Panel, total: Floats) -> bool:
    """About as far. A holiday may come a week earlier or later than it did then."""
    year = max((cycle.length for cycle in panel.cycles), default=0)
    steps = np.diff(np.log(total + 0.01))
    return year > COMPARED and bool((1.2 * steps[-year - 2 : -year + 1] < steps[-1]).any())


def reached_periods(rows: Indexes) -> int:
    """From the rows in each period: without a tail that only strays or a few series have."""
    usual = np.median(rows[rows > 0][-2 * STRAY_ROWS - 1 :])
    tail = rows[::-1].cumsum()
    is_stray = (tail <= STRAY_ROWS) & (tail < usual / 4 * np.arange(1, len(rows) + 1))
    return len(rows) - 1 - np.flatnonzero(is_stray | (tail < usual / 2)).max(initial=-1)


def ended_series(panel: Panel, ahead: int) -> np.ndarray:
    """Those that have been silent for longer than ever before, and than half of `ahead`."""
    known = ~np.isnan(panel.y[panel.calendar.is_open(np.arange(panel.periods))])
    periods = np.arange(len(known), dtype=np.int32)[:, None]
    last = np.maximum.accumulate(np.where(known, periods, -1))
    silence = np.where(last >= 0, periods - last, 0)
    longest = (silence[:-1] * known[1:]).max(axis=0)
    return silence[-1] > np.maximum(2 * longest, max(ahead // 2, 2))


def stray_cells(y: Floats) -> np.ndarray:
    """An outcome that dwarfs all others of its series. One that comes twice may be a season."""
    sizes = np.abs(np.nan_to_num(y))
    second = np.partition(sizes, -2, axis=0)[-2]
    return (sizes > STRAY * second) & ((sizes > 0).sum(axis=0) > SETTLED)


def leaps(y: Floats, origin: int) -> np.ndarray:
    """Of the cells from `origin` on: far above the earlier highest, or far below the lowest."""
    before, after = np.abs(y[:origin]), np.abs(y[origin:])
    lowest, highest = np.fmin.reduce(y[:origin]), np.fmax.reduce(before)
    has_leapt = (after > LEAP * highest) | (after < lowest / LEAP)
    return has_leapt & ((before > 0).sum(axis=0) >= SETTLED)
