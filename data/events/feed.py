"""A related table of events, as it was read for one run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ...spec.config import Config, Source
from ...spec.errors import InputError, find_column
from ...spec.events import EventTable
from ...spec.table import ROW, Alert, ColumnFormat
from ...sql.engine import Connection, ident
from ...sql.table import Table
from ..batch import retype
from ..formats.casts import typed_query
from ..formats.inference import learn_formats
from ..formats.survey import CELLS, survey
from ..formats.zones import is_days, zone_of
from ..sources.cells import counted, prefixed, refusing
from ..sources.opening import open_copy, open_source


@dataclass(frozen=True)
class Feed:
    name: str
    raw: Table
    typed: Table
    on: dict[str, str]
    time: str
    formats: dict[str, ColumnFormat]
    rows: int
    digest: int | None
    alerts: list[Alert]


def learn_feed(
    db: Connection,
    name: str,
    config: Config,
    ours: dict[str, ColumnFormat],
    stored: dict[str, ColumnFormat],
) -> Feed:
    """`ours` are the formats of the rows, and `stored` those of the champion's events."""
    table, events, time = _table_name(name), config.events[name], str(config.time)
    if time not in ours:
        raise InputError(f"With `events`, the time {time!r} must be a column of the data.")
    with about(name):
        source = Source(data=events.snapshot) if events.snapshot else events
        written = open_copy(db, source, [events.time, *events.on.values()], table)
        raw = written.named(f"{table}_raw")
        names = [column for column in raw.types if column != ROW]
        on = {key: find_column(own, names, "key column") for key, own in events.on.items()}
        when = find_column(events.time, names, "time column")
        ignored = {find_column(one, names, "ignore column") for one in events.ignore}
        settings = {find_column(key, names): value for key, value in events.columns.items()}
        used = [one for one in names if one not in ignored - {when, *on.values()}]
        with refusing(f"{source.data} cannot be read"):
            cells = survey(raw, settings, used)
        if not cells.rows:
            raise InputError(f"{source.data} has a header, but no rows.")
        formats, alerts = learn_formats(
            cells,
            written.may_use_decimal_comma,
            stored=stored,
            needed=[when],
            ignored=on.values(),
            times=[when],
            section=f"events.{name}.columns",
        )
        plain = cells.plain(formats) - {own for key, own in on.items() if formats[own] != ours[key]}
        db.execute(f"drop table {CELLS}")
        _share_clock(raw, when, formats[when], ours[time], time)
    formats |= {own: ours[key] for key, own in on.items()}
    typed = raw.create("view", f"{table}_typed", typed_query(raw, cells.types, formats, plain))
    if lost := typed.count(" or ".join(f"{ident(one)} is null" for one in (when, *on.values()))):
        message = f"No key or no time in {counted(lost, 'row')}, left out."
        alerts.append(Alert(kind="missing", columns=[], message=message))
    alerts = prefixed(f"In the events {name!r}", [*written.alerts, *alerts])
    return Feed(name, raw, typed, on, when, formats, cells.rows, cells.digest, alerts)


def zone_alerts(feed: Feed, rows: Table, time: str) -> list[Alert]:
    """`rows` are as they were written."""
    if _has_zone(feed.raw, feed.time) == _has_zone(rows, time):
        return []
    message = (
        f"Only one of {time!r} and the {feed.time!r} of {feed.name!r} has a time zone. Unless the "
        "other is on the same clock, rows may see events that came after them: write both alike."
    )
    return [Alert(kind="leakage", columns=[time], message=message)]


def _has_zone(raw: Table, name: str) -> bool:
    some = Table(raw.db, f"(select {ident(name)}::varchar as cell from {raw} limit 1000)")
    return bool(some.count(r"regexp_matches(cell, ':\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d:?(\d\d)?)\s*$')"))


def open_feed(db: Connection, table: EventTable, source: Source) -> Table:
    """The cells of the events that a stored version needs."""
    name = f"{_table_name(table.name)}_stored"
    with about(table.name):
        return open_source(db, source, table.read, name).named(f"{name}_raw")


def as_stored(raw: Table, table: EventTable) -> Table:
    """The events as a stored version reads them."""
    with about(table.name):
        return retype(raw, table.read)


@contextmanager
def about(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the events {name!r}: {error}") from None


def _table_name(name: str) -> str:
    return f"_sf_events_{name.encode().hex()}"


def _share_clock(
    raw: Table, name: str, format: ColumnFormat, ours: ColumnFormat, time: str
) -> None:
    """On two clocks, an event could seem to come before a row that it follows."""
    if ours.kind not in ("date", "number"):
        return  # the split says so
    if format.kind != ours.kind:
        raise InputError(
            f"{name!r} must be a {ours.kind}, as the rows' {time!r} is. If it is one, set its "
            "`type` or `date_format` under the events' `columns`."
        )
    if format.kind == "date":
        format.is_days = is_days(raw, name)
        format.zone = zone_of(raw, name) if ours.is_days else ours.zone
