"""The data contract of related events: a feed that has stopped is not a quiet spell."""

from ...data.events.feed import as_stored
from ...data.events.rhythm import Days, feed_fault
from ...data.split import Labelled
from ...features.recipe import Recipe
from ...spec.errors import InputError
from ...spec.events import EventTable
from ..checks import Check, Checks, Rule
from .breaches import REMEDY

FEED = Rule("Contract: events", "drift", REMEDY, stops=True)


def check_feeds(labelled: Labelled, champion: Recipe) -> Checks:
    """Each feed that the champion reads and the configuration still names."""
    config = labelled.config
    for table in champion.events:
        if table.name not in labelled.feeds or config.time != champion.time:
            continue
        try:
            feed = as_stored(labelled.feeds[table.name].raw, table)
        except InputError as error:
            yield FEED.found([], "a column is lost", str(error).partition(". Did")[0].rstrip("."))
        else:
            rows = Days.of(labelled.rows, table, str(config.time))
            events = Days.of(feed, table, table.time)
            yield feed_check(table, events, rows, is_whole=not config.gate.rolling_window)


def feed_check(table: EventTable, events: Days, rows: Days, is_whole: bool) -> Check:
    fault = feed_fault(table, events, rows, is_whole)
    measured = fault or f"{table.name!r} reach the newest rows"
    return Check(FEED, [], measured, "no unusual silence", bool(fault), fault or "")
