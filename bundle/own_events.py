"""Rows that bring their own events, as those of a request to MLflow's `predict` do."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.batch import Batch, open_batch, retype
from ..data.events.columns import derive
from ..data.sources.frames import arrow_cells, to_array
from ..features.recipe import Recipe
from ..spec.errors import InputError
from ..spec.table import ROW, ColumnFormat
from ..sql.engine import Connection, literal
from ..sql.table import Table
from .events import needed_of_rows, timed, widened

if TYPE_CHECKING:
    import pandas as pd

_OWNER = ColumnFormat(kind="number")


def open_with_own_events(db: Connection, rows: "pd.DataFrame", recipe: Recipe) -> Batch:
    """Each row brings its events along: a list of records, in a column of their table's name."""
    cells = {str(name).casefold(): name for name in rows.columns}
    time, tables, feeds = str(recipe.time), [], {}
    for place, table in enumerate(recipe.events):
        fields = {name: one for name, one in table.read.items() if name not in table.on.values()}
        lists = rows.get(cells.get(table.name.casefold()))
        if lists is None or not all(map(_is_records, lists)):
            raise InputError(
                f"The model reads the events {table.name!r}. Give each row a column of that name "
                f"with a list of its events, each a record of {', '.join(map(repr, fields))}. "
                "An empty list means no activity. `stratafit score` reads them from their source."
            )
        records = [(row, record) for row, own in enumerate(lists) for record in own]
        for name in (name for name in fields for _, record in records if name not in record):
            raise InputError(f"An event in {table.name!r} lacks {name!r}. Give None for a blank.")
        arrays = [
            to_array([record[name] for _, record in records], format.kind == "number")
            for name, format in fields.items()
        ]
        raw = arrow_cells(db, f"_sf_own_{place}", arrays, [*fields]).named(f"_sf_own_{place}_raw")
        owners = literal([row for row, _ in records])
        owned = (
            f"(select *, ({owners}::bigint[])[{ROW} + 1] as _sf_owner from {retype(raw, fields)})"
        )
        feeds[table.name] = Table(db, owned)
        by_row = {"on": {ROW: "_sf_owner"}, "formats": fields | {"_sf_owner": _OWNER}}
        tables.append(table.model_copy(update=by_row))
    own = rows.drop(columns=[cells[table.name.casefold()] for table in recipe.events])
    needed = {name: one for name, one in needed_of_rows(recipe).items() if name in recipe.inputs}
    batch = open_batch(db, own if len(own.columns) else own.assign(row=0), needed)
    typed = timed(batch, recipe, feeds)
    return widened(batch, typed, derive(typed, time, tables, feeds, "_sf_derived"), time)


def _is_records(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray) and all(
        isinstance(one, dict) for one in cell
    )
