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

from ..spec.config import Loss, Metric, Task

if TYPE_CHECKING:
    from .rows import Rows

Floats = NDArray[Any]  # of single or double precision

SMALLEST_PROBABILITY = 1e-15
NEWTON_STEPS = 12
LARGEST_LOG = 200  # of a mean: even its square is finite


@dataclass(frozen=True)
class Family(ABC):
    n_scores: int = 1

    task: ClassVar[Task] = "regression"
    loss: ClassVar[Loss]  # the name of `losses`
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

    def loss_for(self, metric: Metric | None) -> Loss:
        """What models are compared on. F1 and its like are too noisy to decide on."""
        return _METRIC_LOSSES.get(metric or "", self.loss)

    def losses(self, scores: Floats, y: Floats, loss: Loss | None = None) -> Floats:
        """Each row's deviance or log loss, or else another `loss`."""
        if loss in (None, self.loss):
            return 2 * self.half_deviance(scores, y)
        return number_losses(loss or self.loss, y, self.mean(scores)[:, 0])

    def dispersion(self, scores: Floats, y: Floats) -> Floats:
        """Each row's squared Pearson residual."""
        mean = self.mean(scores)
        return (self.gradient(self.targets(y), mean, 1.0) ** 2 / self.curvature(mean, 1.0))[:, 0]

    def outcome_unit(self, rows: Rows) -> float:
        """A solver fits the outcome in this unit, so that its penalties mean the same in any."""
        return 1.0

    def balancing_shift(self, scores: Floats, rows: Rows) -> float:
        """What makes the means add up to the outcomes, where a fit does not by itself."""
        return 0.0

    def labels(self, y: Floats) -> Floats:
        """The outcome as a learner fits it."""
        return y

    def targets(self, y: Floats) -> Floats:
        """The labels in the shape of the mean."""
        return self.labels(y)[:, None]

    def residuals(self, scores: Floats, y: Floats) -> Floats:
        return self.targets(y) - self.mean(scores)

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


class Numeric(Family):
    has_dispersion = True
    known_dispersion: ClassVar[bool] = False  # the likelihood is that of a dispersion of 1

    @abstractmethod
    def saturated_misfit(self, y: Floats, dispersion: Floats) -> Floats:
        """-2 log-likelihood of a perfect prediction."""


class Normal(Numeric):
    loss = "rmse"
    objective: ClassVar = {"objective": "l2"}
    linear = True

    def link(self, mean: Floats) -> Floats:
        return mean

    def mean(self, scores: Floats) -> Floats:
        return scores

    def half_deviance(self, scores: Floats, y: Floats) -> Floats:
        return (y - scores[:, 0]) ** 2 / 2

    def curvature(self, mean: Floats, weight: Any) -> Floats:
        return weight

    def saturated_misfit(self, y: Floats, dispersion: Floats) -> Floats:
        return np.log(2 * np.pi * dispersion)


class Tweedie(Numeric):
    """Effects multiply, and the variance grows as the mean to the `power`. Zeros may be many."""

    power: ClassVar[float] = 1.5
    loss: ClassVar[Loss] = "root_tweedie_deviance"
    objective: ClassVar = {"objective": "tweedie", "tweedie_variance_power": power}

    def link(self, mean: Floats) -> Floats:
        return np.log(np.maximum(mean, np.exp(-LARGEST_LOG)))

    def mean(self, scores: Floats) -> Floats:
        return np.exp(np.clip(scores, -LARGEST_LOG, LARGEST_LOG))

    def half_deviance(self, scores: Floats, y: Floats) -> Floats:
        root = np.sqrt(self.mean(scores)[:, 0])
        return 2 * (np.sqrt(np.maximum(y, 0)) - root) ** 2 / root

    def curvature(self, mean: Floats, weight: Any) -> Floats:
        return mean ** (2 - self.power) * weight

    def gradient(self, targets: Floats, mean: Floats, weight: Any) -> Floats:
        return (targets - mean) / mean ** (self.power - 1) * weight

    def saturated_misfit(self, y: Floats, dispersion: Floats) -> Floats:
        """By the saddlepoint approximation; exact for a zero."""
        return np.log(np.where(y > 0, 2 * np.pi * dispersion * np.abs(y) ** self.power, 1))

    def labels(self, y: Floats) -> Floats:
        """A stray negative outcome is fitted as zero. It still counts in the total."""
        return np.maximum(y, 0)

    def outcome_unit(self, rows: Rows) -> float:
        return float(np.average(self.labels(rows.outcome), weights=rows.unit_weights)) or 1.0

    def balancing_shift(self, scores: Floats, rows: Rows) -> float:
        weight = rows.unit_weights
        actual, expected = weight @ rows.outcome, weight @ self.mean(scores)[:, 0]
        return float(np.log(actual / expected)) if actual > 0 else 0.0

    def best_constant(self, rows: Rows) -> Floats:
        """Total over total exposure. Where all outcomes are zero, as if one more row were 1."""
        weight = rows.unit_weights
        exposure = self.mean(rows.plus_offset(np.zeros(1)))[:, 0]
        total = weight @ self.labels(rows.outcome) or 1
        return self.link(np.array([total / (weight @ exposure)]))


