"""Trees that were grown on places along axes, rewritten exactly as lookup tables."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import khatri_rao

from ..additive import Additive, Axis, Term
from ..rows import Floats, Indexes
from ..trees.booster import Booster
from ..trees.nodes import Trees
from .bases import shares


def placed(axes: Sequence[Axis], x: Floats) -> Floats:
    """The columns that such trees are grown on, one for each axis."""
    return np.array([_codes(axis)[axis.places(x)] for axis in axes]).T


def by_columns(booster: Booster, left_out: float = 0) -> dict[tuple[int, ...], Indexes]:
    """The splits, by the columns that have been asked about by then, from the most gain to the
    least. The last ones, which add up to the share `left_out` of the gain, are not given."""
    trees = booster.trees
    asked = 1 << trees.feature  # one bit for each column
    for parent, child, _ in _generations(trees):
        asked[child] |= asked[parent]
    kinds, kind = np.unique(asked[trees.splits], return_inverse=True)
    gains = np.bincount(kind, booster.gains)
    order = np.argsort(gains, kind="stable")
    kept = order[gains[order].cumsum() >= left_out * gains.sum()][::-1]
    columns = np.arange(trees.feature.max() + 1)
    return {tuple(columns[kinds[k] >> columns & 1 == 1]): trees.splits[kind == k] for k in kept}


def as_tables(booster: Booster, axes: Sequence[Axis], x: Floats, left_out: float = 0) -> Additive:
    """What a split adds goes to the table of its columns. The trees were grown on `x`."""
    trees, n_scores = booster.trees, booster.n_scores
    values, splits = trees.values[:, 0], by_columns(booster, left_out)
    tree = trees.roots.searchsorted(np.arange(len(values)), side="right") - 1
    scores = np.eye(n_scores)[:, tree % n_scores]
    reach = {column: _reach(trees, column, axes[column], x) for column in set().union(*splits)}
    terms = []
    for columns, parents in splits.items():
        nodes = trees.children[parents].ravel()
        changes = scores[:, nodes] * (values[nodes] - values[parents].repeat(2))
        sides = [*(reach[column][nodes].T.astype(float) for column in columns), changes]
        half = len(sides) // 2  # two small products stand in for one that is as large as both
        table = reduce(khatri_rao, sides[:half]) @ reduce(khatri_rao, sides[half:]).T
        own = tuple(axes[column] for column in columns)
        terms.append(Term(own, table.reshape(*(axis.size for axis in own), n_scores)))
    return Additive(scores[:, trees.roots] @ values[trees.roots], tuple(terms))


def _reach(trees: Trees, column: int, axis: Axis, x: Floats) -> NDArray[np.bool_]:
    """(nodes, places): whether the splits on this column let the place reach the node.

    A level or a blank that `x` lacks reaches none, so it has no effect.
    """
    codes, known = _codes(axis), shares(axis, x) > 0
    known[:-1] |= axis.edges is not None
    reach = np.tile(known, (len(trees.feature), 1))
    for parent, child, is_right in _generations(trees):
        reach[child] = reach[parent]
        own = trees.feature[parent] == column
        right = trees.goes_right(np.repeat(parent[own], axis.size), np.tile(codes, own.sum()))
        reach[child[own]] &= right.reshape(-1, axis.size) == is_right[own, None]
    return reach


def _generations(trees: Trees) -> Iterator[tuple[Indexes, Indexes, NDArray[np.bool_]]]:
    """From the roots down: parents, their children, and whether each is a right one."""
    nodes = trees.roots
    while len(splits := nodes[trees.children[nodes, 0] != nodes]):
        nodes = trees.children[splits].ravel()
        yield np.repeat(splits, 2), nodes, np.tile([False, True], len(splits))


def _codes(axis: Axis) -> Floats:
    """Of each place. A category's blank is one more level."""
    return np.append(np.arange(axis.size - 1.0), axis.size - 1 if axis.edges is None else np.nan)
