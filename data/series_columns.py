"""Which columns tell one series from another, judged on the rows of some periods."""

from functools import cache

import numpy as np
import pyarrow as pa

from ..models.rows import Indexes
from ..sql.table import Table
from .split import Labelled

SAMPLED_PERIODS, SAMPLED_ROWS = 30, 200_000
MOST_REPEATS = 0.01  # of the rows
CLEARLY_LONGER = 1.05  # a factor, between the series of two choices


def infer_series_columns(
    labelled: Labelled, rows: Table, periods: Indexes, sizes: Indexes
) -> list[str]:
    """`sizes` counts the rows at each of the `periods`."""
    config = labelled.config
    taken = {config.target, config.time, *config.ignore, *config.planned, *config.levers}
    names = [n for n, kind in labelled.kinds.items() if n not in taken and kind != "date"]
    names = list(dict.fromkeys([*config.segment_by, *names]))
    different = np.unique(periods)
    count = int(np.clip(SAMPLED_ROWS * len(different) / sizes.sum(), 6, SAMPLED_PERIODS))
    chosen = np.unique(different[np.linspace(0, len(different) - 1, count).astype(int)])
    sample = rows.arrow("series/sample", columns=names, periods=chosen.tolist())
    period, *hashes = (_codes(column.to_numpy()) for column in sample.columns)
    search = _Search(period, dict(zip(names, hashes, strict=True)), frozenset(config.segment_by))
    best = search.without(None)
    # A price can stand in for its product at first, so each choice is tried again without it.
    for name in sorted(best - search.given):
        other = search.without(name)
        if search.length(other) > CLEARLY_LONGER * search.length(best):
            best = other
    return [name for name in labelled.kinds if name in best]


class _Search:
    def __init__(self, period: Indexes, codes: dict[str, Indexes], given: frozenset[str]) -> None:
        self.period, self.codes, self.given = period, codes, given
        self.enough, self.most_series = (1 - MOST_REPEATS) * len(period), len(period) / 1.5
        self.counted = cache(self._counted)

    def length(self, columns: frozenset[str]) -> float:
        """The mean periods of a series, or 0 if the columns do not tell the rows apart."""
        series, cells = self.counted(columns)
        return cells / series * (cells >= self.enough)

    def without(self, barred: str | None) -> frozenset[str]:
        """From the given ones on, adds the column that best tells the rows of a period apart."""
        names = [n for n, codes in self.codes.items() if 0 < codes.max() < self.most_series]
        columns = self.given
        while (now := self.counted(columns))[1] < len(self.period):
            tried = {n: self.counted(columns | {n}) for n in names if n not in {*columns, barred}}
            # A column of the series makes as many more cells as series. A price makes more series.
            worth = {
                name: np.log(cells / now[1]) / np.log(series / now[0])
                for name, (series, cells) in tried.items()
                if cells > now[1] and series < self.most_series
            }
            least = 0.95 if now[1] >= self.enough else 0.85 * max(worth.values(), default=0)
            if not (good := [name for name in worth if worth[name] >= max(least, 0.3)]):
                break
            columns |= {max(good, key=lambda name: (tried[name][1], -tried[name][0]))}
        for name in reversed(names):
            if name not in self.given and self.counted(columns - {name})[1] == now[1]:
                columns -= {name}
        return columns

    def _counted(self, columns: frozenset[str]) -> tuple[int, int]:
        """The series, and their different periods."""
        series = np.zeros_like(self.period)
        for name in columns:
            series = _codes(series * (self.codes[name].max() + 1) + self.codes[name])
        return series.max() + 1, _codes(series * SAMPLED_PERIODS + self.period).max() + 1


def _codes(values: np.ndarray) -> Indexes:
    return pa.array(values).dictionary_encode().indices.to_numpy().astype(np.intp)
