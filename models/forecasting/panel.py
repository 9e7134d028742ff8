"""Many series on one calendar, and the cells of it that are to be forecast."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from ..family import Floats
from ..rows import Indexes
from .calendar import Calendar
from .cycles import Cycle, calendar_inputs, cycles_of

TINY = 1e-12
MOST_LIKES = 200  # groups of a column that trees tell apart


@dataclass(frozen=True)
class Panel:
    y: Floats  # (periods, series)
    planned: Floats  # (periods, series, inputs)
    likes: Indexes  # (series, columns): series with the same code in a column are alike
    calendar: Calendar
    multiplies: bool  # or else level, season and effects add

    @property
    def periods(self) -> int:
        return self.y.shape[0]

    @property
    def series(self) -> int:
        return self.y.shape[1]

    @property
    def inputs(self) -> int:
        return self.planned.shape[2]

    @property
    def cycles(self) -> list[Cycle]:
        return cycles_of(self.calendar)

    def with_calendar(self, planned: Floats, periods: Indexes) -> Floats:
        """The planned inputs of some periods, and then those that the calendar gives."""
        given = calendar_inputs(self.calendar, periods)
        given = np.broadcast_to(given, (*planned.shape[:-1], given.shape[-1]))
        return np.concatenate([planned, given], axis=-1)

    def with_inputs(self, kept: list[int]) -> Self:
        return replace(self, planned=self.planned[:, :, kept])

    @property
    def tree_likes(self) -> Indexes:
        return self.likes[:, self.likes.max(axis=0) < MOST_LIKES]

    def of_series(self, chosen: Indexes) -> Self:
        if len(chosen) == self.series:
            return self
        likes = np.empty((len(chosen), self.likes.shape[1]), np.intp)
        for column, codes in enumerate(self.likes[chosen].T):
            likes[:, column] = np.unique(codes, return_inverse=True)[1]
        return replace(self, y=self.y[:, chosen], planned=self.planned[:, chosen], likes=likes)

    def until(self, origin: int) -> Self:
        """What was known after `origin` periods."""
        return replace(self, y=self.y[:origin], planned=self.planned[:origin])

    def cells_after(self, origins: Indexes, ahead: int, end: int) -> "Cells":
        """Those with an outcome, up to `ahead` periods on and before `end`, of begun series."""
        first = np.where(np.isnan(self.y).all(axis=0), end, np.isnan(self.y).argmin(axis=0))
        periods = origins[:, None] + np.arange(ahead)
        known = ~np.isnan(self.y[periods.clip(max=end - 1)]) & (periods < end)[:, :, None]
        place, step, series = np.nonzero(known & (first < origins[:, None, None]))
        period = origins[place] + step
        return Cells(series, origins[place], period, self.planned[period, series])

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, y=self.y, planned=self.planned, likes=self.likes)

    @classmethod
    def load(cls, path: Path, calendar: Calendar, multiplies: bool) -> Self:
        with np.load(path) as stored:
            return cls(**stored, calendar=calendar, multiplies=multiplies)


@dataclass(frozen=True)
class Cells:
    """Each is one period of one series, forecast from the first `origin` periods."""

    series: Indexes
    origin: Indexes
    period: Indexes
    planned: Floats  # (cells, inputs)

    def __len__(self) -> int:
        return len(self.series)

    @property
    def distance(self) -> Indexes:
        """1 for the next period."""
        return self.period - self.origin + 1

    def take(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(*(values[chosen] for values in vars(self).values()))


def window_periods(origins: Indexes, length: int) -> Indexes:
    return origins + np.arange(-length, 0)[:, None]


def window(values: Floats, origins: Indexes, length: int) -> Floats:
    """(length, origins, ...): the periods before each origin, the newest last."""
    periods = window_periods(origins, length)
    found = values[periods.clip(0)]
    found[periods < 0] = np.nan
    return found


def fading(memory: float, length: int) -> Floats:
    """Weights for a window, which fall to a third over `memory` periods."""
    return np.exp(np.arange(1 - length, 1) / memory).astype(np.float32)


def weighted(weights: Floats, values: Floats) -> Floats:
    """Sums over a window's periods."""
    return np.tensordot(weights, values, 1)


def group_sums(values: Floats, codes: Indexes) -> Floats:
    """Over the last axis. Every code from 0 to the largest occurs."""
    order = np.argsort(codes, kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    return np.add.reduceat(values[..., order], starts, axis=-1)


def groupings(likes: Indexes) -> list[Indexes]:
    """All series as one group, and then each way to group them, from coarse to fine."""
    columns = sorted(likes.T, key=lambda codes: codes.max())
    finer = [codes for codes in columns if 0 < codes.max() < len(codes) - 1]
    return [np.zeros(len(likes), np.intp)] * (len(likes) > 1) + finer
