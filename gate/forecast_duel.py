"""Another version's recipe on a challenger's data, at the challenger's own origins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..bundle.bundle import Bundle
from ..data.batch import retype
from ..data.split import Labelled
from ..features.encoder import scoring_matrix
from ..features.matrix import matrix_columns, to_rows
from ..features.panel import PanelRows, replanned
from ..models.forecasting.backtest import Stretch, on_cells
from ..models.forecasting.evaluation import compared
from ..models.forecasting.panel import Panel
from ..models.rows import Indexes, Rows
from ..spec.config import Loss
from ..spec.errors import InputError
from ..spec.results import Comparison
from ..sql.table import Table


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
        kept = [
            i for i, one in enumerate(forecast.inputs) if forecast.planned[one.feature] in known
        ]
        theirs = on_cells(
            self.panel.with_inputs(kept),
            forecast.ahead,
            self.bundle.forecast.planned.algorithm,
            stretch.cells,
            self.bundle.manifest.config.seed,
        )
        return compared(stretch, theirs - stretch.actual, stretch.errors(algorithm), loss)

    def _of_rows(self, stretch: Stretch, algorithm: str, loss: Loss) -> Comparison | None:
        """A model of single rows: its holdout model, where it was not trained on them."""
        assert self.coded
        seen = Table.of_arrow(self.labelled.rows.db, "_sf_seen", self.bundle.seen)
        trained = f"_sf_print in (select _sf_print from {seen} where _sf_trained)"
        known = self.labelled.rows.where(trained).select("_sf_row").fetchnumpy()["_sf_row"]
        numbers = self.rows.numbers[stretch.cells.period, stretch.cells.series]
        fair = (numbers >= 0) & ~np.isin(numbers, known)
        if not fair.any():
            return None
        stretch, rows = (
            stretch.take(fair),
            self.coded[1].take(self.coded[0].searchsorted(numbers[fair])),
        )
        theirs = self.bundle.holdout_model.predict(rows).values
        return compared(stretch, theirs - stretch.actual, stretch.errors(algorithm), loss)
