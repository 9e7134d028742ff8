"""The rows that `forecast` is asked for: each series in each coming period, with its plan."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ..data.batch import Batch, open_batch, retype
from ..features.recipe import Recipe
from ..spec.config import Source
from ..spec.errors import InputError
from ..spec.table import ROW, WARNING
from ..sql.engine import Connection, ident, macro, render
from ..sql.table import Table
from .bundle import Bundle

MAX_ROWS = 50_000_000


@dataclass(frozen=True)
class Coming:
    batch: Batch
    periods: list[str]
    unused: int  # rows of the plan that are for other periods


def planned_columns(recipe: Recipe) -> list[str]:
    return [name for name in recipe.inputs if name != recipe.time and name not in recipe.segment_by]


def series_columns(recipe: Recipe) -> list[str]:
    """Those of the data: a series may also be told by an expression."""
    return [name for name in recipe.segment_by if name in recipe.inputs]


def open_plan(db: Connection, source: Source, recipe: Recipe) -> Batch:
    """It needs the time and the planned columns, and may have any of the series columns."""
    needed = {n: format for n, format in recipe.inputs.items() if n not in recipe.segment_by}
    plan = open_batch(db, source, needed)
    present = {name.casefold() for name in plan.raw.types}
    typed = retype(plan.raw, {n: f for n, f in recipe.inputs.items() if n.casefold() in present})
    if unread := typed.where(f"{WARNING} != ''").select(WARNING).limit(1).fetchall():
        raise InputError(f"The plan has a cell that cannot be used ({unread[0][0]}). Correct it.")
    return replace(plan, typed=typed)


def coming_rows(db: Connection, bundle: Bundle, ahead: int, plan: Batch | None = None) -> Coming:
    """Without a `plan`, it is the training rows that had no outcome yet."""
    recipe, served = bundle.recipe, bundle.forecast
    calendar, time, columns = recipe.series.calendar, str(recipe.time), series_columns(recipe)
    if ahead * served.panel.series > MAX_ROWS:
        raise InputError(f"That would make over {MAX_ROWS:,} rows. Choose a smaller --ahead.")
    periods = served.panel.periods + np.arange(ahead)
    periods = periods[calendar.is_open(periods)]
    known = pa.table(
        {name: recipe.lookups["series"][name] for name in columns}
        | {"_sf_place": np.arange(served.panel.series), "_sf_ended": served.ended}
    )
    stored = Table.of_arrow(db, "_sf_stored", recipe.lookups["plan"])
    given = _by_period(plan.typed if plan else stored, recipe)
    used = given.where(
        f"_sf_period between {served.panel.periods} and {served.panel.periods + ahead - 1}"
    )
    if plan and not used.count():
        first, last = (calendar.text(served.panel.periods + step) for step in (0, ahead - 1))
        raise InputError(f"The plan has no row for the coming periods, {first} to {last}.")
    shared = [name for name in columns if name in given.types]
    keys = ", ".join(map(ident, ["_sf_period", *shared]))
    if Table(db, f"(select 1 from {used} group by {keys} having count(*) > 1)").count():
        each = " and ".join(map(repr, [*shared, time]))
        raise InputError(f"The plan has more than one row for some {each}. Keep one of each.")
    stamps = pa.table({"_sf_period": periods, "_sf_time": time_values(recipe, periods)})
    query = render(
        "series/coming",
        known=Table.of_arrow(db, "_sf_known_series", known),
        periods=Table.of_arrow(db, "_sf_coming_periods", stamps),
        plan=used,
        columns=columns,
        shared=shared,
        time=time,
        planned=planned_columns(recipe),
    )
    rows = db.sql(query).to_arrow_table()
    rows = pa.table([whole_numbers(column) for column in rows.columns], rows.column_names)
    numbered = Table.of_arrow(db, "_sf_coming", rows.add_column(0, ROW, pa.arange(0, len(rows))))
    raw = numbered.create("table", "coming", f"from {numbered}")
    alerts, unused = (plan.alerts, plan.rows - used.count()) if plan else ([], 0)
    batch = Batch(raw, retype(raw, recipe.inputs), len(rows), rows.column_names, alerts, [])
    return Coming(batch, [calendar.text(one) for one in periods], unused)


def time_values(recipe: Recipe, periods: np.ndarray) -> pa.Array:
    calendar = recipe.series.calendar
    times = calendar.times(periods)
    if not calendar.is_dated:
        return pa.array(times.round(9))
    moments = np.round(times * 86_400).astype("M8[s]")
    written = recipe.inputs.get(str(recipe.time))
    for pattern in written.date_patterns if written else ():
        if "%V" in pattern or pattern == "%Y%m":  # it joins the user's tables only as written
            return pa.array([moment.strftime(pattern) for moment in moments.tolist()])
    return pa.array(moments.astype("M8[D]") if calendar.days >= 1 else moments)


def whole_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Store 7 is not written as 7.0."""
    if pa.types.is_floating(column.type) and column.null_count < len(column):
        values = column.drop_null().to_numpy()
        if (values == np.round(values)).all() and np.abs(values).max() < 2**53:
            return column.cast(pa.int64())
    return column


def _by_period(plan: Table, recipe: Recipe) -> Table:
    time = macro("features/macros", "days", recipe.time, recipe.time_kind)
    rows = plan.where(f"{time} is not null").select(f"*, {time} as _sf_moment").to_arrow_table()
    periods = recipe.series.calendar.periods(rows["_sf_moment"].to_numpy())
    return Table.of_arrow(plan.db, "_sf_plan", rows.append_column("_sf_period", [periods]))
