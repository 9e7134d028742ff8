"""What each action would gain in each row, and the columns that name the chosen one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...bundle.bundle import Bundle
from ...bundle.scoring import CELLS_PER_BATCH, batch_rows, query_batches
from ...data.batch import Batch
from ...spec.table import ROW
from ...sql.engine import Connection, ident
from .actions import Action, applied
from .budget import Allocation, Offers
from .payoff import Payoff
from .support import Support

ROUNDING = 1e-12  # a gain below this share of the value is none


@dataclass
class Appraisal:
    """Prices every action in every row, and counts what it had to pass over."""

    db: Connection
    bundle: Bundle
    support: Support
    payoff: Payoff
    actions: list[Action]
    totals: list[int]  # rows that look like one get no action
    unsupported: dict[int, int] = field(default_factory=dict)  # rows, by action
    rows_without_value: int = 0

    def offers(self) -> Iterator[Offers]:
        size = min(batch_rows(self.bundle), CELLS_PER_BATCH // (2 * len(self.actions)))
        for batch in query_batches(self.db.cursor(), f"from {self.payoff.typed}", size):
            yield self._offers(pa.Table.from_batches([batch]))

    def _offers(self, before: pa.Table) -> Offers:
        gains, costs = np.zeros((2, len(before), len(self.actions)))
        value_now, cost_now = self.payoff.of(before, self.bundle.encode(self.db, before))
        self.rows_without_value += int(np.isnan(value_now).sum())
        is_data = ~np.isin(before[ROW].to_numpy(), self.totals)
        for index, action in enumerate(self.actions[1:], 1):
            after = applied(before, action)
            rows = self.bundle.encode(self.db, after)
            value, cost = self.payoff.of(after, rows)
            gain = (value - value_now) - (cost - cost_now)
            supported = self.support.supports(action, before, after, rows)
            self.unsupported[index] = self.unsupported.get(index, 0) + int((~supported).sum())
            pays = is_data & supported & (gain > ROUNDING * np.abs(value_now))
            gains[pays, index], costs[pays, index] = gain[pays], (cost - cost_now)[pays]
        return Offers(gains, costs)


def with_recommendations(
    batch: Batch,
    scored: Iterable[pa.RecordBatch],
    levers: list[str],
    actions: list[Action],
    plan: Allocation,
) -> Iterator[pa.RecordBatch]:
    """`scored` are the added columns of the batch. A lever that is left alone keeps its value."""
    raw = replace(batch.raw, db=batch.raw.db.cursor())
    types = {name.casefold(): kind for name, kind in raw.types.items()}
    query, start, current = f"select {', '.join(map(ident, levers))} from {batch.typed}", 0, None
    for added in scored:
        current = current or query_batches(raw.db, query, max(added.num_rows, 1))
        part = slice(start, start + added.num_rows)
        for lever, now in zip(levers, next(current).columns, strict=True):
            settings = pa.array([action.get(lever) for action in actions], now.type)
            chosen = pc.coalesce(settings.take(plan.actions[part]), now)
            if types[lever.casefold()] == "BOOLEAN":
                chosen = chosen.cast(pa.bool_())
            added = added.append_column(f"recommended_{lever}", chosen)
        added = added.append_column("expected_gain", pa.array(plan.gains[part]))
        yield added.append_column("expected_cost", pa.array(plan.costs[part]))
        start = part.stop
