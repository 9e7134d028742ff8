"""The outcome as the ridge solver sees it: a loss for each row, with its slope and curvature."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from .. import link
from ..rows import Floats, Problem, Rows
from .bases import Singles


@dataclass(frozen=True)
class Likelihood:
    """Its scores start at 0: a model's own are `baseline` plus `unit` times them."""

    problem: Problem
    rows: Rows
    baseline: Floats
    unit: float

    @classmethod
    def of(cls, rows: Rows, problem: Problem) -> Self:
        baseline, unit = link.no_skill_scores(rows, problem), 1.0
        if problem.task == "regression":
            squares = (link.outcome(rows) - baseline) ** 2
            unit = float(np.sqrt(np.average(squares, weights=link.unit_weights(rows)))) or 1.0
        return cls(problem, rows, baseline, unit)

    @cached_property
    def target(self) -> Singles:
        """(rows, scores): the standardised number, or 0 and 1"""
        target = link.targets(link.outcome(self.rows), self.problem)
        if self.problem.task == "regression":
            target = (target - self.baseline) / self.unit
        return target.astype(np.float32)

    @cached_property
    def weight(self) -> Singles:
        """(rows, 1), adding up to the effective number of rows: uneven weights tell less."""
        weight = link.unit_weights(self.rows)[:, None]
        return (weight / np.mean(weight**2)).astype(np.float32)

    def losses(self, scores: Singles) -> Floats:
        if self.problem.task == "regression":
            losses = (scores - self.target).ravel() ** 2 / 2
        elif self.problem.task == "binary":
            losses = link.score_losses(self._logits(scores), link.outcome(self.rows), "binary")
        else:  # with no floor under the probability, or a wild step would cost too little
            logits = self._logits(scores)
            logits -= logits.max(axis=1, keepdims=True)
            losses = np.log(np.exp(logits).sum(axis=1)) - np.einsum("ij,ij->i", logits, self.target)
        return (losses * self.weight.ravel()).astype(np.float64)

    def expected(self, scores: Singles) -> Singles:
        if self.problem.task == "regression":
            return scores
        return link.means(self._logits(scores), self.problem.task).astype(np.float32)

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
        mean_change = np.einsum("ij,ij->i", expected, change)[:, None]
        return expected * (change - mean_change) * self.weight

    def _logits(self, scores: Singles) -> Floats:
        return np.add(scores, self.baseline, order="F")  # sums over classes are faster this way
