"""Whether a feed has events where rows need them. Silence is not the same as no activity."""

from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np

from ...models.rows import Floats
from ...spec.events import EventTable, Rhythm
from ...sql.table import Table

QUIET = 0.1  # of a usual day's events: a trickle, or a stray date, is no sign of life
RECENT_DAYS = 400  # with events. Their gaps cover a year of weekends and holidays.
LONGEST_HOLIDAY, ODD_GAP = 21, 5  # a gap beyond both, in days and in usual long gaps, is a hole
BY_CHANCE = 14  # so many average gaps in a row happen once in a million times
STRAY_ROWS = 0.01
SHRUNK, SWOLLEN = 0.7, 1.6


@dataclass(frozen=True)
class Days:
    """The days on which a table has rows, in order. For a time that is a number: its wholes."""

    days: Floats
    counts: Floats
    occasions: Floats  # roughly: the different pairs of a key and a time
    kinds: dict[tuple[str, str], Floats] = field(default_factory=dict)  # the counts of each

    @classmethod
    def of_events(cls, feed: Table, table: EventTable) -> "Days":
        return cls._of(feed, table, table.time, [*table.on.values()], table.kinds)

    @classmethod
    def of_rows(cls, rows: Table, table: EventTable, time: str) -> "Days":
        return cls._of(rows, table, time, [*table.on], [])

    @classmethod
    def _of(cls, rows: Table, table: EventTable, time: str, keys: list[str], kinds: list) -> "Days":
        found = rows.run("events/days", table=table, time=time, keys=keys, kinds=kinds).fetchnumpy()
        days, counts, occasions, *own = (np.asarray(column, float) for column in found.values())
        return cls(days, counts, occasions, dict(zip(kinds, own, strict=True)))

    def of_kind(self, kind: tuple[str, str]) -> "Days":
        counts = self.kinds[kind]
        return Days(self.days[counts > 0], counts[counts > 0], counts[counts > 0])

    @property
    def busy(self) -> Floats:
        if not len(self.days):
            return self.days
        return self.days[self.counts > QUIET * np.median(self.counts)]

    @property
    def rate(self) -> float:
        return self.counts.sum() / (np.ptp(self.busy) + 1)

    @property
    def repeats(self) -> float:
        return self.counts.sum() / max(self.occasions.sum(), 1)

    def beyond_strays(self, days: Floats) -> float:
        """The count on those `days`, or 0 if so few may be strays."""
        count = self.counts[np.isin(self.days, days)].sum()
        return count if count > STRAY_ROWS * self.counts.sum() else 0

    def within(self, after: float = -np.inf, until: float = np.inf) -> "Days":
        chosen = (self.days > after) & (self.days <= until)
        kinds = {kind: counts[chosen] for kind, counts in self.kinds.items()}
        return Days(self.days[chosen], self.counts[chosen], self.occasions[chosen], kinds)


def with_rhythm(table: EventTable, events: Days) -> EventTable:
    whole = learn_rhythm(events)
    kinds = [(kind, learn_rhythm(events.of_kind(kind))) for kind in table.kinds]
    steady = [
        (kind, own)
        for kind, own in kinds
        if not own.holes and max(own.first - whole.first, whole.last - own.last) <= own.longest_gap
    ]
    return table.model_copy(update={"rhythm": whole, "steady_kinds": steady})


def learn_rhythm(events: Days) -> Rhythm:
    busy, gaps = events.busy, np.append(np.diff(events.busy), 1)
    is_hole = gaps > max(LONGEST_HOLIDAY, ODD_GAP * np.quantile(gaps, 0.9, method="higher"))
    return Rhythm(
        first=busy[0],
        last=busy[-1],
        longest_gap=gaps[~is_hole][-RECENT_DAYS:].max(),
        holes=[(busy[place], busy[place + 1]) for place in np.flatnonzero(is_hole)],
        events=int(events.within(until=busy[-1]).counts.sum()),
        repeats=events.repeats,
    )


def unheard(table: EventTable, events: Days, rows: Days) -> tuple[Floats, float]:
    """The rows' days that look back on a longer silence than the feed has ever kept, and the day
    after which the first such silence began."""
    known, busy = table.rhythm, events.busy
    if not len(busy):
        return rows.days, known.last
    # A file with the events of a few customers has longer gaps than the whole feed.
    sparse = BY_CHANCE * (known.last - known.first) / events.counts.sum()
    allowed, ends = max(known.odd_silence, sparse), np.append(busy[1:], np.inf)
    reach = max(one.window or 0 for one in table.columns) / table.unit
    found, since = np.zeros(len(rows.days), bool), known.last
    for start, end in reversed(
        [*zip(*(one[ends - busy > allowed] for one in (busy, ends)), strict=True)]
    ):
        is_old = end <= known.first or any(
            a <= start + allowed and end - allowed <= b for a, b in known.holes
        )
        affected = (rows.days > start + allowed) & (rows.days <= end + reach)
        if not is_old and affected.any():
            found, since = found | affected, start
    return rows.days[found], since


def feed_fault(table: EventTable, events: Days, rows: Days, is_whole: bool = False) -> str | None:
    """What is wrong with the `events` for the `rows`. `is_whole`: no old event may have gone."""
    known, name = table.rhythm, f"The events {table.name!r}"
    if not len(events.days):
        return f"{name} are empty, or have no key or time that can be read"
    days, since = unheard(table, events, rows)
    if count := rows.beyond_strays(days):
        return (
            f"{name} seem to have stopped after {written(table, since)}: {count:,.0f} rows, up to "
            f"{written(table, days[-1])}, would read that silence as no activity"
        )
    if is_whole and (old := events.within(until=known.last).counts.sum()) < SHRUNK * known.events:
        return (
            f"{name} seem cut short: there are {old:,.0f} up to {written(table, known.last)}, and "
            f"there were {known.events:,} in training"
        )
    if events.rate < known.events / (known.last - known.first + 1) / 2:
        return None  # those of a few customers, who may well be new, or unusual
    for kind, own in table.steady_kinds:
        days, _ = unheard(table.model_copy(update={"rhythm": own}), events.of_kind(kind), rows)
        if rows.beyond_strays(days):
            return (
                f"{name} have none whose {kind[0]} is {kind[1]!r} near the rows up to "
                f"{written(table, days[-1])}: that kind seems to have stopped, or to be renamed"
            )
    if max(events.repeats, events.within(after=known.last).repeats) > SWOLLEN * known.repeats:
        return f"{name} seem doubled: far more share a key and a time than in training"
    reach = max(np.inf if one.needs_all_events else one.window or 0 for one in table.columns)
    needed = max(known.first, rows.days.min(initial=np.inf) - reach / table.unit)
    if events.busy[0] - needed > known.odd_silence:
        return (
            f"{name} start on {written(table, events.busy[0])}, and in training they went back to "
            f"{written(table, known.first)}: the rows need more of their history"
        )
    return None


def written(table: EventTable, day: float) -> str:
    return str(date(1970, 1, 1) + timedelta(day)) if table.is_dated else f"{day:.15g}"
