"""Each column's share of a prediction, in the outcome's own units: a number, or a probability.

These are sampled Shapley values. A typical row turns into the real one a column at a time, in a
random order, and each column is credited with the step that it causes. The model's own
contributions would not do here, since they are in log-odds and explain one class for each row.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...models.groups import Groups
from ...models.rows import Floats
from .dependence import commonest
from .probe import Probe, expected


def column_shares(probe: Probe, table: pa.Table, columns: list[str], predicted: Floats) -> Floats:
    """(rows, columns + 1, outputs). The last share is that of all the other columns together.

    They add up to `predicted`, which is `expected` of the rows, less its mean.
    """
    size, players, inputs = len(table), len(columns) + 1, probe.bundle.recipe.inputs
    random = np.random.default_rng(probe.bundle.manifest.config.seed)
    turns = random.permuted(np.tile(np.arange(players), (size, 1)), axis=1)
    taken = turns < np.arange(players)[:, None, None]  # (steps, rows, players)
    steps = {}
    for column, form in inputs.items():
        own = taken[:, :, columns.index(column) if column in columns else -1]
        typical = _typical_row(table[column], form.kind in ("number", "date"))
        # Before the first step all rows are the typical one, so one of them is enough.
        steps[column] = table[column].take(
            np.where(own, np.arange(size), typical).ravel()[size - 1 :]
        )
    found = expected(probe.predict([pa.table(steps)]))
    path = np.vstack([found[:1].repeat(size, axis=0), found[1:], predicted])
    moves = np.diff(path.reshape(players + 1, size, -1), axis=0).transpose(1, 0, 2)
    shares = np.take_along_axis(moves, turns[:, :, None], axis=1)
    return np.asarray(shares - shares.mean(axis=0))


def main_effect(values: pa.ChunkedArray, shares: Floats) -> Floats:
    """A column's (rows, outputs) shares, averaged over the rows with a like value.

    A share also depends on the row's other columns: a busy month adds more in a large city. Its
    average does not, so a group whose months are those of the rest gets no credit for them.
    """
    ranks = pc.rank(values, tiebreaker="min").to_numpy()
    if not pa.types.is_string(values.type):
        ranks = (ranks - 1) // round(len(values) ** 0.5)
    bands = np.where(values.is_null().to_numpy(), -1, ranks.astype(np.intp))
    distinct, index = np.unique(bands, return_inverse=True)
    alike = Groups.of(index, len(distinct))
    return np.column_stack([alike.mean(share) for share in shares.T])[index]


def _typical_row(values: pa.ChunkedArray, ordered: bool) -> int:
    """The place of the median, or of the commonest level."""
    known = len(values) - values.null_count
    if ordered or not known:
        return int(pc.sort_indices(values)[known // 2].as_py())
    return int(pc.index(values, commonest(values, 1)[0]).as_py())
