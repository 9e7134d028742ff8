"""A candidate as it would be served (weighted, calibrated, pooled), with its out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...spec.config import Costs, Metric
from ..metrics.classification import best_threshold
from ..predictor import Predictions
from ..rows import Floats, Indexes, Problem, Rows
from .blend import blend_weights
from .calibration import calibrate
from .cross_validation import Trial


@dataclass(frozen=True)
class ValidationRows:
    """The validation rows of some folds, fold after fold, and what counts on them."""

    rows: Rows  # without their matrix
    fold: Indexes
    problem: Problem
    metric: Metric
    costs: Costs | None

    @classmethod
    def of(
        cls,
        rows: Rows,
        places: list[Indexes],
        problem: Problem,
        metric: Metric,
        costs: Costs | None,
    ) -> Self:
        validated = replace(rows, x=rows.x[:, :0]).take(np.concatenate(places))
        fold = np.repeat(np.arange(len(places)), [len(part) for part in places])
        return cls(validated, fold, problem, metric, costs)

    @property
    def absolute(self) -> bool:
        return self.metric == "mae"

    @cached_property
    def weight(self) -> Floats:
        return self.rows.unit_weights

    @cached_property
    def perfect(self) -> float:
        """A loss so small that nothing is gained by going below it."""
        constant = self.problem.family.best_constant(self.rows)
        share = 1e-5 if self.problem.task == "regression" else 5e-3
        return share * self.loss(self.rows.plus_offset(constant))

    def losses(self, scores: Floats) -> Floats:
        return self.problem.family.losses(scores, self.rows.outcome, self.absolute)

    def loss(self, scores: Floats) -> float:
        return float(np.average(self.losses(scores), weights=self.weight))

    def threshold(self, scores: Floats) -> float | None:
        if self.problem.task != "binary":
            return None
        chance, y = self.problem.family.mean(scores)[:, 0], self.rows.outcome
        return best_threshold(chance, y, self.weight, self.metric, self.costs)


@dataclass(frozen=True)
class Entry:
    """Its scores are `shift` plus the weighted sum of its members' scores."""

    algorithm: str
    members: tuple[tuple[float, Trial], ...]
    shift: Floats
    judge: ValidationRows
    plain: Floats  # out of fold
    pooled: Floats  # the same, with every segment's correction

    @cached_property
    def is_pooled(self) -> bool:
        return self.judge.loss(self.pooled) < self.judge.loss(self.plain)

    @property
    def scores(self) -> Floats:
        return self.pooled if self.is_pooled else self.plain

    @cached_property
    def loss(self) -> float:
        return self.judge.loss(self.scores)

    @cached_property
    def threshold(self) -> float | None:
        return self.judge.threshold(self.scores)

    @cached_property
    def predictions(self) -> Predictions:
        return Predictions.of(self.scores, self.judge.problem.family, self.threshold)

    def calibrated(self) -> Self:
        judge = self.judge
        found = calibrate(self.scores, judge.rows, judge.problem, judge.absolute)
        return replace(
            self,
            members=tuple((found.scale * weight, trial) for weight, trial in self.members),
            shift=found.apply(self.shift),
            plain=found.apply(self.plain, judge.rows.offset),
            pooled=found.apply(self.pooled, judge.rows.offset),
        )


def single_entry(trial: Trial, judge: ValidationRows) -> Entry:
    plain = np.vstack([fit.scores for fit in trial.fits])
    pooled = plain + np.vstack([fit.corrections for fit in trial.fits])
    shift = np.zeros(plain.shape[1])
    return Entry(trial.algorithm, ((1.0, trial),), shift, judge, plain, pooled).calibrated()


def blend_entry(entries: Sequence[Entry]) -> Entry:
    judge = entries[0].judge
    weights = blend_weights([e.scores for e in entries], judge.rows, judge.problem, judge.absolute)
    parts = [(float(w), entry) for w, entry in zip(weights, entries, strict=True) if w]
    if len(parts) == 1:
        return replace(parts[0][1], algorithm="blend")
    members = tuple((w * own, trial) for w, entry in parts for own, trial in entry.members)
    shift, plain, pooled = (
        np.sum([w * getattr(entry, name) for w, entry in parts], axis=0)
        for name in ("shift", "plain", "pooled")
    )
    return Entry("blend", members, shift, judge, plain, pooled).calibrated()
