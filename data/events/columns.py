"""The columns that events give to rows: each a summary of what happened before the row's time."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ...spec.config import Kind
from ...spec.events import EventTable
from ...sql.engine import render
from ...sql.table import Table
from ..split import Labelled


def columns_sql(rows: Table | str, time: str, table: EventTable, feed: Table | str) -> str:
    """`rows` and `feed` are typed. A row without a key or a time is left out."""
    return render("events/columns", source=rows, time=time, table=table, feed=feed)


def derive(
    rows: Table, time: str, tables: Iterable[EventTable], feeds: Mapping[str, Table], name: str
) -> list[Table]:
    """For each of `tables`, a table of its columns by `_sf_row`, whose name starts with `name`."""
    return [
        rows.create("table", f"{name}_{place}", columns_sql(rows, time, table, feeds[table.name]))
        for place, table in enumerate(tables)
    ]


def beside(rows: Table, added: list[Table]) -> str:
    """A query for the rows with the `added` columns, which take the place of any namesake."""
    new = {name.casefold() for table in added for name in table.types if name != "_sf_row"}
    replaced = [name for name in rows.types if name.casefold() in new]
    return render("events/beside", source=rows, added=added, replaced=replaced)


def with_event_columns(labelled: Labelled, tables: list[EventTable], name: str) -> Labelled:
    """Its rows are then in the table `name`."""
    if not tables:
        return labelled
    rows, feeds = labelled.rows, {name: feed.typed for name, feed in labelled.feeds.items()}
    added = derive(rows, str(labelled.config.time), tables, feeds, name)
    kinds: dict[str, Kind] = {one.name: "number" for table in tables for one in table.columns}
    wider = rows.create("table", name, beside(rows, added))
    for table in added:
        rows.db.execute(f"drop table {table}")
    return replace(labelled, rows=wider, kinds=labelled.kinds | kinds)
