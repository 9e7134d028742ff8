"""Another version's recipe on a challenger's data, at the challenger's own origins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..bundle.bundle import Bundle
from ..bundle.forecast import ServedForecast
from ..data.batch import retype
from ..data.split import Labelled
from ..features.encoder import scoring_matrix
from ..features.matrix import matrix_columns, to_rows
from ..features.panel import PanelRows, replanned
from ..models.forecasting.backtest import Stretch, on_cells, stretch_since
from ..models.forecasting.evaluation import compared
from ..models.forecasting.forecaster import Forecaster
from ..models.forecasting.panel import Panel
from ..models.predictor import Predictor
from ..models.rows import Indexes, Rows
from ..spec.config import Loss
from ..spec.errors import InputError
from ..spec.results import Comparison


@dataclass(frozen=True)
class OtherVersion:
    bundle: Bundle
    labelled: Labelled  # the challenger's
    rows: PanelRows

    @cached_property
    def coded(self) -> tuple[Indexes, Rows] | None:
        """The rows' numbers, and the rows as the version reads them, if it can."""
        recipe = self.bundle.recipe
        try:
            typed = retype(self.labelled.raw, recipe.inputs)
        except InputError:
            return None
        columns = ", ".join(["_sf_row", *matrix_columns(recipe)])
        table = (
            scoring_matrix(recipe, typed, True).select(columns).order("_sf_row").to_arrow_table()
        )
        return table["_sf_row"].to_numpy(), to_rows(recipe, table)

    @cached_property
    def panel(self) -> Panel:
        assert self.coded
        return replanned(self.rows, self.bundle.recipe, *self.coded)

    def duel(self, stretch: Stretch, algorithm: str, loss: Loss) -> Comparison | None:
        if not self.coded or self.bundle.target.column != self.labelled.config.target:
            return None
        if not self.bundle.recipe.forecast:
            return self._of_rows(stretch, algorithm, loss)
        forecast, config = self.bundle.recipe.series, self.labelled.config
        # What the user now says is not known ahead would only flatter the old recipe.
        known = {*config.planned, *config.levers} if config.planned else {*forecast.planned}
        theirs = on_cells(
            self.panel.with_inputs(forecast.inputs_of(known)),
            forecast.ahead,
            self.bundle.forecast.planned.algorithm,
            stretch.cells,
            self.bundle.manifest.config.seed,
        )
        return compared(stretch, theirs - stretch.actual, stretch.errors(algorithm), loss)

    def is_beaten(self, served: Forecaster, loss: Loss, where: str) -> bool:
        """Whether it would clearly have paid to replace the version before the rows `where`."""
        chosen = self.labelled.rows.where(where).select("_sf_row").fetchnumpy()["_sf_row"]
        has_others = ((self.rows.numbers >= 0) & ~np.isin(self.rows.numbers, chosen)).any(axis=1)
        first = np.flatnonzero(has_others).max(initial=0) + 1
        if first >= served.panel.periods:
            return False
        stretch = stretch_since(served, first)
        found = self._on_rows(self.bundle.predictor, chosen, stretch, served.algorithm, loss)
        return bool(found and found.high < 0)

    def _of_rows(self, stretch: Stretch, algorithm: str, loss: Loss) -> Comparison | None:
        """A model of single rows: its holdout model, where it was not trained on them."""
        seen = self.bundle.seen.table(self.labelled.rows.db)
        trained = f"_sf_print in (select _sf_print from {seen} where _sf_trained)"
        fair = self.labelled.rows.where(f"not {trained}").select("_sf_row").fetchnumpy()["_sf_row"]
        return self._on_rows(self.bundle.holdout_model, fair, stretch, algorithm, loss)

    def _on_rows(
        self,
        model: Predictor | ServedForecast,
        chosen: Indexes,
        stretch: Stretch,
        algorithm: str,
        loss: Loss,
    ) -> Comparison | None:
        numbers = self.rows.numbers[stretch.cells.period, stretch.cells.series]
        is_chosen = np.isin(numbers, chosen)
        if not (self.coded and is_chosen.any()):
            return None
        stretch, (coded_numbers, coded) = stretch.take(is_chosen), self.coded
        theirs = model.predict(coded.take(coded_numbers.searchsorted(numbers[is_chosen]))).values
        return compared(stretch, theirs - stretch.actual, stretch.errors(algorithm), loss)
