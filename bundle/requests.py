"""Scoring one DataFrame after another, as a server does. Frames of one shape share their plan."""

import threading
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from ..data.batch import Reading, open_batch
from ..data.sources.cells import Cells, places
from ..data.sources.frames import frame_columns
from ..spec.table import ROW
from ..sql.plans import Plans
from ..sql.table import Table
from .bundle import Bundle
from .own_events import open_with_own_events
from .scoring import score_query, score_typed, scoring_query

if TYPE_CHECKING:
    import pandas as pd


class Requests:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self._plans = bundle, Plans()
        self._one_at_a_time = threading.Lock()  # they share the database

    def score(self, frame: "pd.DataFrame", explain: bool) -> pa.Table:
        """The added columns."""
        bundle, recipe, plans = self.bundle, self.bundle.recipe, self._plans
        with self._one_at_a_time:
            if recipe.events:
                batch = open_with_own_events(plans.db, frame, recipe)
            elif (scored := self._by_plan(frame, explain)) is not None:
                return scored
            else:
                batch = open_batch(plans.db, frame, recipe.inputs)
            return pa.Table.from_batches(score_typed(batch.typed, bundle, explain))

    def _by_plan(self, frame: "pd.DataFrame", explain: bool) -> pa.Table | None:
        """None if its numbers or dates are written otherwise than those of the training data."""
        arrays, header = frame_columns(frame, self.bundle.recipe.inputs)
        cells, plan = pa.table(arrays, places(len(header))), partial(self._plan, header)
        with self._plans.over(cells, tuple(header), plan) as (contradictions, query):
            db = self._plans.db
            if contradictions and db.execute(contradictions).fetchall():
                return None
            return pa.Table.from_batches(score_query(db, query, self.bundle, explain))

    def _plan(self, header: list[str], cells: Table) -> tuple[str | None, str]:
        raw = Cells(cells, places(len(header)), header, ROW).named(f"{cells}_raw")
        reading, prepared = Reading.of(raw, self.bundle.recipe.inputs), self._plans.prepared
        query, check = scoring_query(reading.typed(), self.bundle.recipe), reading.contradictions()
        return check and prepared(check), prepared(query)
