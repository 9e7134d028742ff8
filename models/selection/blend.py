"""The weights with which several models' scores are averaged."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Loss
from ..folds import sample_places
from ..rows import Floats, Problem, Rows

MAX_CELLS = 50_000
WORTH = 0.002  # the share of the loss that a member must save to be worth fitting and scoring


def blend_weights(
    scores: Sequence[Floats], rows: Rows, problem: Problem, judged_by: Loss
) -> Floats:
    """Not negative, so that monotone members stay monotone, and with a sum of 1."""
    places = sample_places(rows, MAX_CELLS // problem.n_scores)
    stacked = np.stack([member[places] for member in scores], axis=-1)
    y, weight = rows.outcome[places], rows.unit_weights[places]

    def loss(weights: Floats) -> float:
        return (weight * problem.family.losses(stacked @ weights, y, judged_by)).sum()

    weights = _best_mix(loss, np.ones(len(scores), dtype=bool))
    for member in weights.argsort(kind="stable")[:-1]:
        others = (weights > 0) & (np.arange(len(scores)) != member)
        if weights[member] and others.any():
            without = _best_mix(loss, others)
            weights = without if loss(without) <= (1 + WORTH) * loss(weights) else weights
    return weights


def _best_mix(loss: Callable[[Floats], float], allowed: NDArray[np.bool_]) -> Floats:
    from scipy.optimize import minimize

    even = allowed / allowed.sum()
    unit = loss(even) or 1.0
    weights = minimize(
        lambda weights: loss(weights) / unit,
        even,
        method="SLSQP",
        bounds=[(0, int(free)) for free in allowed],
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
    ).x.round(3)
    return weights / weights.sum() if weights.sum() > 0 else even
