"""What recurs in a calendar: its seasons, and what makes one month unlike its namesake."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from dateutil.easter import easter

from ..family import Floats
from ..rows import Indexes
from .calendar import Calendar, days_of, months_of

YEAR = 365.25
CHRISTMAS = 358  # days into the year
# Days from Easter Sunday: carnival, Holy Week, Ascension, Whitsun and Corpus Christi.
EASTER_DAYS = (-48, -47, -3, -2, -1, 0, 1, 39, 49, 50, 60)
WEEKDAYS_OF_MONTHS = 12 * 5 * 7


class Cycle(NamedTuple):
    length: int  # in periods
    size: int  # how many phases it has
    phases: Callable[[Indexes], Indexes]  # of periods
    is_smooth: bool = False  # neighbouring phases are alike
    nearby: int = 0  # the periods whose mean a period is compared with, if not a whole cycle


def cycles_of(calendar: Calendar) -> list[Cycle]:
    """The shortest first."""
    if not calendar.is_dated:
        return [_every(calendar.season)] * (calendar.season > 1)
    if calendar.kind != "even":
        length = round(calendar.step if calendar.kind == "year weeks" else 12 / calendar.step)
        return [_every(length)] * (length > 1)
    if calendar.step < 1:
        day = round(1 / calendar.step)
        return [_every(day, False), _every(7 * day, False)]
    if calendar.step == 1:
        return [
            _every(7),
            Cycle(365, 12 * 31, lambda periods: _dates(calendar.times(periods)), True),
            Cycle(
                365,
                WEEKDAYS_OF_MONTHS + len(EASTER_DAYS),
                lambda periods: _movable_days(calendar.times(periods)),
                nearby=29,
            ),
        ]
    length = round(YEAR / calendar.step)

    def phases(periods: Indexes) -> Indexes:
        # Counted from Christmas, which so stays in one phase.
        days = (calendar.times(periods) + calendar.step - 1 - CHRISTMAS) % YEAR
        return np.minimum(days // calendar.step, length - 1).astype(np.intp)

    return [Cycle(length, length, phases, length > 20)] * (length > 1)


def calendar_inputs(calendar: Calendar, periods: Indexes) -> Floats:
    """(periods, inputs), each about 0 in the long run for every month or week of the year."""
    if not calendar.is_dated or calendar.fiscal or calendar.days not in (7, YEAR / 12):
        return np.zeros((*periods.shape, 0), np.float32)
    times = calendar.times(periods)
    if calendar.kind == "months":
        months = months_of(times)
        start, end = days_of(months), days_of(months + 1)
        first, last = start.astype("M8[D]"), end.astype("M8[D]")
        inputs = [
            np.busday_count(first, last, days) - (end - start) * days.count("1") / 7
            for days in ("1111100", "0000110")
        ]
        inputs.append((months % 12 == 1) * (end - start - 28.25) * 2)
        in_march = np.clip((days_of(months // 12 * 12 + 3) + 3 - _easter(times)) / 7, 0, 1) - 0.25
        inputs.append(2 * in_march * ((months % 12 == 2) * 1.0 - (months % 12 == 3)))
    else:
        inputs = [3.0 * ((_easter(times) - times) // 7 == week) for week in (0, -1)]
    return np.stack(inputs, axis=-1).astype(np.float32)


def _every(length: int, may_be_smooth: bool = True) -> Cycle:
    return Cycle(length, length, lambda periods: periods % length, may_be_smooth and length > 30)


def _dates(times: Floats) -> Indexes:
    months = months_of(times)
    return (months % 12 * 31 + times - days_of(months)).astype(np.intp)


def _movable_days(times: Floats) -> Indexes:
    """Such as the fourth Thursday of November, the last Monday of May, or Good Friday."""
    weekday = (times + 3) % 7
    counted = times - (weekday == 4)  # a Friday goes with its Thursday
    months = months_of(counted)
    is_last = (weekday == 0) & (times + 7 >= days_of(months + 1))
    week = np.where(is_last, 4, (counted - days_of(months)) // 7)
    phases = (months % 12 * 5 + week) * 7 + weekday
    from_easter = times - _easter(times)
    for place, days in enumerate(EASTER_DAYS):
        phases[from_easter == days] = WEEKDAYS_OF_MONTHS + place
    return phases.astype(np.intp)


def _easter(times: Floats) -> Floats:
    """Of each time's year."""
    years, places = np.unique((months_of(times) // 12 + 1970).clip(1583, 4099), return_inverse=True)
    days = np.array([easter(int(year)) for year in years], "M8[D]")
    return days.astype(float)[places].reshape(times.shape)
