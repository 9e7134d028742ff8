"""A regular calendar: from times to numbered periods and back.

A time is a count of days since 1970, or the number itself where the time column holds numbers.
"""

from typing import Literal

import numpy as np
from pydantic import BaseModel

from ..family import Floats
from ..rows import Indexes

MONTH = 365.25 / 12
SECOND = 1 / 86_400
LAST_DAY = 31


class Calendar(BaseModel, frozen=True):
    """Period 0 is the first of the data.

    "even" periods are `step` long, and "months" are `step` months long. "year weeks" start again on
    each 1 January, and a year has `step` of them.
    """

    kind: Literal["even", "months", "year weeks"]
    step: float
    first: float  # the time, the month since 1970 or the week since 1970 of period 0
    name: str  # of a period: "week"
    is_dated: bool = True
    day: int = 1  # of its month, by which a period of months is written
    month: int = 0  # of the period's months, in which that day lies
    # Fiscal months, as in a 4-4-5 year: the times of the last twelve, from the earliest.
    fiscal: tuple[float, ...] = ()
    season: int = 0  # of a calendar without dates
    closed: tuple[int, ...] = ()  # the periods of the week that no series has, such as Sundays

    @property
    def days(self) -> float:
        """The length of a period."""
        return {"even": self.step, "months": self.step * MONTH, "year weeks": 7.0}[self.kind]

    def periods(self, times: Floats) -> Indexes:
        if self.kind == "months":
            shift = 15 - self.day if self.fiscal else 0
            return ((months_of(times + shift) - self.first) // self.step).astype(np.intp)
        if self.kind == "year weeks":
            years = months_of(times) // 12
            week = np.minimum((times - days_of(12 * years)) // 7, self.step - 1)
            return (years * self.step + week - self.first).astype(np.intp)
        if self.is_dated and self.step <= 1:  # a time of day is within its day or hour
            return np.floor((times + SECOND / 2 - self.first) / self.step).astype(np.intp)
        return np.floor((times - self.first) / self.step + 0.5).astype(np.intp)

    def times(self, periods: Indexes) -> Floats:
        """As the data writes them."""
        if self.kind == "even":
            return self.first + periods * self.step
        if self.kind == "year weeks":
            years, week = np.divmod(periods + self.first, self.step)
            return days_of(12 * years) + 7 * week
        months = self.first + periods * self.step + self.month
        plain = np.minimum(days_of(months) + self.day - 1, days_of(months + 1) - 1)
        if not self.fiscal:
            return plain
        known = np.array(self.fiscal)
        years, place = np.divmod(periods - self.periods(known[:1]), len(known))
        moved = known[place] + 364 * years
        return moved + 7 * np.trunc((plain - moved) / 10)  # now and then a year has 53 weeks

    def is_open(self, periods: Indexes) -> np.ndarray:
        if not self.closed:
            return np.ones(periods.shape, bool)
        return ~np.isin(periods % round(7 / self.step), self.closed)

    def text(self, period: int) -> str:
        time = float(self.times(np.array([period]))[0])
        if not self.is_dated:
            return f"{time:.10g}"
        moment = np.datetime64(round(time * 86_400), "s")
        return str(moment.astype("M8[D]" if self.days >= 1 else "M8[m]")).replace("T", " ")

    def counted(self, periods: int) -> str:
        """Such as "8 weeks"."""
        name = self.name if self.name.isalpha() else "period"
        return f"{periods:,} {name}{'s' * (periods != 1)}"


def months_of(times: Floats) -> Indexes:
    return np.floor(times).astype("M8[D]").astype("M8[M]").astype(np.intp)


def days_of(months: Floats) -> Floats:
    """The first day of each."""
    return np.asarray(months).astype(np.intp).astype("M8[M]").astype("M8[D]").astype(float)
