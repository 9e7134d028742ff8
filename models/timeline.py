"""Rows cut into windows of time, for looking back from each window as a retrain would."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .predictor import TIME
from .rows import Floats, Indexes, Problem, Rows

WINDOWS = 40
WINDOW_ROWS = 25


def clock_of(rows: Rows, problem: Problem) -> Floats | None:
    """The time, or else the date along which new rows arrive."""
    return rows.time if problem.arrival is None else rows.x[:, problem.arrival]


def clock_column(problem: Problem) -> int:
    """Where `with_context` has the clock."""
    return TIME if problem.arrival is None else problem.arrival


@dataclass(frozen=True)
class Timeline:
    """Windows of about equal rows. One more, the last, is the future."""

    starts: Floats  # of each window but the first
    # [later, earlier]: whether the earlier one's outcomes are in when the later one starts
    known: NDArray[np.bool_]

    @classmethod
    def of(cls, rows: Rows, problem: Problem, cut: float | None = None) -> Self | None:
        """None without a clock. A window starts at `cut`."""
        clock = clock_of(rows, problem)
        if clock is None or not len(dated := clock[~np.isnan(clock)]):
            return None
        count = int(np.clip(len(dated) // WINDOW_ROWS, 1, WINDOWS))
        starts = np.quantile(dated, np.arange(1, count) / count, method="higher")
        starts = np.union1d(starts, [np.nextafter(dated.max(), np.inf), cut or dated.min()])
        starts = starts[starts > dated.min()]
        delay = 0 if rows.known is None else np.nansum(rows.known - clock) / len(dated)
        return cls(starts, np.append(-np.inf, starts)[:, None] >= starts + max(delay, 0))

    @property
    def size(self) -> int:
        """Without the future."""
        return len(self.starts)

    def windows(self, rows: Rows, problem: Problem) -> Indexes:
        """-1 where the clock is blank."""
        clock = np.asarray(clock_of(rows, problem))
        return np.where(np.isnan(clock), -1, self.starts.searchsorted(clock, side="right"))

    @property
    def ages(self) -> Floats:
        """[later, earlier]: 0 for the newest window that is known, infinite for unknown ones."""
        newest = self.known.sum(axis=1, keepdims=True) - 1
        return np.where(self.known, newest - np.arange(self.size), np.inf)
