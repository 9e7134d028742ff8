"""The outcome's distribution: its link, its loss, and the loss's slope and curvature.

Learners work on scores, the link of the expected outcome, and know the outcome only through a
`Family`. Scores, means and targets are (rows, scores); `y` is (rows,).
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..spec.config import Task

if TYPE_CHECKING:
    from .rows import Rows

Floats = NDArray[Any]  # of single or double precision

SMALLEST_PROBABILITY = 1e-15
NEWTON_STEPS = 12


@dataclass(frozen=True)
class Family(ABC):
    n_scores: int = 1

    task: ClassVar[Task] = "regression"
    objective: ClassVar[dict[str, Any]]  # LightGBM's settings for this loss
    bounds: ClassVar[tuple[float, float]] = (0, np.inf)  # of the mean
    # Scores are in the outcome's unit, and the loss is a parabola. So the outcome can be
    # standardised, and no Newton step overshoots.
    linear: ClassVar[bool] = False
    has_dispersion: ClassVar[bool] = False  # the noise has a size that the mean does not fix
    damping: ClassVar[float] = 1.0  # of a Newton step that moves each score as if it were alone

    @abstractmethod
    def link(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def mean(self, scores: Floats) -> Floats:
        """The inverse of the link: the expected number, or each score's probability."""

    @abstractmethod
    def half_deviance(self, scores: Floats, y: Floats) -> Floats:
        """Each row's negative log-likelihood, beyond that of a perfect prediction."""

    @abstractmethod
    def curvature(self, mean: Floats, weight: Any) -> Floats:
        """The expected second derivative of `half_deviance` by each score."""

    def gradient(self, targets: Floats, mean: Floats, weight: Any) -> Floats:
        """Of the log-likelihood, by each score. This form holds for a canonical link."""
        return (targets - mean) * weight

    def hessian_times(self, change: Floats, mean: Floats, weight: Floats) -> Floats:
        return self.curvature(mean, weight) * change

    def losses(self, scores: Floats, y: Floats, absolute: bool = False) -> Floats:
        """What models are compared on, for each row: log loss, deviance or `absolute` error."""
        if absolute:
            return np.abs(y - self.mean(scores)[:, 0])
        return 2 * self.half_deviance(scores, y)

    def targets(self, y: Floats) -> Floats:
        """The outcome in the shape of the mean."""
        return y[:, None]

    def residuals(self, scores: Floats, y: Floats) -> Floats:
        return self.targets(y) - self.mean(scores)

    def to_interval_scale(self, values: Floats) -> Floats:
        """Outcomes on the scale on which errors are about symmetric."""
        return values

    def from_interval_scale(self, values: Floats) -> Floats:
        return values

    def best_constant(self, rows: Rows) -> Floats:
        """(scores,): the best that can be added to the rows' offset without any feature."""
        weight = rows.unit_weights
        constant = self.link(self._average(rows.outcome, weight))[-self.n_scores :]
        if rows.offset is None:
            return constant
        constant = constant - np.average(rows.offset, axis=0, weights=weight)
        targets, weight = self.targets(rows.outcome), weight[:, None]
        for _ in range(0 if self.linear else NEWTON_STEPS):
            mean = self.mean(rows.offset + constant)
            gradient, curvature = self.gradient(targets, mean, weight), self.curvature(mean, weight)
            step = gradient.sum(axis=0) / (curvature.sum(axis=0) + SMALLEST_PROBABILITY)
            constant += self.damping * step.clip(-1, 1)
        return constant

    def _average(self, y: Floats, weight: Floats) -> Floats:
        return np.array([np.average(y, weights=weight)])


class Normal(Family):
    objective: ClassVar = {"objective": "l2"}
    linear = has_dispersion = True

    def link(self, mean: Floats) -> Floats:
        return mean

    def mean(self, scores: Floats) -> Floats:
        return scores

    def half_deviance(self, scores: Floats, y: Floats) -> Floats:
        return (y - scores[:, 0]) ** 2 / 2

    def curvature(self, mean: Floats, weight: Any) -> Floats:
        return weight


class Categorical(Family):
    """`y` is the index of a class."""

    bounds = (0, 1)

    def probabilities(self, scores: Floats) -> Floats:
        """(rows, classes)"""
        return self.mean(scores)

    def curvature(self, mean: Floats, weight: Any) -> Floats:
        return mean * (1 - mean) * weight

    def _average(self, y: Floats, weight: Floats) -> Floats:
        """A class without rows keeps a small probability."""
        counts = np.bincount(y.astype(int), weight, max(self.n_scores, 2)).clip(0.5)
        return counts / counts.sum()


class Binomial(Categorical):
    """The score is the log-odds of class 1."""

    task = "binary"
    objective: ClassVar = {"objective": "binary"}

    def link(self, mean: Floats) -> Floats:
        mean = mean.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        return np.log(mean / (1 - mean))

    def mean(self, scores: Floats) -> Floats:
        return 1 / (1 + np.exp(-np.clip(scores, -700, 700)))

    def probabilities(self, scores: Floats) -> Floats:
        return self.mean(np.hstack([-scores, scores]))

    def half_deviance(self, scores: Floats, y: Floats) -> Floats:
        return np.logaddexp(0, (1 - 2 * y) * scores[:, 0])

    def losses(self, scores: Floats, y: Floats, absolute: bool = False) -> Floats:
        return self.half_deviance(scores, y)


class Multinomial(Categorical):
    """One logit for each class."""

    task = "multiclass"
    objective: ClassVar = {"objective": "multiclass"}
    damping = 0.7

    def link(self, mean: Floats) -> Floats:
        return np.log(mean.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))

    def mean(self, scores: Floats) -> Floats:
        # Row-major, so that a row's sum is taken in the same order in any batch.
        odds = np.exp(scores - scores.max(axis=1, keepdims=True), order="C")
        return odds / odds.sum(axis=1, keepdims=True)

    def half_deviance(self, scores: Floats, y: Floats) -> Floats:
        """With no floor under the probability, or a solver's wild step would cost too little."""
        logits = scores - scores.max(axis=1, keepdims=True)
        return np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(y)), y.astype(int)]

    def losses(self, scores: Floats, y: Floats, absolute: bool = False) -> Floats:
        return log_losses(self.mean(scores), y)

    def hessian_times(self, change: Floats, mean: Floats, weight: Floats) -> Floats:
        return mean * (change - np.einsum("ij,ij->i", mean, change)[:, None]) * weight

    def targets(self, y: Floats) -> Floats:
        return (y[:, None] == np.arange(self.n_scores)).astype(float)


# By the name that is stored. The first of a task is its default.
FAMILIES: dict[str, type[Family]] = {
    kind.__name__: kind for kind in (Normal, Binomial, Multinomial)
}


def default_family(task: Task, n_classes: int = 0) -> Family:
    kind = next(kind for kind in FAMILIES.values() if kind.task == task)
    return kind(n_classes if task == "multiclass" else 1)


def log_losses(chances: Floats, y: Floats) -> Floats:
    return -np.log(chances[np.arange(len(y)), y.astype(int)].clip(SMALLEST_PROBABILITY))
