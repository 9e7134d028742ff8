"""The weights with which several models' scores are averaged."""

from collections.abc import Sequence

import numpy as np

from . import link
from .folds import sample_places
from .rows import Floats, Problem, Rows

MAX_CELLS = 200_000
SMALLEST_WEIGHT = 0.08  # a lighter member is not worth fitting and scoring


def blend_weights(scores: Sequence[Floats], rows: Rows, problem: Problem, absolute: bool) -> Floats:
    """Not negative, so that monotone members stay monotone, and with a sum of 1."""
    from scipy.optimize import minimize

    places = sample_places(rows, MAX_CELLS // problem.n_scores)
    stacked = np.stack([member[places] for member in scores], axis=-1)
    y, weight = link.outcome(rows)[places], link.unit_weights(rows)[places]

    def loss(weights: Floats) -> float:
        return (weight * link.score_losses(stacked @ weights, y, problem.task, absolute)).sum()

    even = np.full(len(scores), 1 / len(scores))
    unit = min(map(loss, np.eye(len(scores)))) or 1.0
    weights = minimize(
        lambda weights: loss(weights) / unit,
        even,
        method="SLSQP",
        bounds=[(0, 1)] * len(scores),
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
    ).x
    weights = np.where(weights >= SMALLEST_WEIGHT, weights.round(3), 0)
    return weights / weights.sum() if weights.any() else even
