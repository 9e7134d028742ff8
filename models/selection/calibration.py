"""A scale and a shift of the scores, applied only where they help by more than chance would."""

from dataclasses import dataclass

import numpy as np

from ...spec.config import Loss
from ..family import Family
from ..folds import sample_places
from ..rows import Floats, Problem, Rows

MAX_CELLS = 200_000
PRICE = 2.0  # the log-likelihood that each parameter must gain


@dataclass(frozen=True)
class Calibration:
    scale: float
    shift: Floats

    def apply(self, scores: Floats, offset: Floats | None = None) -> Floats:
        """The `offset` within the scores is known, so it keeps its scale."""
        moved = self.scale * scores + self.shift
        return moved if offset is None else moved + (1 - self.scale) * offset


def calibrate(scores: Floats, rows: Rows, problem: Problem, loss: Loss) -> Calibration:
    """From out-of-fold `scores`. A number is only moved: to its total, or its median for MAE."""
    places = sample_places(rows, MAX_CELLS // problem.n_scores)
    scores, rows = scores[places], rows.take(places)
    weight = rows.unit_weights
    if problem.task != "regression":
        return _calibrate_classes(scores, rows, weight / np.mean(weight**2), problem.family)
    family, shift = problem.family, 0.0
    mean = family.mean(scores)[:, 0]
    errors = rows.outcome - mean
    if loss != "mae":
        # Windows of time miss together, so their rows would seem surer than they are.
        if rows.time is None and _is_lopsided(weight * errors):
            shift = family.balancing_shift(scores, rows)
    elif _is_lopsided(weight * np.sign(errors)):
        moves = family.link(np.maximum(rows.outcome, -np.inf if family.linear else mean / 1000))
        pull = weight if family.linear else weight * mean
        shift = np.quantile(moves - scores[:, 0], 0.5, weights=pull, method="inverted_cdf")
    return Calibration(1, np.array([shift]))


def _is_lopsided(errors: Floats) -> bool:
    return bool(abs(errors.sum()) > 2 * np.linalg.norm(errors))


def _calibrate_classes(scores: Floats, rows: Rows, weight: Floats, family: Family) -> Calibration:
    from scipy.optimize import minimize

    y, fitted = rows.outcome, scores if rows.offset is None else scores - rows.offset
    targets, centre = family.targets(y), fitted.mean(axis=0)
    centred = fitted - centre

    def cost(values: Floats) -> tuple[float, Floats]:
        """The prior keeps the scale finite where the classes are separable."""
        moved = scores + values[0] * centred + values[1:]
        errors = -family.gradient(targets, family.mean(moved), weight[:, None])
        loss = weight @ family.losses(moved, y) + values @ values
        return float(loss), np.append((errors * centred).sum(), errors.sum(axis=0)) + 2 * values

    best = np.zeros(1 + family.n_scores)
    lowest = cost(best)[0]
    for shift, parameters in (((0, 0), 1), ((None, None), len(best))):
        bounds = [(-0.99, 3), *[shift] * family.n_scores]
        found = minimize(cost, best, jac=True, bounds=bounds, tol=1e-6)
        if found.fun + PRICE * parameters < lowest:
            best, lowest = found.x, found.fun + PRICE * parameters
    return Calibration(1 + float(best[0]), best[1:] - best[0] * centre)
