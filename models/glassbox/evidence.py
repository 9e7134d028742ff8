"""Choosing a block's penalty by its evidence: the marginal likelihood, in nats, over no block.

Coefficients are taken as independent, which their uncorrelated shapes make nearly true.
"""

from dataclasses import replace

import numpy as np

from .bases import Singles
from .design import Block

ANY_SIZE = np.float32(4.0) ** np.arange(-10, 2, dtype=np.float32)
NEARBY = np.float32(2.0) ** np.arange(-3, 4, dtype=np.float32)
DECAYS = (0.5, 1.0, 1.5, 2.0)
LEANING = 0.35
LARGE_SIZE = 10.0


def first_penalty(block: Block, gradient: Singles, precision: Singles) -> tuple[float, Block]:
    """`gradient` and `precision` are the log-likelihood's, at coefficients of 0."""
    return _best(block, gradient, precision, ANY_SIZE, (block.decay,))


def better_penalty(block: Block, gradient: Singles, precision: Singles) -> tuple[float, Block]:
    sizes = block.size * NEARBY
    decays = DECAYS if block.smoothness.min() < 1 else (block.decay,)
    return _best(block, gradient, precision, sizes, decays)


def _best(
    block: Block, gradient: Singles, precision: Singles, sizes: Singles, decays: tuple[float, ...]
) -> tuple[float, Block]:
    # Weak effects are more common than none, and huge ones rare: without the second belief,
    # log-odds would grow without end where the classes can be told apart exactly.
    prior = LEANING * np.log(sizes) * (len(block.bases) == 1) - sizes / LARGE_SIZE
    options = []
    for decay in decays:
        shape = block.smoothness[:, None] ** decay
        doubt = 1 + sizes[:, None] * (shape * precision).ravel()
        explained = (1 / doubt) @ (shape * gradient**2).ravel() * sizes
        evidence = (explained - np.log(doubt).sum(axis=1)) / 2
        at = (evidence + prior).argmax()
        options.append((evidence[at] + prior[at], float(evidence[at]), float(sizes[at]), decay))
    _, evidence, size, decay = max(options)
    return evidence, replace(block, size=size, decay=decay)
