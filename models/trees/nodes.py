"""Decision trees as plain arrays: the leaf that a row reaches, and what its path adds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..rows import Floats, Indexes

WALK_CELLS = 32_768  # trees x rows that are walked at once, so that the work stays in cache


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees in one numbering. A leaf's children are the leaf itself."""

    roots: Indexes
    feature: Indexes
    threshold: Floats  # a value above it goes right
    children: Indexes  # (nodes, 2): left, right
    blank_right: NDArray[np.bool_]
    values: Floats  # (nodes, outputs); an inner node's is the mean of its rows
    # A split on a category sends left the codes in its bit set, words[first_word:][:n_words].
    first_word: Indexes
    n_words: Indexes
    words: NDArray[np.uint32]
    _paths: dict[int, Any] = field(default_factory=dict, init=False, repr=False)

    def leaves(self, x: Floats) -> Indexes:
        """(rows, trees)"""
        leaves = np.empty((len(x), len(self.roots)), dtype=np.intp)
        step = max(1, WALK_CELLS // len(self.roots))
        for start in range(0, len(x), step):
            leaves[start : start + step] = self._walk(x[start : start + step])
        return leaves

    def contributions(self, leaves: Indexes, output: int, n_features: int) -> Floats:
        """(rows, features): the change of value along the paths to `leaves`, by split feature."""
        from scipy.sparse import csr_array, issparse

        if output not in self._paths:
            self._paths[output] = self._path_matrix(output, n_features)
        starts = np.arange(len(leaves) + 1) * leaves.shape[1]
        reached = csr_array(
            (np.ones(leaves.size), leaves.ravel(), starts), (len(leaves), len(self.feature))
        )
        found = reached @ self._paths[output]
        return found.toarray() if issparse(found) else found

    @cached_property
    def splits(self) -> Indexes:
        return np.flatnonzero(self.children[:, 0] != self.children[:, 1])

    def goes_right(
        self, nodes: Indexes, values: Floats, has_blanks: bool = True
    ) -> NDArray[np.bool_]:
        right = values > self.threshold.take(nodes)
        if has_blanks:
            right |= np.isnan(values) & self.blank_right.take(nodes)
        if len(self.words):
            at = np.flatnonzero(self.n_words.take(nodes))
            right[at] = ~self._in_set(nodes[at], values[at])
        return right

    def _walk(self, x: Floats) -> Indexes:
        cells, children = x.ravel(), self.children.ravel()
        nodes = np.tile(self.roots, len(x))
        offsets = np.repeat(np.arange(len(x)) * x.shape[1], len(self.roots))
        leaves, walking = nodes.copy(), np.arange(len(nodes))
        has_blanks = bool(np.isnan(cells).any())
        while len(walking):
            for _ in range(4):  # setting the finished walks aside costs as much as a step
                values = cells.take(offsets + self.feature.take(nodes))
                nodes = children.take(2 * nodes + self.goes_right(nodes, values, has_blanks))
            leaves[walking] = nodes
            going = np.flatnonzero(children.take(2 * nodes) != nodes)
            walking, nodes, offsets = walking[going], nodes[going], offsets[going]
        return leaves.reshape(len(x), len(self.roots))

    def _in_set(self, nodes: Indexes, values: Floats) -> NDArray[np.bool_]:
        listed = (values >= 0) & (values < 32 * self.n_words[nodes])
        codes = np.where(listed, values, 0).astype(np.intp)
        return listed & (self.words[self.first_word[nodes] + codes // 32] >> codes % 32 & 1 == 1)

    def _path_matrix(self, output: int, n_features: int) -> Any:
        """(nodes, features): what each feature adds between the root and the node."""
        from scipy.sparse import csr_array

        nodes = len(self.feature)
        parent, child = np.repeat(self.splits, 2), self.children[self.splits].ravel()
        change = self.values[child, output] - self.values[parent, output]
        paths = csr_array((change, (child, self.feature[parent])), (nodes, n_features))
        ancestor = csr_array((np.ones(len(child)), (child, parent)), (nodes, nodes))
        while ancestor.nnz:  # each round doubles the length of the paths
            paths, ancestor = paths + ancestor @ paths, ancestor @ ancestor
        # Multiplying by a dense one is quicker, and where it is this full it is not much larger.
        return paths.toarray() if paths.nnz > nodes * n_features / 4 else paths


def sum_of_trees(values: Floats) -> Floats:
    """Sums (rows, trees, outputs) tree by tree: the order of `sum` depends on the batch."""
    return values.cumsum(axis=1)[:, -1]


def deviation_of_trees(values: Floats) -> Floats:
    """The standard deviation over the trees of (rows, trees)."""
    trees = values.shape[1]
    return np.sqrt(sum_of_trees((values - sum_of_trees(values)[:, None] / trees) ** 2) / trees)
