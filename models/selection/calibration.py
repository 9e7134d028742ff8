"""A scale and a shift of the scores, applied only where they help by more than chance would."""

from dataclasses import dataclass

import numpy as np

from .. import link
from ..folds import sample_places
from ..rows import Floats, Problem, Rows

MAX_CELLS = 200_000
PRICE = 2.0  # the log-likelihood that each parameter must gain


@dataclass(frozen=True)
class Calibration:
    scale: float
    shift: Floats

    def apply(self, scores: Floats) -> Floats:
        return self.scale * scores + self.shift


def calibrate(scores: Floats, rows: Rows, problem: Problem, absolute: bool) -> Calibration:
    """From out-of-fold `scores`. A number is only moved to the median, for the `absolute` error."""
    places = sample_places(rows, MAX_CELLS // problem.n_scores)
    scores, y, weight = scores[places], link.outcome(rows)[places], link.unit_weights(rows)[places]
    if problem.task != "regression":
        return _calibrate_classes(scores, y, weight / np.mean(weight**2), problem)
    errors = y - scores[:, 0]
    imbalance = abs(weight @ np.sign(errors)) / np.linalg.norm(weight)
    if absolute and imbalance > 2:
        return Calibration(1, np.quantile(errors, [0.5], weights=weight, method="inverted_cdf"))
    return Calibration(1, np.zeros(1))


def _calibrate_classes(scores: Floats, y: Floats, weight: Floats, problem: Problem) -> Calibration:
    from scipy.optimize import minimize

    targets, centre = link.targets(y, problem), scores.mean(axis=0)
    centred = scores - centre

    def cost(values: Floats) -> tuple[float, Floats]:
        """The prior keeps the scale finite where the classes are separable."""
        moved = scores + values[0] * centred + values[1:]
        errors = (link.means(moved, problem.task) - targets) * weight[:, None]
        loss = weight @ link.score_losses(moved, y, problem.task) + values @ values
        return float(loss), np.append((errors * centred).sum(), errors.sum(axis=0)) + 2 * values

    best = np.zeros(1 + problem.n_scores)
    lowest = cost(best)[0]
    for shift, parameters in (((0, 0), 1), ((None, None), len(best))):
        bounds = [(-0.99, 3), *[shift] * problem.n_scores]
        found = minimize(cost, best, jac=True, bounds=bounds, tol=1e-6)
        if found.fun + PRICE * parameters < lowest:
            best, lowest = found.x, found.fun + PRICE * parameters
    return Calibration(1 + float(best[0]), best[1:] - best[0] * centre)
