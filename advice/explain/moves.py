"""What setting a lever does to the served model's predictions, on average."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...models.rows import Floats
from ..levers.actions import applied
from ..levers.support import Support
from .probe import Probe, expected

CELLS = 200_000  # rows predicted for one lever, times the model's width
SAMPLED_ROWS = 100  # at least
FEWEST_ROWS = 10  # that a move changes, for its average to be told


@dataclass(frozen=True)
class Move:
    value: Any
    share: float  # of the rows: those that it changes, and whose like have had it
    change: Floats  # of each output, on average in those rows


def average_moves(
    probe: Probe, holdout: pa.Table, column: str, values: list[Any], support: Support
) -> list[Move]:
    """`holdout` is in random order."""
    size = max(CELLS // (probe.width * (len(values) + 1)), SAMPLED_ROWS)
    table = holdout.slice(0, size).select(list(probe.bundle.recipe.inputs))
    variants = [applied(table, {column: value}) for value in values]
    rows = probe.bundle.encode(probe.db, pa.concat_tables([table, *variants]).combine_chunks())
    outputs = expected(probe.bundle.served.predict(rows))
    own, *others = np.split(np.arange(len(rows)), len(values) + 1)
    found = []
    for value, after, at in zip(values, variants, others, strict=True):
        counted = pc.not_equal(table[column], after[column]).fill_null(True).to_numpy()
        counted = counted & support.supports({column: value}, table, after, rows.take(at))
        if counted.sum() >= FEWEST_ROWS:
            change = (outputs[at] - outputs[own])[counted].mean(axis=0)
            found.append(Move(value, float(counted.mean()), change))
    return found
