"""Rows for a version that reads events: they get the columns that it derives from those."""

from collections.abc import Mapping
from dataclasses import replace

from ..data.batch import Batch, retype
from ..data.events.columns import beside, derive
from ..data.events.feed import as_stored, open_feed
from ..data.events.rhythm import Days, feed_fault, unheard_days
from ..features.recipe import Recipe
from ..spec.config import Events, Source
from ..spec.errors import InputError, ValidationError, nearest
from ..spec.table import WARNING, Alert, ColumnFormat
from ..sql.engine import Connection, ident, literal, macro, render
from ..sql.table import Table
from .bundle import Bundle


def event_sources(bundle: Bundle, given: Mapping[str, Source]) -> dict[str, Source]:
    """Where the events in use are: as in training, unless `given`."""
    stored = bundle.manifest.config.for_training().events if given or bundle.recipe.events else {}
    # The model's file may already name events that only its next version will read.
    for name in (name for name in given.keys() - stored if not isinstance(given[name], Events)):
        raise InputError(f"{bundle.name!r} has no events {name!r}. {nearest(name, stored)}".strip())
    sources: dict[str, Source] = {}
    for name in (table.name for table in bundle.recipe.events):
        sources[name] = stored[name]
        if other := given.get(name):
            # Another file may well have the same sheet, and another database the same table.
            sources[name] = stored[name].model_copy(update={"query": None} if other.table else {})
            sources[name] = sources[name].model_copy(
                update={key: getattr(other, key) for key in other.model_fields_set}
            )
    return sources


def open_feeds(db: Connection, recipe: Recipe, sources: Mapping[str, Source]) -> dict[str, Table]:
    return {t.name: as_stored(open_feed(db, t, sources[t.name]), t) for t in recipe.events}


def needed_of_rows(recipe: Recipe) -> dict[str, ColumnFormat]:
    """To score them. With events, rows need no time: they are then scored as of now."""
    if not recipe.events:
        return recipe.inputs
    return {name: format for name, format in recipe.own_inputs.items() if name != recipe.time}


def with_events(
    batch: Batch, recipe: Recipe, feeds: Mapping[str, Table], accept_data: bool = False
) -> Batch:
    """`batch` was opened with the columns that are `needed_of_rows`."""
    if not recipe.events:
        return batch
    time, typed = str(recipe.time), timed(batch, recipe, feeds)
    notes, alerts = [f"nullif({WARNING}, '')"], []
    for table in recipe.events if batch.rows else ():
        events, rows = Days.of(feeds[table.name], table, table.time), Days.of(typed, table, time)
        if (fault := feed_fault(table, events, rows)) and not accept_data:
            raise ValidationError(
                f"{fault}. Check their source, or pass --accept-data to go on anyway."
            )
        if fault:
            alerts.append(Alert(kind="drift", columns=[], message=f"{fault}. Check their source."))
        if len(days := unheard_days(table, events, rows)):
            day = macro("events/macros", "day", table, time)
            note = literal(f"no events in {table.name} near its {time}")
            notes.append(f"if({day} in (select unnest({literal(days.tolist())})), {note}, null)")
    noted, batch = (
        f"concat_ws('; ', {', '.join(notes)})",
        replace(batch, alerts=[*alerts, *batch.alerts]),
    )
    typed = Table(typed.db, f"(select * replace ({noted} as {WARNING}) from {typed})")
    return widened(batch, typed, derive(typed, time, recipe.events, feeds, "_sf_derived"), time)


def widened(batch: Batch, typed: Table, added: list[Table], time: str) -> Batch:
    """Its cells get the columns too, for whatever reads them again. The output does not."""
    typed = typed.create("table", "_sf_typed_with_events", beside(typed, added))
    times = Table(typed.db, f"(select _sf_row, {ident(time)} from {typed})")
    raw = batch.raw.create("view", "_sf_raw_with_events", beside(batch.raw, [times, *added]))
    return replace(batch, raw=raw, typed=typed, exact=batch.exact or batch.raw)


def timed(batch: Batch, recipe: Recipe, feeds: Mapping[str, Table]) -> Table:
    """Its typed rows with their time, which is now for those that have none."""
    time, own = str(recipe.time), None
    now = render("events/now", recipe=recipe, feeds=feeds)
    if time.casefold() in map(str.casefold, batch.raw.types):
        own = retype(batch.raw, {time: recipe.inputs[time]})
    query = render("events/timed", source=batch.typed, own=own, time=time, now=now)
    return batch.typed.create("table", "_sf_timed", query)
