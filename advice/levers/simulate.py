"""What the model expects if levers are set in every row, overall and by segment."""

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from ...bundle.bundle import Bundle
from ...bundle.scoring import batch_rows, query_batches
from ...models.rows import Floats
from ...sql.table import Table
from ..explain.probe import expected
from .actions import Action, applied
from .support import Support

OTHER_SEGMENTS = "(blank or unseen)"

Mean = float | dict[str, float] | None  # by class for a multiclass target; None without rows


class Shift(BaseModel):
    """The mean prediction, or the mean probability of the positive class or of each class."""

    rows: int
    rows_without_evidence: int
    before: Mean
    after: Mean
    change: Mean


class SegmentShift(Shift):
    value: str


def shifts(
    typed: Table, bundle: Bundle, support: Support, action: Action
) -> tuple[Shift, list[SegmentShift]]:
    """A row counts under the segment that it is in now."""
    labels, target = [*bundle.recipe.segment_labels, OTHER_SEGMENTS], bundle.target
    classes = target.classes if target.task == "multiclass" else []
    sums = np.zeros((len(labels), 2 + 2 * max(len(classes), 1)))
    for batch in query_batches(typed.db.cursor(), f"from {typed}", batch_rows(bundle)):
        before = pa.Table.from_batches([batch])
        after = applied(before, action)
        now, then = bundle.encode(typed.db, before), bundle.encode(typed.db, after)
        unsupported = ~support.supports(action, before, after, then)
        outcomes = [expected(bundle.predictor.predict(rows)) for rows in (now, then)]
        segments = np.full(len(now), -1) if now.segment is None else now.segment
        np.add.at(sums, segments, np.column_stack([np.ones(len(now)), unsupported, *outcomes]))
    by_segment = [
        SegmentShift(value=label, **dict(_shift(own, classes)))
        for label, own in zip(labels, sums, strict=True)
        if own[0] and bundle.recipe.segment_by
    ]
    return _shift(sums.sum(axis=0), classes), sorted(by_segment, key=lambda shift: -shift.rows)


def _shift(sums: Floats, classes: list[str]) -> Shift:
    rows, (before, after) = int(sums[0]), np.split(sums[2:], 2)

    def mean(totals: Floats) -> Mean:
        if not rows:
            return None
        return dict(zip(classes, totals / rows, strict=True)) if classes else totals[0] / rows

    return Shift(
        rows=rows,
        rows_without_evidence=int(sums[1]),
        before=mean(before),
        after=mean(after),
        change=mean(after - before),
    )