class Poisson(Tweedie):
    """For counts. Their noise may be larger than a true Poisson's."""

    power, known_dispersion = 1, True
    loss = "root_poisson_deviance"
    objective: ClassVar = {"objective": "poisson", "poisson_max_delta_step": 0.1}

    def half_deviance(self, scores: Floats, y: Floats) -> Floats:
        mean, y = self.mean(scores)[:, 0], np.maximum(y, 0)
        return y * np.log(np.where(y > 0, y / mean, 1)) - y + mean

    def saturated_misfit(self, y: Floats, dispersion: Floats) -> Floats:
        from scipy.special import gammaln, xlogy

        return 2 * (gammaln(y + 1) - xlogy(y, y) + y) / dispersion


class Gamma(Tweedie):
    """For positive amounts, whose errors are a share of their size."""

    power = 2
    loss = "root_gamma_deviance"
    objective: ClassVar = {"objective": "gamma"}

    def half_deviance(self, scores: Floats, y: Floats) -> Floats:
        """New rows may hold a zero, which counts as a tiny share of its prediction."""
        share = np.where(y > 0, y / self.mean(scores)[:, 0], 1e-3)
        return share - 1 - np.log(share)

    def saturated_misfit(self, y: Floats, dispersion: Floats) -> Floats:
        from scipy.special import gammaln

        shape = 1 / dispersion
        return 2 * (gammaln(shape) - shape * np.log(shape) + shape + self.link(y))


class Categorical(Family):
    """`y` is the index of a class."""

    loss = "log_loss"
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

    def losses(self, scores: Floats, y: Floats, loss: Loss | None = None) -> Floats:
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

    def losses(self, scores: Floats, y: Floats, loss: Loss | None = None) -> Floats:
        return log_losses(self.mean(scores), y)

    def hessian_times(self, change: Floats, mean: Floats, weight: Floats) -> Floats:
        return mean * (change - np.einsum("ij,ij->i", mean, change)[:, None]) * weight

    def targets(self, y: Floats) -> Floats:
        return (y[:, None] == np.arange(self.n_scores)).astype(float)


# By the name that is stored. The first of a task is its default.
FAMILIES: dict[str, type[Family]] = {
    kind.__name__: kind for kind in (Normal, Poisson, Gamma, Tweedie, Binomial, Multinomial)
}
NUMBER_FAMILIES = {kind.__name__.lower(): kind() for kind in (Normal, Poisson, Gamma, Tweedie)}
_METRIC_LOSSES: dict[str, Loss] = {
    "r2": "rmse", "rmse": "rmse", "mse": "rmse", "mae": "mae", "rmsle": "rmsle",
}  # fmt: skip


def default_family(task: Task, n_classes: int = 0) -> Family:
    kind = next(kind for kind in FAMILIES.values() if kind.task == task)
    return kind(n_classes if task == "multiclass" else 1)


def number_losses(loss: Loss, y: Floats, predicted: Floats) -> Floats:
    """Of any model's predictions, so one of zero or less counts as the least positive outcome."""
    if loss in ("rmse", "mae"):
        return np.abs(y - predicted) ** (1 if loss == "mae" else 2)
    if loss == "rmsle":
        return (np.log1p(y.clip(0)) - np.log1p(predicted.clip(0))) ** 2
    family = next(family for family in NUMBER_FAMILIES.values() if family.loss == loss)
    least = y[y > 0].min() if (y > 0).any() else 1.0
    return family.losses(family.link(np.where(predicted > 0, predicted, least))[:, None], y)


def log_losses(chances: Floats, y: Floats) -> Floats:
    return -np.log(chances[np.arange(len(y)), y.astype(int)].clip(SMALLEST_PROBABILITY))
