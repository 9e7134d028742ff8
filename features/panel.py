"""From the labelled rows to the panel of a forecast, and what its calendar leaves to say."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ..data.split import Labelled
from ..models.family import Floats
from ..models.forecasting.panel import Panel
from ..models.rows import Indexes, Rows
from ..sql.engine import ident, literal
from ..sql.table import Table
from .encoder import training_matrix
from .matrix import BATCH_ROWS, matrix_columns, to_rows
from .recipe import Recipe, SeriesRecipe

BEYOND = 0.5  # of a planned number's range: so far its effect carries on


@dataclass(frozen=True)
class PanelRows:
    panel: Panel
    numbers: Indexes  # (periods, series): the `_sf_row` of each cell, or -1
    placed: int  # rows
    repeats: int  # rows that share their cell with another, whose mean it holds
    gaps: np.ndarray  # (periods, series): no row, although the series has begun

    def until(self, periods: int) -> "PanelRows":
        numbers, gaps = self.numbers[:periods], self.gaps[:periods]
        return replace(self, panel=self.panel.until(periods), numbers=numbers, gaps=gaps)


def load_panel(recipe: Recipe, labelled: Labelled) -> PanelRows:
    forecast, layout = recipe.series, labelled.series
    periods = layout.rows.select("max(_sf_period) + 1").fetchall()[0][0]
    shape = (periods, len(recipe.segments))
    sums, counts, numbers = np.zeros(shape), np.zeros(shape, np.int32), np.full(shape, -1)
    planned = np.full((*shape, len(forecast.inputs)), np.nan, np.float32)
    keys = np.zeros((shape[1], len(recipe.features) - len(forecast.planned)))
    columns = ", ".join(["_sf_row", "_sf_period", "_sf_outcome", *matrix_columns(recipe)])
    for batch in training_matrix(recipe, layout.rows).select(columns).to_arrow_reader(BATCH_ROWS):
        rows = to_rows(recipe, batch)
        cells = batch["_sf_period"].to_numpy(), series_of(rows)
        np.add.at(sums, cells, rows.outcome)
        np.add.at(counts, cells, 1)
        numbers[cells], planned[cells] = batch["_sf_row"].to_numpy(), planned_inputs(forecast, rows)
        keys[cells[1]] = rows.x[:, len(forecast.planned) :]
    with np.errstate(invalid="ignore"):
        y = sums / counts
    gaps = (counts == 0) & np.logical_or.accumulate(counts > 0)
    gaps[_blank_cells(recipe, labelled, shape)] = False
    if labelled.config.absent == "zero":
        y[gaps] = 0
    likes = _likes(keys, recipe.lookups["series"].select(forecast.groups))
    panel = Panel(y, planned, likes, forecast.calendar, forecast.multiplies)
    return PanelRows(panel, numbers, int(counts.sum()), int((counts - 1).clip(0).sum()), gaps)


def replanned(rows: PanelRows, recipe: Recipe, numbers: Indexes, coded: Rows) -> Panel:
    """The same outcomes as another recipe sees them. `numbers` are those of `coded`, in order."""
    inputs = planned_inputs(recipe.series, coded)[numbers.searchsorted(rows.numbers)]
    inputs[rows.numbers < 0] = np.nan
    return replace(rows.panel, planned=inputs, multiplies=recipe.series.multiplies)


def series_of(rows: Rows) -> Indexes:
    return np.zeros(len(rows), np.intp) if rows.segment is None else rows.segment.astype(np.intp)


def planned_inputs(forecast: SeriesRecipe, rows: Rows) -> Floats:
    """(rows, inputs), mostly from 0 to 1. NaN stands for what is usual in the series."""
    inputs = np.empty((len(rows), len(forecast.inputs)), np.float32)
    for place, one in enumerate(forecast.inputs):
        values = rows.x[:, one.feature]
        if one.marks_blank:
            values = np.isnan(values)
        elif one.level is not None:
            values = np.where(np.isnan(values) & (not one.takes_blank), np.nan, values == one.level)
        else:
            values = np.log(np.maximum(values, 1e-300)) if one.is_log else values
            values = np.clip((values - one.low) / one.span, -BEYOND, 1 + BEYOND)
        inputs[:, place] = values
    return inputs


def stored_plan(recipe: Recipe, labelled: Labelled) -> pa.Table:
    """The inputs of the rows that come after the last outcome."""
    columns = ", ".join(map(ident, recipe.inputs))
    last = training_matrix(recipe, labelled.rows).select("max(_sf_time)").fetchall()[0][0]
    later = _open_rows(recipe, labelled).where(f"_sf_time > {literal(float(last))}")
    return later.select(columns).to_arrow_table()


def _open_rows(recipe: Recipe, labelled: Labelled) -> Table:
    """Those with a time, but no outcome."""
    rows = labelled.derived.where("_sf_outcome is null")
    return training_matrix(recipe, rows).where("_sf_time is not null")


def _blank_cells(recipe: Recipe, labelled: Labelled, shape: tuple[int, int]) -> tuple:
    """A row whose outcome is blank is unknown, whatever an absent one means."""
    columns = ", ".join(matrix_columns(recipe))
    rows = to_rows(recipe, _open_rows(recipe, labelled).select(columns).to_arrow_table())
    assert rows.time is not None
    periods, series = recipe.series.calendar.periods(rows.time), series_of(rows)
    is_inside = (series >= 0) & (periods >= 0) & (periods < shape[0])
    return periods[is_inside], series[is_inside]


def _likes(keys: Floats, groups: pa.Table) -> Indexes:
    """A series column keeps its feature's codes, by which a new series finds its like."""
    likes = [np.where(np.isnan(codes), np.nanmax(codes) + 1, codes) for codes in keys.T]
    for column in groups.columns:
        likes.append(column.combine_chunks().dictionary_encode("encode").indices.to_numpy())
    return np.array(likes, np.intp).reshape(len(likes), len(keys)).T
