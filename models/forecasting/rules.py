"""Rules of thumb: what a person would forecast without a model."""

import numpy as np

from ..family import Floats
from .panel import Cells, Panel
from .state import look_back, span_of

LAST_VALUE, RECENT_MEAN, SAME_SEASON, LONG_SEASON = RULES = (
    "last_value",
    "recent_mean",
    "same_season",
    "long_season",
)
CYCLES_BACK = 3  # that a gap is filled from


def rules_of(panel: Panel) -> list[str]:
    return [LAST_VALUE, RECENT_MEAN, *_lags(panel)]


def by_rule(rule: str, panel: Panel, cells: Cells, ahead: int, fills: bool = True) -> Floats:
    """With `fills`, the recent mean stands in for a season that a series has not had."""
    forecast = np.full(len(cells), np.nan)
    if lag := _lags(panel).get(rule):
        for back in reversed(range(CYCLES_BACK)):
            period = cells.period - lag * (-(-cells.distance // lag) + back)
            found = np.where(period >= 0, panel.y[period.clip(0), cells.series], np.nan)
            forecast = np.where(np.isnan(found), forecast, found)
    count = 1 if rule == LAST_VALUE else round(span_of(panel, ahead))
    for origin in np.unique(cells.origin[np.isnan(forecast) & fills]):
        places = np.flatnonzero(np.isnan(forecast) & (cells.origin == origin))
        series, of_cell = np.unique(cells.series[places], return_inverse=True)
        past = panel.y[max(origin - look_back(panel), 0) : origin, series]
        forecast[places] = recent_mean(past, count)[of_cell]
    return forecast


def recent_mean(y: Floats, count: int) -> Floats:
    """Of each series' last `count` known periods."""
    known = ~np.isnan(y[::-1])
    known &= known.cumsum(axis=0, dtype=np.int32) <= count
    with np.errstate(invalid="ignore"):
        return np.where(known, y[::-1], 0).sum(axis=0) / known.sum(axis=0)


def _lags(panel: Panel) -> dict[str, int]:
    """A long season is a whole number of short ones: a year of days is 52 weeks."""
    lengths = [cycle.length for cycle in panel.cycles[:2] if cycle.length <= panel.periods]
    lags = [length // lengths[0] * lengths[0] for length in lengths]
    return dict(zip((SAME_SEASON, LONG_SEASON), lags, strict=False))
