"""What a fit leaves unexplained, against which new blocks are tried one at a time."""

import numpy as np
from scipy import sparse

from .bases import Singles
from .design import Block
from .evidence import first_penalty
from .ridge import Ridge

FEW_ROWS = 4_000  # below this, the evidence for one term alone is a poor guide
# Outliers fake effects, so a cell's own scatter counts this much beside the model's.
OWN_SCATTER, OWN_SCATTER_OF_FEW = 0.2, 0.5


class Residuals:
    """Its arrays are (rows, scores)."""

    def __init__(self, ridge: Ridge) -> None:
        likelihood = ridge.likelihood
        expected = likelihood.expected(ridge.scores)
        self._located = ridge.located
        self._ones, self._starts = np.ones(len(expected), np.float32), np.arange(len(expected) + 1)
        self.gradient, self._curvature = (
            np.ascontiguousarray(by_row / ridge.noise, np.float32)
            for by_row in (likelihood.gradient(expected), likelihood.curvature(expected))
        )
        scatter = self.gradient**2
        # A fit leaves less scatter on its own rows than it expects, down to none.
        level = max(scatter.sum() / (self._curvature.sum() or 1), 0.25)
        own = OWN_SCATTER_OF_FEW if len(expected) < FEW_ROWS else OWN_SCATTER
        self._scatter = own * scatter + (1 - own) * level * self._curvature

    def weigh(self, block: Block) -> tuple[float, Block]:
        """The evidence for the block, and the block with the penalty that suits it."""
        return first_penalty(block, *self._sums(block, self._scatter))

    def absorb(self, block: Block) -> Singles:
        """Take out what the block explains, so that its near copies lose their evidence.

        Gives the block's coefficients.
        """
        gradient, precision = self._sums(block, self._curvature)
        penalty = 1 / block.variances[:, None]
        coefficients = gradient / (precision + penalty)
        change = block.table(coefficients)[self._located.cells(block.axes)]
        if block.slope:
            change = change * self._located.values(block.slope)[:, None]
        curve = (self._curvature * change**2).sum() + (penalty * coefficients**2).sum()
        length = float((gradient * coefficients).sum() / (curve or 1))
        self.gradient -= length * self._curvature * change
        return length * coefficients

    def _sums(self, block: Block, curvature: Singles) -> tuple[Singles, Singles]:
        values = self._located.values(block.slope).astype(np.float32) if block.slope else self._ones
        cells, shape = self._located.cells(block.axes), (block.n_cells, len(values))
        into_cells = sparse.csc_array((values, cells, self._starts), shape)
        gradient = block.project(into_cells @ self.gradient)
        if block.slope:
            into_cells.data = values**2
        return gradient, block.project_squared(into_cells @ curvature)
