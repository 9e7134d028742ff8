"""Terms before they are fitted, and the linear map from their coefficients to the rows' scores."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse

from ..additive import Axis, Located, Slope, Term
from .bases import Basis, Singles


@dataclass(frozen=True)
class Block:
    """A term to fit: one coefficient for each product of its bases' shapes.

    The ridge penalty is a normal prior. A coefficient's variance is `size` times its shape's
    smoothness to the power `decay`.
    """

    bases: tuple[Basis, ...]
    size: float = 0.01
    decay: float = 1.0

    @cached_property
    def features(self) -> frozenset[int]:
        return frozenset(basis.feature for basis in self.bases)

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(basis.along for basis in self.bases if isinstance(basis.along, Axis))

    @cached_property
    def slope(self) -> Slope | None:
        return next((basis.along for basis in self.bases if isinstance(basis.along, Slope)), None)

    @cached_property
    def n_cells(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @cached_property
    def smoothness(self) -> Singles:
        each = (basis.smoothness for basis in self.bases)
        return reduce(np.multiply.outer, each, np.ones(1, np.float32)).ravel()

    @property
    def variances(self) -> Singles:
        return self.size * self.smoothness**self.decay

    def table(self, coefficients: Singles) -> Singles:
        """(coefficients, scores) to (cells, scores)"""
        return _along_bases((basis.shapes for basis in self.bases), coefficients)

    def project(self, sums: Singles) -> Singles:
        """Sums by cell to sums by coefficient."""
        return _along_bases((basis.transposed for basis in self.bases), sums)

    def project_squared(self, sums: Singles) -> Singles:
        return _along_bases((basis.squared for basis in self.bases), sums)

    def term(self, coefficients: Singles) -> Term:
        table = self.table(coefficients).astype(np.float64)
        return Term(self.axes, table.reshape(*(axis.size for axis in self.axes), -1), self.slope)


def _along_bases(matrices: Iterable[Singles], values: Singles) -> Singles:
    """Multiply by the Kronecker product of `matrices` without forming it."""
    n_scores = values.shape[1]
    for matrix in matrices:  # each product moves its axis from the front to the back
        values = (matrix @ values.reshape(matrix.shape[1], -1)).T
    return values.reshape(n_scores, -1).T


class Design:
    """Rows reach the coefficients through table cells: one sparse entry a row for each block."""

    def __init__(self, blocks: Sequence[Block], located: Located) -> None:
        self.blocks = blocks
        self._cells = _slices(block.n_cells for block in blocks)
        self.spans = _slices(len(block.smoothness) for block in blocks)
        shape = (len(located.x), len(blocks))
        index = np.int32 if math.prod(shape) < 2**31 else np.int64
        columns, values = np.empty(shape, index), np.ones(shape, np.float32)
        for i, block in enumerate(blocks):
            columns[:, i] = located.cells(block.axes) + self._cells[i].start
            if block.slope:
                values[:, i] = located.values(block.slope)
        starts = np.arange(0, columns.size + 1, len(blocks), dtype=index)
        self._matrix = sparse.csr_array(
            (values.ravel(), columns.ravel(), starts), (shape[0], self._cells[-1].stop)
        )
        self._transposed = self._matrix.T

    def scores(self, coefficients: Singles) -> Singles:
        parts = zip(self.blocks, self.spans, strict=True)
        return self._matrix @ np.concatenate([b.table(coefficients[span]) for b, span in parts])

    def project(self, by_row: Singles) -> Singles:
        sums = self._transposed @ by_row
        parts = zip(self.blocks, self._cells, strict=True)
        return np.concatenate([block.project(sums[cells]) for block, cells in parts])

    def project_squared(self, by_row: Singles) -> Singles:
        matrix = self._transposed
        squared = sparse.csc_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
        sums = squared @ by_row
        parts = zip(self.blocks, self._cells, strict=True)
        return np.concatenate([block.project_squared(sums[cells]) for block, cells in parts])


def _slices(lengths: Iterable[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
