"""Where a forecast has no plan, a lever is moved from the latest value that its series had."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow.parquet as pq

from ...bundle.bundle import Bundle
from ...bundle.coming import planned_columns, series_columns
from ...bundle.naming import label_of
from ...data.batch import Batch, retype
from ...sql.engine import ident, render
from ...sql.table import Table

LATEST = "latest.parquet"


def keep_latest(labelled: Table, bundle: Bundle) -> None:
    recipe = bundle.recipe
    if planned := planned_columns(recipe):
        names = {"series": series_columns(recipe), "planned": planned, "time": recipe.time}
        query = render("levers/latest", source=labelled, **names)
        Table(labelled.db, f"({query})").write_parquet(bundle.folder / LATEST)


def with_latest(coming: Batch, bundle: Bundle, wanted: Iterable[str]) -> tuple[Batch, list[str]]:
    """Fills the blanks of the `wanted` columns in the coming periods, and says so."""
    recipe, file = bundle.recipe, bundle.folder / LATEST
    forecast = recipe.series
    # In a column of holidays, a blank is a value.
    known = set(forecast.planned) - {forecast.planned[index] for index in forecast.needed}
    fillable = set(planned_columns(recipe)).intersection(wanted) - known
    blanks = {name: coming.raw.count(f"{ident(name)} is null") for name in sorted(fillable)}
    if not (columns := [name for name in blanks if blanks[name]]) or not file.exists():
        return coming, []
    latest = Table.of_arrow(coming.raw.db, "_sf_latest", pq.ParquetFile(file).read())
    names = {"latest": latest, "columns": columns, "series": series_columns(recipe)}
    query = render("levers/carried", source=coming.raw, **names)
    raw = coming.raw.create("table", "carried", query)
    notes = [
        f"{blanks[name]:,} of the rows have no plan for {label_of(bundle, name)}, so they start "
        "from the latest value of their series."
        for name in columns
    ]
    return replace(coming, raw=raw, typed=retype(raw, recipe.inputs)), notes
