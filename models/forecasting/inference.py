"""Which regular calendar, if any, the times of a table keep."""

import re

import numpy as np

from ..family import Floats
from .calendar import LAST_DAY, MONTH, Calendar, days_of, months_of

REGULAR = 0.9  # the share of the times that must fit
NEAR = 0.3  # of a period: a week may end on a Thursday when its Friday is a holiday
LEAST_FILLED = 0.5  # of the periods between the first and the last
AHEAD = {"hour": 48, "day": 28, "week": 13, "month": 12, "quarter": 8, "year": 4}
_NAMES = {60: "minute", 3600: "hour", 86_400: "day", 604_800: "week", 1_209_600: "fortnight"}
_MONTHS = {1: "month", 3: "quarter", 12: "year"}
_SEASONS = {"hour": 24, "day": 7, "week": 52, "month": 12, "quarter": 4, "year": 0}
_YEAR_PARTS = {52: "week", 12: "month", 4: "quarter", 1: "year"}


def infer_calendar(times: Floats, is_dated: bool, column: str) -> Calendar | None:
    """`times` are different, and in order."""
    if len(times) < 3:
        return None
    gap = float(np.quantile(np.diff(times), 0.4, method="nearest"))
    tried = _dated(times, gap) if is_dated else _numbered(times, gap, column)
    for calendar in tried:
        periods = calendar.periods(times)
        is_near = np.abs(calendar.times(periods) - times) <= NEAR * calendar.days
        is_within = calendar.kind != "even" or (is_dated and calendar.step == 1)
        different = len(np.unique(periods))
        if different >= REGULAR * len(times) and (is_within or is_near.mean() >= REGULAR):
            calendar = _with_closed(calendar, periods)
            if different >= LEAST_FILLED * _open_periods(calendar, periods[-1] + 1):
                return calendar
    return None


def default_ahead(period: str, periods: int) -> int:
    return max(min(AHEAD.get(period, 12), periods // 4), 1)


def infer_season(periods: Floats, values: Floats) -> int:
    """The usual length at which the steps of `values` recur beyond chance, or 0."""
    steps = np.diff(np.interp(np.arange(periods[-1] + 1), periods, values))
    steps = steps - steps.mean()
    alike = {
        length: steps[length:] @ steps[:-length] / (steps @ steps + 1e-300) - length / 1000
        for length in (4, 7, 12, 13, 24, 52)
        if len(steps) > 1.5 * length
    }
    season = max(alike, key=alike.__getitem__)
    return season if alike[season] > 2 / np.sqrt(len(steps)) else 0


def _dated(times: Floats, gap: float) -> list[Calendar]:
    if gap < 0.9:
        seconds = max(round(gap * 1440), 1) * 60
        first = np.floor(np.round(times[0] * 86_400) / seconds) * seconds / 86_400
        offset = float(np.median(np.round((times - first) * 86_400) % seconds)) / 86_400
        return [_even(seconds, first + offset)] * (86_400 % seconds == 0)
    days = np.floor(times)
    if gap > 27 and np.mean(np.diff(days) == 28) < REGULAR:
        return _months(days, max(round(gap / MONTH), 1))
    step = round(gap)
    # The newest times say how periods are written now.
    usual = np.bincount((days[-25:] % step).astype(int)).argmax()
    even = _even(step * 86_400, usual + step * np.floor((days[0] - usual) / step + 0.5))
    years = months_of(days) // 12
    into_year = days - days_of(12 * years)
    if step != 7 or np.ptp(into_year % 7) or not np.ptp(days % 7) or into_year[0] % 7:
        return [even]
    weeks = 53 if into_year.max() >= 364 else 52
    first = years[0] * weeks + into_year[0] // 7
    return [Calendar(kind="year weeks", step=weeks, first=first, name="week")]


def _even(seconds: int, first: float) -> Calendar:
    unit = max(size for size in (60, 3600, 86_400, 604_800) if seconds % size == 0)
    name = _NAMES.get(seconds) or f"{seconds // unit} {_NAMES[unit]}s"
    return Calendar(kind="even", step=seconds / 86_400, first=first, name=name)


def _months(days: Floats, step: int) -> list[Calendar]:
    name = _MONTHS.get(step) or (f"{step} months" if step % 12 else f"{step // 12} years")
    months = months_of(days)
    day, left = days - days_of(months) + 1, days_of(months + 1) - days
    usual, fiscal = LAST_DAY if np.median(left) <= 3 else int(np.median(day)), np.zeros(0)
    if step <= 3 and len(days) >= 12 // step and not np.ptp(days % 7):  # always on one weekday
        turn = np.angle(np.exp(2j * np.pi * day / MONTH).mean()) / (2 * np.pi)
        usual = round(turn * MONTH - 1) % 30 + 1
        months, fiscal = months_of(days + 15 - usual), days[-(12 // step) :]
    # A year that is written by its last day runs up to that day, and not on from it.
    month = step - 1 if usual == LAST_DAY and not len(fiscal) else 0
    settings = {"step": step, "day": usual, "month": month, "fiscal": tuple(fiscal)}
    return [Calendar(kind="months", first=months[0] - month, name=name, **settings)]


def _numbered(times: Floats, gap: float, column: str) -> list[Calendar]:
    """Years and their fractions, or else a count whose unit the column's name may give."""
    name = next((unit for unit in _SEASONS if re.search(unit, column, re.IGNORECASE)), "period")
    season, parts = _SEASONS.get(name, 0) * (gap == 1), round(1 / gap) if gap < 1.5 else 0
    if times[0] >= 1000 and times[-1] <= 2300 and (name in ("period", "year") or gap < 1):
        name, season = _YEAR_PARTS.get(parts, "period"), parts
    # Weeks may be 52nds of a year, or else seven days of it.
    steps = [1 / parts, 7 / 365.25] if parts and abs(parts * gap - 1) < 0.05 else [gap]
    return [
        Calendar(kind="even", step=step, first=times[0], name=name, is_dated=False, season=season)
        for step in steps
    ]


def _with_closed(calendar: Calendar, periods: np.ndarray) -> Calendar:
    if not calendar.is_dated or calendar.days > 1 or periods[-1] * calendar.step < 21:
        return calendar
    week = round(7 / calendar.step)
    closed = np.flatnonzero(np.bincount(periods % week, minlength=week) == 0)
    return calendar.model_copy(update={"closed": tuple(closed.tolist())})


def _open_periods(calendar: Calendar, periods: int) -> float:
    return periods * (1 - len(calendar.closed) * calendar.step / 7)
