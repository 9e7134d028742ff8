"""The columns that name each row's action and its rank, or say why it has none."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...bundle.bundle import Bundle
from ...bundle.scoring import in_step
from ...data.batch import Batch
from ...sql.engine import ident
from ...sql.table import Table
from .actions import Action, describe, moved
from .appraisal import Appraisal, Obstacle
from .budget import Allocation

RANK = "action_rank"
# What it is called, and what a row says of the action that came nearest.
WORDS = {
    Obstacle.TOTAL: ("A total", "the row seems to add up others"),
    Obstacle.ALREADY_SET: ("Already set", "there is nothing to move"),
    Obstacle.NOT_ALLOWED: ("Not allowed", "every move is ruled out by --allow"),
    Obstacle.BLANK: ("Blank", "the value or the cost is unknown"),
    Obstacle.NO_EVIDENCE: ("No evidence", "too few like rows had {}"),
    Obstacle.WITHIN_NOISE: ("Within noise", "the effect of {} may be chance"),
    Obstacle.DOES_NOT_PAY: ("Does not pay", "{} would gain no more than it costs"),
    Obstacle.OVER_BUDGET: ("Over budget", "{} would pay, but does not fit"),
}


def with_recommendations(
    batch: Batch,
    typed: Table,
    scored: Iterable[pa.RecordBatch],
    bundle: Bundle,
    appraisal: Appraisal,
    plan: Allocation,
) -> Iterator[pa.RecordBatch]:
    """`scored` are the added columns of the batch, and `typed` has its levers."""
    db, actions = batch.raw.db.cursor(), appraisal.actions
    levers, ranks = list(actions[-1]), np.zeros(batch.rows, np.int64)
    ranks[plan.ranked] = np.arange(len(plan.ranked)) + 1
    booleans = batch.booleans(levers)
    names = [describe(bundle, action) for action in actions]
    whys = pa.array([": ".join(WORDS[one]).format(name) for name in names for one in Obstacle])
    query, start = f"select {', '.join(map(ident, levers))} from {typed}", 0
    for current, added in in_step(db, query, scored):
        part = slice(start, start + added.num_rows)
        is_left = plan.actions[part] == 0
        why = whys.take(appraisal.nearest[part] * len(Obstacle) + appraisal.obstacles[part])
        added = added.append_column(RANK, pa.array(ranks[part], mask=is_left))
        added = added.append_column("why_no_action", pc.if_else(is_left, why, ""))
        for lever, now in zip(levers, current.columns, strict=True):
            chosen = settings_after(now, lever, actions, plan.actions[part])
            if lever in booleans:
                chosen = chosen.cast(pa.bool_())
            added = added.append_column(f"recommended_{lever}", chosen)
        added = added.append_column("expected_gain", pa.array(plan.gains[part]))
        yield added.append_column("expected_cost", pa.array(plan.costs[part]))
        start = part.stop


def settings_after(
    now: pa.Array, lever: str, actions: list[Action], chosen: np.ndarray
) -> pa.Array:
    """A lever that a row's action leaves alone keeps its value."""
    after = now
    for setting in dict.fromkeys(action[lever] for action in actions if lever in action):
        has_it = np.array([lever in action and action[lever] == setting for action in actions])
        after = pc.if_else(has_it[chosen], moved(now, setting), after)
    return after


def ranked_only(rows: pa.RecordBatchReader) -> pa.RecordBatchReader:
    """The rows that have an action, in the order of their ranks."""
    place = rows.schema.get_field_index(RANK)
    kept = [batch.filter(batch.column(place).is_valid()) for batch in rows]
    table = pa.Table.from_batches(kept, rows.schema)
    table = table.take(pc.sort_indices(table.column(place)))
    return pa.RecordBatchReader.from_batches(rows.schema, table.to_batches())
