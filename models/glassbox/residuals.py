"""What a fit leaves unexplained, against which new blocks are tried one at a time."""

import numpy as np

from ..rows import Floats
from .bases import Singles
from .design import Block
from .evidence import first_penalty
from .ridge import Ridge

FEW_ROWS = 4_000  # below this, the evidence for one term alone is a poor guide
# Outliers fake effects, so a cell's own scatter counts this much beside the model's.
OWN_SCATTER, OWN_SCATTER_OF_FEW = 0.2, 0.5


class Residuals:
    """Its arrays are (scores, rows)."""

    def __init__(self, ridge: Ridge) -> None:
        likelihood = ridge.likelihood
        expected = likelihood.expected(ridge.scores)
        self._located = ridge.located
        self.gradient = np.ascontiguousarray(likelihood.gradient(expected).T / ridge.noise, float)
        self._curvature = np.ascontiguousarray(
            likelihood.curvature(expected).T / ridge.noise, float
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
        change = block.table(coefficients).T[:, self._located.cells(block.axes)]
        if block.slope:
            change = change * self._located.values(block.slope)
        curve = (self._curvature * change**2).sum() + (penalty * coefficients**2).sum()
        length = float((gradient * coefficients).sum() / (curve or 1))
        self.gradient -= length * self._curvature * change
        return length * coefficients

    def _sums(self, block: Block, curvature: Floats) -> tuple[Singles, Singles]:
        cells, gradient = self._located.cells(block.axes), self.gradient
        if block.slope:
            values = self._located.values(block.slope)
            gradient, curvature = gradient * values, curvature * values**2

        def by_cell(by_row: Floats) -> Singles:
            return np.array([np.bincount(cells, v, block.n_cells) for v in by_row], np.float32).T

        return block.project(by_cell(gradient)), block.project_squared(by_cell(curvature))
