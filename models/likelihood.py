"""The outcome as the ridge solver sees it: a loss for each row, with its slope and curvature."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from .rows import Floats, Problem, Rows
from .sides import Singles


@dataclass(frozen=True)
class Likelihood:
    """Its scores start at 0: a model's own are `baseline` plus `unit` times them."""

    problem: Problem
    target: Singles  # (rows, scores): the standardised number, or 0 and 1
    weight: Singles  # (rows, 1)
    baseline: Floats
    unit: float

    @classmethod
    def of(cls, rows: Rows, problem: Problem) -> Self:
        assert rows.y is not None
        weight = _weights(rows)
        unit = 1.0
        if problem.task == "regression":
            baseline = np.average(rows.y, weights=weight, keepdims=True)
            unit = float(np.sqrt(np.average((rows.y - baseline) ** 2, weights=weight))) or 1.0
        else:
            classes = rows.y.astype(np.intp)
            logs = np.log(np.bincount(classes, weight, max(problem.n_classes, 2)) + 0.5)
            baseline = np.diff(logs) if problem.task == "binary" else logs - logs.mean()
        empty = np.empty((0, 1), np.float32)
        return cls(problem, empty, empty, baseline, unit).on(rows)

    def on(self, rows: Rows) -> Self:
        """The same scale for other rows."""
        assert rows.y is not None
        target = rows.y[:, None]
        if self.problem.task == "regression":
            target = np.clip((target - self.baseline) / self.unit, -1e9, 1e9)
        elif self.problem.task == "multiclass":
            target = target == np.arange(self.problem.n_classes)
        weight = _weights(rows)[:, None]
        return replace(self, target=target.astype(np.float32), weight=weight.astype(np.float32))

    def losses(self, scores: Singles) -> Floats:
        if self.problem.task == "regression":
            losses = (scores - self.target) ** 2 / 2
        elif self.problem.task == "binary":
            logits = self._logits(scores) * (1 - 2 * self.target)
            losses = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        else:
            chance = _row_sums(self.expected(scores) * self.target)
            losses = -np.log(np.maximum(chance, 1e-30))
        return (losses * self.weight).ravel().astype(np.float64)

    def expected(self, scores: Singles) -> Singles:
        if self.problem.task == "regression":
            return scores
        if self.problem.task == "binary":
            return expit(self._logits(scores))
        odds = np.exp(np.clip(self._logits(scores), -40, 40))
        return odds / _row_sums(odds)

    def residuals(self, expected: Singles) -> Singles:
        return (self.target - expected) * self.weight

    def curvatures(self, expected: Singles) -> Singles:
        if self.problem.task == "regression":
            return self.weight
        return expected * (1 - expected) * self.weight

    def curve(self, expected: Singles, change: Singles) -> Singles:
        """How much the residuals fall for a small change in the scores."""
        if self.problem.task != "multiclass":
            return self.curvatures(expected) * change
        return expected * (change - _row_sums(expected * change)) * self.weight

    def _logits(self, scores: Singles) -> Singles:
        return scores + self.baseline.astype(np.float32)


def _row_sums(values: Singles) -> Singles:
    return values @ np.ones((values.shape[1], 1), np.float32)  # far faster than sum(axis=1)


def _weights(rows: Rows) -> Floats:
    """Scaled to add up to the effective number of rows, so that their unit does not matter."""
    if rows.weight is None or not rows.weight.any():
        return np.ones(len(rows))
    weight = rows.weight / rows.weight.max()
    return weight * weight.sum() / (weight @ weight)
