"""90% intervals: the size of a miss by series and distance, and how far misses reach beyond it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..family import Floats
from .terms import Terms

TAILS = (0.05, 0.95)
STEPS = 8
# Of the log of a miss, by each of `_inputs`: where there are no cells to learn from.
USUAL = np.array([0, 1, 0, 0, 0.25, 0, 0, 0])
DISTANCE = slice(4, 6)
LEAST_WIDENING, WIDENING_BEYOND = 0.02, 0.3  # powers of the distance
DOUBT = 30  # outcomes, that `USUAL` is worth


@dataclass(frozen=True)
class Intervals:
    """Where effects multiply, misses are taken between square roots, so that an interval leans."""

    weights: Floats
    reach: Floats  # below and above

    def around(self, forecast: Floats, terms: Terms, ahead: int) -> Floats:
        """(2, cells), in units of size."""
        beyond = np.maximum(terms.distance / ahead, 1) ** WIDENING_BEYOND
        miss = np.exp((_inputs(forecast, terms) * self.weights).sum(axis=1)) * beyond
        ends = _evened(forecast, terms.multiplies) + self.reach[:, None] * miss
        return np.maximum(ends, 0) ** 2 if terms.multiplies else ends

    def widened(self, factor: float) -> Self:
        return replace(self, reach=self.reach * factor)


def fit_intervals(
    forecast: Floats, terms: Terms, y: Floats, recency: Floats, outcomes: int
) -> Intervals:
    if not len(y):
        return Intervals(USUAL, np.array([-2.0, 2.0]))
    x, missed = (
        _inputs(forecast, terms),
        _evened(y, terms.multiplies) - _evened(forecast, terms.multiplies),
    )
    weight, weights = recency / recency.sum(), USUAL.copy()
    weights[0] = np.log(np.mean(np.minimum(np.abs(missed) / np.exp(x @ USUAL), 30)) + 1e-9)
    penalty = np.diag((np.arange(len(USUAL)) > 0) * (DOUBT / outcomes + 1e-3))
    solve = np.linalg.inv((x.T * weight) @ x + penalty)
    for _ in range(STEPS):
        excess = np.minimum(np.abs(missed) / np.exp(x @ weights), 6) - 1
        weights += solve @ (x.T @ (weight * excess) - penalty @ (weights - USUAL))
    weights[DISTANCE] = np.maximum(weights[DISTANCE], [LEAST_WIDENING, 0])
    ratios = missed / np.exp(x @ weights)
    low, high = np.quantile(ratios, TAILS, weights=weight, method="inverted_cdf")
    # The same cells fitted the forecast, which flatters it where they are few.
    return Intervals(weights, np.array([min(low, 0), max(high, 0)]) * (1 + 5 / outcomes))


def widening(forecast: Floats, actual: Floats, multiplies: bool) -> float:
    """Half of the way to the factor at which these intervals would have covered as promised."""
    (middle, low, high), y = _evened(forecast, multiplies), _evened(actual, multiplies)
    reach = np.where(y > middle, high, low) - middle
    if (reach != 0).sum() < DOUBT:
        return 1.0
    needed = np.quantile((y - middle)[reach != 0] / reach[reach != 0], TAILS[1] - TAILS[0])
    return float(np.sqrt(np.clip(needed, 0.25, 4)))


def _evened(values: Floats, multiplies: bool) -> Floats:
    return np.sqrt(np.maximum(values, 0)) if multiplies else values


def _inputs(forecast: Floats, terms: Terms) -> Floats:
    noise, far = np.log(terms.noise + 1e-4), np.log(terms.distance + terms.stale)
    height = np.log(np.maximum(forecast, 0) + 0.02) if terms.multiplies else np.zeros(len(terms))
    spread = np.log(terms.spread + terms.noise + 1e-4) - noise
    moved = np.abs(terms.effects[:, : terms.inputs].sum(axis=1)).clip(max=2)
    inputs = [np.ones(len(terms)), noise, spread, height, far, far * terms.rate, terms.rate, moved]
    return np.column_stack(inputs).astype(float)
