"""Choosing a block's penalty by its evidence: the marginal likelihood, in nats, over no block.

Coefficients are taken as independent, which their uncorrelated shapes make nearly true.
"""

from dataclasses import replace

import numpy as np

from .design import Block
from .sides import Singles

ANY_SIZE = np.float32(4.0) ** np.arange(-10, 2, dtype=np.float32)
NEARBY = np.float32(2.0) ** np.arange(-3, 4, dtype=np.float32)
DECAYS = (0.5, 1.0, 1.5, 2.0)
LARGEST_SIZE = 16.0  # keeps the log-odds finite where the classes can be told apart exactly


def first_penalty(block: Block, pull: Singles, precision: Singles) -> tuple[float, Block]:
    """`pull` and `precision` are the log-likelihood's slope and curvature at coefficients of 0."""
    return _best(block, pull, precision, ANY_SIZE, (block.decay,))


def better_penalty(block: Block, pull: Singles, precision: Singles) -> tuple[float, Block]:
    sizes = np.minimum(block.size * NEARBY, LARGEST_SIZE)
    decays = DECAYS if block.smoothness.min() < 1 else (block.decay,)
    return _best(block, pull, precision, sizes, decays)


def _best(
    block: Block, pull: Singles, precision: Singles, sizes: Singles, decays: tuple[float, ...]
) -> tuple[float, Block]:
    best = (-np.inf, block.size, block.decay)
    for decay in decays:
        shape = block.smoothness[:, None] ** decay
        signal = sizes[:, None] * (shape * precision).ravel()
        explained = (1 / (1 + signal)) @ (shape * pull**2).ravel() * sizes
        evidence = (explained - np.log(1 + signal).sum(axis=1)) / 2
        at = evidence.argmax()
        best = max(best, (float(evidence[at]), float(sizes[at]), decay))
    return best[0], replace(block, size=best[1], decay=best[2])
