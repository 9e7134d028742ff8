"""Whether a feed has events where rows need them. Silence is not the same as no activity."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from ...models.rows import Floats
from ...spec.events import EventTable, Rhythm
from ...sql.engine import macro
from ...sql.table import Table

QUIET = 0.1  # of a usual day's events: a trickle, or a stray date, is no sign of life
RECENT_DAYS = 400  # with events. Their gaps cover a year of weekends and holidays.
BY_CHANCE = 14  # so many average gaps in a row happen once in a million times
STRAY_ROWS = 0.01
SHRUNK, SWOLLEN = 0.7, 1.5


@dataclass(frozen=True)
class Days:
    """The days on which a table has rows, in order. For a time that is a number: its wholes."""

    days: Floats
    counts: Floats

    @classmethod
    def of(cls, rows: Table, table: EventTable, time: str) -> "Days":
        day = macro("events/macros", "day", table, time)
        dated = rows.select(f"{day} as day").filter("day is not null")
        found = dated.aggregate("day, count(*) as size").order("day").fetchnumpy()
        return cls(np.asarray(found["day"], float), np.asarray(found["size"], float))

    @property
    def busy(self) -> Floats:
        if not len(self.days):
            return self.days
        return self.days[self.counts > QUIET * np.median(self.counts)]

    def until(self, day: float) -> "Days":
        return Days(self.days[self.days <= day], self.counts[self.days <= day])


def learn_rhythm(events: Days) -> Rhythm:
    busy = events.busy
    return Rhythm(
        first=busy[0],
        last=busy[-1],
        longest_gap=np.diff(busy[-RECENT_DAYS:]).max(initial=1),
        events=int(events.until(busy[-1]).counts.sum()),
    )


def unheard_days(table: EventTable, events: Days, rows: Days) -> Floats:
    """The rows' days that come after a longer silence than the feed has ever kept."""
    known, busy = table.rhythm, np.append(-np.inf, events.busy)
    # A file with the events of a few customers has longer gaps than the whole feed.
    sparse = BY_CHANCE * (known.last - known.first) / max(events.counts.sum(), 1)
    silence = rows.days - busy[busy.searchsorted(rows.days, "right") - 1]
    is_unheard = silence > max(2 * known.longest_gap + 1, sparse)
    has_ended = busy[-1] < rows.days
    return rows.days[is_unheard & (has_ended | (rows.days > known.last))]


def feed_fault(table: EventTable, events: Days, rows: Days, is_whole: bool = False) -> str | None:
    """What is wrong with the `events` for the `rows`. `is_whole`: no old event may have gone."""
    known, name = table.rhythm, f"The events {table.name!r}"
    if not len(events.days):
        return f"{name} are empty, or have no time that can be read"
    unheard = unheard_days(table, events, rows)
    if (count := rows.counts[np.isin(rows.days, unheard)].sum()) > STRAY_ROWS * rows.counts.sum():
        last = events.busy[events.busy <= unheard[0]].max(initial=events.busy[0])
        return (
            f"{name} seem to have stopped after {_written(table, last)}: {count:,.0f} rows, up to "
            f"{_written(table, unheard[-1])}, would read as having had no activity"
        )
    old = events.until(known.last).counts.sum()
    if old > SWOLLEN * known.events or (is_whole and old < SHRUNK * known.events):
        return (
            f"{name} seem {'doubled' if old > known.events else 'cut short'}: there are {old:,.0f} "
            f"up to {_written(table, known.last)}, and there were {known.events:,} in training"
        )
    if len(rows.days) and _starts_late(table, events, rows.days[0]):
        return (
            f"{name} start on {_written(table, events.busy[0])}, and in training they went back to "
            f"{_written(table, known.first)}: the rows need more of their history"
        )
    return None


def _starts_late(table: EventTable, events: Days, first_row: float) -> bool:
    """Unless they are the events of a few customers, who may well be new."""
    known, (first, last) = table.rhythm, events.busy[[0, -1]]
    reach = max(np.inf if one.needs_all_events else one.window or 0 for one in table.columns)
    needed = max(known.first, first_row - reach / table.unit)
    rate, usual = (
        events.counts.sum() / (last - first + 1),
        known.events / (known.last - known.first + 1),
    )
    return bool(first - needed > 2 * known.longest_gap + 1 and rate >= usual / 2)


def _written(table: EventTable, day: float) -> str:
    return str(date(1970, 1, 1) + timedelta(day)) if table.is_dated else f"{day:.15g}"
