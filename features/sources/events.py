"""The summaries of a related table that an analyst would try, and what to call them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from ...data.events.feed import Feed
from ...data.formats.kinds import KEY_WORDS, last_word
from ...spec.config import Kind
from ...spec.errors import InputError
from ...spec.events import DAY, EventColumn, EventTable
from ...sql.engine import ident, render
from ...sql.table import Table
from ..recipe import free_name

HOUR = DAY / 24
DATE_WINDOWS = (HOUR, 6 * HOUR, *(days * DAY for days in (1, 3, 7, 14, 30, 60, 90, 180, 365, 730)))
NUMBER_WINDOWS = tuple(step * 10.0**power for power in range(-2, 12) for step in (1, 2, 4))
MOST_WINDOWS, MOST_AMOUNTS, MOST_KINDS = 6, 6, 24
FEW_LEVELS, COMMON, LEAST_EVENTS = 30, 0.02, 20  # of more levels, only the common ones are kinds
SAMPLE_EVENTS, LEAST_KEYS = 300_000, 20
GRAIN_DAYS = {"day": 1, "week": 7, "month": 60, "quarter": 180, "year": 730}  # the least window
OTHER_CASE = 0.05  # of the keys that match
_KIND_WORDS = {"type", "kind", "activity", "event", "action"}


def propose(feed: Feed, training: Table, time: str, taken: list[str]) -> EventTable:
    """From the events that `training` rows can see. No column gets a name that is `taken`."""
    table = EventTable(name=feed.name, on=feed.on, time=feed.time, formats=feed.formats)
    if table.is_dated:
        ((table.grain,),) = feed.typed.run("events/grain", column=feed.time).fetchall()
    _check_keys(feed, table, training)
    query = render(
        "events/sample",
        source=training,
        time=time,
        table=table,
        feed=feed.typed,
        events=SAMPLE_EVENTS,
        least_keys=LEAST_KEYS,
    )
    seen = training.create("table", "_sf_some_events", query)
    ((gap, span, events, occasions),) = seen.run("events/spacing").fetchall()
    if not events:
        raise InputError(
            f"No training row has an earlier event in {feed.name!r}. Check that `on` names the "
            f"same keys on both sides, and that {feed.time!r} covers the time before the rows."
        )
    windows = _windows(table, gap or span / 4, span)
    table.tick = (HOUR if windows[0] < DAY else DAY) if table.is_dated else min(windows[0], 1)
    names = _Names(table, time)
    columns = [
        *_of_all(names, windows, has_occasions=occasions < 0.9 * events),
        *(one for amount in _amounts(seen, table) for one in _of_amount(names, windows, amount)),
        *(one for kind in _kinds(seen, table) for one in _of_kind(names, windows, *kind)),
    ]
    for column in columns:
        column.name = free_name(column.name, [*taken, *(one.name for one in table.columns)])
        table.columns.append(column)
    return table


@dataclass(frozen=True)
class _Names:
    table: EventTable
    time: str

    @property
    def events(self) -> str:
        return self.table.name.replace("_", " ")

    @property
    def ticks(self) -> str:
        if not self.table.is_dated:
            return f"steps of {self.time if self.table.tick == 1 else self.table.tick}"
        return "days" if self.table.tick == DAY else "hours"

    def during(self, window: float | None) -> str:
        if window is None:
            return "so far"
        if not self.table.is_dated:
            return f"in the last {window:,.15g} of {self.time}"
        count, unit = (window / DAY, "day") if window >= DAY else (window / HOUR, "hour")
        return f"in the last {unit}" if count == 1 else f"in the last {count:g} {unit}s"

    def since(self, end: str, events: str) -> str:
        one = re.sub(r"(?<=[a-z]{2}[^sui])s$", "", re.sub(r"(?<=\w\w)ies$", "y", events))
        return f"{self.ticks} since the {end} {one}"


def _of_all(names: _Names, windows: list[float], has_occasions: bool) -> Iterator[EventColumn]:
    events, last = names.events, names.since("last", names.events)
    yield EventColumn(name=last, statistic="since_last")
    yield EventColumn(name=names.since("first", events), statistic="since_first")
    wait = last.replace(names.ticks, "wait", 1)
    yield EventColumn(name=f"{wait}, against usual", statistic="overdue")
    for window in (*windows, None):
        counted = f"{events} {names.during(window)}"
        yield EventColumn(name=counted, statistic="count", window=window)
        if has_occasions:
            name = f"{names.table.grain or 'time'}s with {counted}"
            yield EventColumn(name=name, statistic="occasions", window=window)
        if window:
            yield EventColumn(name=f"{counted}, against usual", statistic="pace", window=window)


def _of_amount(names: _Names, windows: list[float], amount: str) -> Iterator[EventColumn]:
    for window in (*windows, None):
        of = f"{amount} of {names.events} {names.during(window)}"
        column = partial(EventColumn, window=window, amount=amount)
        yield column(name=f"total {of}", statistic="total")
        yield column(name=f"average {of}", statistic="mean")
        if window:
            yield column(name=f"total {of}, against usual", statistic="pace")


def _of_kind(
    names: _Names, windows: list[float], column: str, value: str, label: str
) -> Iterator[EventColumn]:
    if last_word(column) in _KIND_WORDS and not label.isdigit():
        events, which = f"{label} {names.events}", ""
    else:
        events, which = names.events, f" with {column} {label}"
    of_kind = partial(EventColumn, kind=(column, value))
    yield of_kind(name=names.since("last", events) + which, statistic="since_last")
    for window in (*windows, None):
        name = f"{events}{which} {names.during(window)}"
        yield of_kind(name=name, statistic="count", window=window)


def _check_keys(feed: Feed, table: EventTable, training: Table) -> None:
    if all(one.kind == "number" or one.has_codes for one in table.keys.values()):
        return
    ((matched, in_case),) = training.run(
        "events/key_cases", table=table, feed=feed.typed
    ).fetchall()
    if (in_case or 0) > OTHER_CASE * (matched or 0):
        raise InputError(
            f"{in_case:,} keys have events in {feed.name!r} only in another letter case. "
            f"Write them alike, or set merge_case = true for {next(iter(table.on))!r}."
        )


def _windows(table: EventTable, gap: float, span: float) -> list[float]:
    """From about a key's usual `gap` between two events to most of the history's `span`."""
    ladder = np.array(DATE_WINDOWS if table.is_dated else NUMBER_WINDOWS)
    ladder = ladder[ladder >= DAY * GRAIN_DAYS.get(table.grain or "", 0)]
    ladder = ladder[: max(ladder.searchsorted(0.75 * span), 1)]
    # Where events are rare, one in the last week is news all the same.
    ladder = ladder[ladder >= min(gap, span / 100, ladder[-1])]
    places = np.linspace(0, len(ladder) - 1, min(MOST_WINDOWS, len(ladder))).round()
    return ladder[places.astype(int)].tolist()


def _described_by(table: EventTable, kind: Kind) -> list[str]:
    apart = {table.time, *table.on.values()}
    return [name for name, one in table.formats.items() if one.kind == kind and name not in apart]


def _amounts(seen: Table, table: EventTable) -> list[str]:
    codes = KEY_WORDS | _KIND_WORDS
    names = [name for name in _described_by(table, "number") if last_word(name) not in codes]
    varies = [seen.select(f"min({ident(n)}) < max({ident(n)})").fetchall()[0][0] for n in names]
    return list(compress(names, varies))[:MOST_AMOUNTS]


def _kinds(seen: Table, table: EventTable) -> list[tuple[str, str, str]]:
    """Each one's column, its value in lower case, and its usual spelling."""
    coded = [name for name in _described_by(table, "number") if last_word(name) in _KIND_WORDS]
    found = {
        name: seen.run(
            "events/kinds",
            column=name,
            kind=table.formats[name].kind,
            few=FEW_LEVELS,
            common=COMMON,
            least=LEAST_EVENTS,
        ).fetchall()
        for name in (*coded, *_described_by(table, "category"))
    }
    in_order = sorted(
        found, key=lambda name: (last_word(name) not in _KIND_WORDS, len(found[name]))
    )
    return [(name, value, label) for name in in_order for value, label in found[name]][:MOST_KINDS]
