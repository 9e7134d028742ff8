"""Partial dependence: the prediction as one column is swept, row by row and on average."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...models.rows import Floats, Indexes
from .labels import FEW_NUMBERS, MOST_LEVELS
from .probe import Probe, expected, with_column

CELLS = 400_000  # rows predicted, times the model's width
FEWEST_ROWS, MOST_ROWS = 40, 200
POINTS = 12
CLUSTERS = 3
SMALLEST_CLUSTER = 0.05
DISTINCT = 0.1  # clusters that differ by less than this share of the curves' swing are one


@dataclass(frozen=True)
class Dependence:
    column: str
    ordered: bool
    values: list[Any]
    left_out: int  # the rarer levels, which have no point
    means: Floats  # (values, outputs)
    output: int  # the one that the column moves most, which `curves` follow
    curves: Floats  # (rows, values)
    clusters: Indexes  # of each curve, by its shape; the largest is 0


def dependences(probe: Probe, holdout: pa.Table, columns: list[str]) -> list[Dependence]:
    """`holdout` is in random order. A column that is blank throughout has no curve."""
    inputs = probe.bundle.recipe.inputs
    ordered = {column: inputs[column].kind in ("number", "date") for column in columns}
    grids = {c: grid for c in columns if len(grid := _grid(holdout[c], ordered[c]))}
    if not grids:
        return []
    points = [len(grid) for grid in grids.values()]
    wanted = int(np.clip(CELLS // (probe.width * sum(points)), FEWEST_ROWS, MOST_ROWS))
    size = min(wanted, len(holdout))
    variants = []
    for column, grid in grids.items():
        row, point = np.tile(np.arange(size), len(grid)), np.arange(len(grid)).repeat(size)
        variants.append(with_column(holdout.take(row), column, grid.take(point)))
    predicted = expected(probe.predict(variants)).reshape(sum(points), size, -1)
    found = []
    for column, block in zip(grids, np.split(predicted, np.cumsum(points)[:-1]), strict=True):
        output = int(block.std(axis=0).mean(axis=0).argmax())
        curves, values = block[:, :, output].T, grids[column].to_pylist()
        means, clusters = block.mean(axis=1), cluster_shapes(curves)
        rarer = 0 if ordered[column] else pc.count_distinct(holdout[column]).as_py() - len(values)
        found.append(
            Dependence(column, ordered[column], values, rarer, means, output, curves, clusters)
        )
    return found


def cluster_shapes(curves: Floats) -> Indexes:
    """Curves that differ only in height share a cluster."""
    from scipy.cluster.hierarchy import fcluster, ward

    shapes = curves - curves.mean(axis=1, keepdims=True)
    swing = np.ptp(shapes)
    if len(curves) >= FEWEST_ROWS // 2 and swing > 1e-9 * np.abs(curves).max():
        tree = ward(shapes)
        for count in range(CLUSTERS, 1, -1):
            labels = fcluster(tree, count, "maxclust") - 1
            sizes = np.bincount(labels)
            centres = np.array([shapes[labels == k].mean(axis=0) for k in range(len(sizes))])
            gaps = np.ptp(centres[:, None] - centres, axis=2)[np.triu_indices(len(sizes), 1)]
            if sizes.min() >= SMALLEST_CLUSTER * len(curves) and (gaps > DISTINCT * swing).all():
                return np.argsort(np.argsort(-sizes, kind="stable"))[labels]
    return np.zeros(len(curves), dtype=np.intp)


def commonest(values: pa.Array | pa.ChunkedArray, count: int) -> pa.Array:
    counts = pa.Table.from_struct_array(values.drop_null().value_counts())
    return counts.sort_by([("counts", "descending")])["values"][:count].combine_chunks()


def _grid(values: pa.ChunkedArray, ordered: bool) -> pa.Array:
    """Values that really occur: the commonest levels, or numbers spread over the quantiles."""
    if not ordered:
        return commonest(values, MOST_LEVELS)
    known = values.drop_null().combine_chunks().sort()
    distinct = pc.unique(known)
    # Every third month would hide the season.
    if len(distinct) <= (MOST_LEVELS if pa.types.is_timestamp(known.type) else FEW_NUMBERS):
        return distinct
    shares = np.linspace(0.02, 0.98, POINTS)
    grid = pc.unique(known.take((shares * len(known)).astype(int)))
    # Where one value fills most rows, the quantiles would miss the others.
    if len(grid) < POINTS // 2:
        return distinct.take((np.linspace(0, 0.98, POINTS) * len(distinct)).astype(int))
    return grid
