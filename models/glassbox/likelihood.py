"""The outcome as the ridge solver sees it: weighted, in single precision, and standardised."""

import numpy as np

from ..rows import Floats, Problem, Rows
from .bases import Singles

LONGEST_STEP = 4.0  # of a score: further off, the loss is nothing like a parabola


class Likelihood:
    """Its scores start at 0: a model's own are `baseline` plus `unit` times them."""

    def __init__(self, rows: Rows, problem: Problem) -> None:
        self.family = problem.family
        self.y, weight = rows.outcome, rows.unit_weights
        self.baseline, self.unit = self.family.best_constant(rows), 1.0
        self._start = self.baseline if rows.offset is None else self.baseline + rows.offset
        if self.family.linear:
            left = self.y - self._start[..., 0]
            self.unit = float(np.sqrt(np.average(left**2, weights=weight))) or 1.0
            self.y = (left / self.unit).astype(np.float32)
        elif (level := self.family.outcome_unit(rows)) != 1:
            self.y, self._start = self.y / level, self._start - np.log(level)
        self._targets = self.family.targets(self.y).astype(np.float32)
        # They add up to the effective number of rows: uneven weights tell less.
        self.weight = (weight / np.mean(weight**2) / problem.design_effect).astype(np.float32)[
            :, None
        ]

    def predicting_y(self, scores: Singles) -> Singles:
        """The family's scores for `y`. Column-major, as sums over classes are faster that way."""
        return scores if self.family.linear else np.add(scores, self._start, order="F")

    def losses(self, scores: Singles) -> Floats:
        losses = self.family.half_deviance(self.predicting_y(scores), self.y)
        return (losses * self.weight.ravel()).astype(np.float64)

    def dispersion(self, scores: Singles) -> float:
        """The weighted sum of the squared Pearson residuals."""
        squares = self.family.dispersion(self.predicting_y(scores), self.y)
        return float(squares.astype(np.float64) @ self.weight.ravel())

    def expected(self, scores: Singles) -> Singles:
        return self.family.mean(self.predicting_y(scores)).astype(np.float32, copy=False)

    def gradient(self, expected: Singles) -> Singles:
        return self.family.gradient(self._targets, expected, self.weight)

    def curvature(self, expected: Singles) -> Singles:
        return self.family.curvature(expected, self.weight)

    def restraint(self, expected: Singles) -> Singles:
        """Curvature to add, so that no row pulls its score further than `LONGEST_STEP`.

        A row of a class that was thought impossible has a full gradient and no curvature.
        """
        if self.family.linear:
            return np.zeros_like(self.weight)
        needed = np.abs(self.gradient(expected)) / LONGEST_STEP
        return np.maximum(needed - self.curvature(expected), 0)
