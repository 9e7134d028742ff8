"""What a forecast serves: from rows with a series and a time to predictions, parts and warnings."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..features.panel import planned_inputs, series_of
from ..features.recipe import Recipe
from ..models.family import NUMBER_FAMILIES, Family
from ..models.forecasting.edges import ended_series
from ..models.forecasting.forecaster import Forecaster
from ..models.forecasting.panel import Cells, Panel
from ..models.forecasting.rules import RULES
from ..models.predictor import Predictions
from ..models.rows import Floats, Indexes, Rows

PARTS = ("level", "season", "trend")
PAST_ORIGINS = 24  # from which past periods are forecast
FARTHEST = 1e7  # periods


@dataclass(frozen=True)
class ServedForecast:
    recipe: Recipe
    planned: Forecaster
    unplanned: Forecaster | None  # for rows without a plan, where the recipe has planned columns

    @property
    def family(self) -> Family:
        return NUMBER_FAMILIES["normal"]

    @property
    def panel(self) -> Panel:
        return self.planned.panel

    @property
    def follows_plan(self) -> bool:
        return self.planned.algorithm not in RULES and self.panel.inputs > 0

    @cached_property
    def ended(self) -> np.ndarray:
        return ended_series(self.panel, self.planned.ahead)

    def predict(self, rows: Rows) -> Predictions:
        """A row without a time has none."""
        found = np.full((3, len(rows)), np.nan)
        for forecaster, places, cells, likes in self._routed(rows):
            found[:, places] = forecaster.forecast(cells, likes)
        return Predictions(found[0][:, None], found[0], low=found[1], high=found[2])

    def parts(self, rows: Rows) -> Floats:
        """(rows, parts): the `PARTS`, and then the effect of each planned column."""
        forecast = self.recipe.series
        columns = [np.array(forecast.inputs_of({name}), np.intp) for name in forecast.planned]
        found = np.zeros((len(rows), len(PARTS) + len(columns)))
        for forecaster, places, cells, likes in self._routed(rows):
            own = forecaster.parts(cells, columns * (forecaster is self.planned), likes)
            found[places, : own.shape[1]] = own
        return found

    def warnings(self, rows: Rows, found: pa.Array) -> pa.Array:
        """`found` are those of reading the rows."""
        forecast, (cells, has_time) = self.recipe.series, self._cells(rows)
        calendar, is_new, is_unplanned = forecast.calendar, cells.series < 0, self._unplanned(rows)
        is_past = cells.period < self.panel.periods
        notes = {
            f"no {self.recipe.time}: no forecast": ~has_time,
            "a new series: forecast from those like it": is_new,
            "the series had ended": ~is_new & ~is_past & self.ended[cells.series],
            "a past period: the model has seen its outcome": has_time & is_past,
            f"beyond the {calendar.counted(forecast.ahead)} ahead that were tested": ~is_past
            & (cells.distance > forecast.ahead),
            "no series has had this time of the week": has_time & ~calendar.is_open(cells.period),
            f"no plan: forecast without {', '.join(forecast.planned)}": is_unplanned,
        }
        for index in forecast.needed:
            is_blank = np.isnan(rows.x[:, index]) & ~is_unplanned
            notes[f"blank {forecast.planned[index]}: taken as usual"] = is_blank
        texts = [pc.if_else(rows, note, None) for note, rows in notes.items() if rows.any()]
        joined = pc.binary_join_element_wise(
            "", pc.if_else(pc.equal(found, ""), None, found), *texts, "; ", null_handling="skip"
        )
        return pc.utf8_slice_codeunits(joined, 2)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        self.panel.save(folder / "panel.npz")
        self.planned.save(folder / "planned")
        if self.unplanned:
            self.unplanned.save(folder / "unplanned")

    @classmethod
    def load(cls, folder: Path, recipe: Recipe) -> Self:
        forecast, unplanned = recipe.series, None
        panel = Panel.load(folder / "panel.npz", forecast.calendar, forecast.multiplies)
        if panel.inputs:
            unplanned = Forecaster.load(folder / "unplanned", panel.with_inputs([]), forecast.ahead)
        return cls(recipe, Forecaster.load(folder / "planned", panel, forecast.ahead), unplanned)

    def _cells(self, rows: Rows) -> tuple[Cells, np.ndarray]:
        """Also which rows have a time. A past period is forecast from an origin before it."""
        assert rows.time is not None
        forecast, now = self.recipe.series, self.panel.periods
        first = forecast.calendar.times(np.zeros(1, np.intp))
        has_time = np.abs(rows.time - first) < FARTHEST * forecast.calendar.days
        period = forecast.calendar.periods(np.where(has_time, rows.time, first)).clip(1)
        stride = max(forecast.ahead, -(-now // PAST_ORIGINS))
        origin = np.clip(now + (period - now) // stride * stride, 1, now)
        return Cells(series_of(rows), origin, period, planned_inputs(forecast, rows)), has_time

    def _unplanned(self, rows: Rows) -> np.ndarray:
        forecast = self.recipe.series
        is_blank = np.isnan(rows.x[:, : len(forecast.planned)]).all(axis=1)
        return np.asarray(is_blank & bool(forecast.needed))

    def _routed(self, rows: Rows) -> list[tuple[Forecaster, Indexes, Cells, Indexes]]:
        (cells, has_time), is_unplanned = self._cells(rows), self._unplanned(rows)
        likes = np.full((len(rows), self.panel.likes.shape[1]), -1)
        first = len(self.recipe.series.planned)
        for place, key in enumerate(self.recipe.features[first:]):
            codes = rows.x[:, first + place]
            likes[:, place] = np.where(codes < len(key.levels), codes, -1)
        routed = []
        for forecaster, chosen in ((self.planned, ~is_unplanned), (self.unplanned, is_unplanned)):
            if forecaster and len(places := np.flatnonzero(chosen & has_time)):
                own = cells.take(places)
                own = Cells(
                    own.series, own.origin, own.period, own.planned[:, : forecaster.panel.inputs]
                )
                routed.append((forecaster, places, own, likes[places]))
        return routed
