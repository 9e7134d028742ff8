"""A candidate as it would be served (weighted, calibrated, pooled), with its out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...spec.config import Costs, Loss, Metric
from ..algorithms import BLEND
from ..groups import Groups
from ..metrics.classification import best_threshold
from ..predictor import Predictions
from ..rows import Floats, Indexes, Problem, Rows
from .blend import blend_weights
from .calibration import calibrate
from .cross_validation import CrossValidation


@dataclass(frozen=True)
class ValidationRows:
    """The validation rows of some folds, fold after fold, and what counts on them."""

    rows: Rows  # without their matrix
    fold: Indexes
    problem: Problem
    metric: Metric
    costs: Costs | None
    weight: Floats  # the rows' own, with each segment put on its own scale

    def take(self, places: Indexes | slice) -> Self:
        rows, fold, weight = self.rows.take(places), self.fold[places], self.weight[places]
        return replace(self, rows=rows, fold=fold, weight=weight)

    @property
    def judged_by(self) -> Loss:
        return self.problem.family.loss_for(self.metric)

    @cached_property
    def perfect(self) -> float:
        """A loss so small that nothing is gained by going below it."""
        constant = self.problem.family.best_constant(self.rows)
        share = 1e-5 if self.problem.task == "regression" else 5e-3
        return share * self.loss(self.rows.plus_offset(constant))

    def losses(self, scores: Floats) -> Floats:
        return self.problem.family.losses(scores, self.rows.outcome, self.judged_by)

    def loss(self, scores: Floats) -> float:
        return float(np.average(self.losses(scores), weights=self.weight))

    def gain(self, scores: Floats, rival: Floats) -> tuple[float, float]:
        """The loss that `scores` save against `rival`, and its standard error."""
        whole = Groups.of(np.zeros(len(scores), dtype=np.intp), 1, self.weight)
        gain, error = whole.mean_and_error(self.losses(rival) - self.losses(scores))
        return float(gain[0]), float(error[0])

    def threshold(self, scores: Floats) -> float | None:
        if self.problem.task != "binary":
            return None
        chance, y = self.problem.family.mean(scores)[:, 0], self.rows.outcome
        return best_threshold(chance, y, self.weight, self.metric, self.costs)


@dataclass(frozen=True)
class Candidate:
    """Its scores are `shift` plus the weighted sum of its members' scores."""

    algorithm: str
    members: tuple[tuple[float, CrossValidation], ...]
    shift: Floats
    validation: ValidationRows
    plain: Floats  # out of fold
    pooled: Floats  # the same, with every segment's correction

    @property
    def leader(self) -> CrossValidation:
        """The member with the most weight."""
        return max(self.members, key=lambda member: member[0])[1]

    @cached_property
    def is_pooled(self) -> bool:
        return self.validation.loss(self.pooled) < self.validation.loss(self.plain)

    @property
    def scores(self) -> Floats:
        return self.pooled if self.is_pooled else self.plain

    @cached_property
    def loss(self) -> float:
        return self.validation.loss(self.scores)

    @cached_property
    def threshold(self) -> float | None:
        return self.validation.threshold(self.scores)

    @cached_property
    def predictions(self) -> Predictions:
        return Predictions.of(self.scores, self.validation.problem.family, self.threshold)

    def calibrated(self) -> Self:
        validation = self.validation
        found = calibrate(self.scores, validation.rows, validation.problem, validation.judged_by)
        return replace(
            self,
            members=tuple((found.scale * weight, cv) for weight, cv in self.members),
            shift=found.apply(self.shift),
            plain=found.apply(self.plain, validation.rows.offset),
            pooled=found.apply(self.pooled, validation.rows.offset),
        )


def single_candidate(cv: CrossValidation, validation: ValidationRows) -> Candidate:
    plain = np.vstack([fit.scores for fit in cv.fits])
    pooled = plain + np.vstack([fit.corrections for fit in cv.fits])
    shift = np.zeros(plain.shape[1])
    return Candidate(cv.algorithm, ((1.0, cv),), shift, validation, plain, pooled).calibrated()


def blend_candidate(candidates: Sequence[Candidate]) -> Candidate:
    validation = candidates[0].validation
    scores = [candidate.scores for candidate in candidates]
    rows = replace(validation.rows, weight=validation.weight)
    weights = blend_weights(scores, rows, validation.problem, validation.judged_by)
    parts = [(float(w), candidate) for w, candidate in zip(weights, candidates, strict=True) if w]
    if len(parts) == 1:
        return replace(parts[0][1], algorithm=BLEND)
    members = tuple((w * own, cv) for w, candidate in parts for own, cv in candidate.members)
    shift, plain, pooled = (
        np.sum([w * getattr(candidate, name) for w, candidate in parts], axis=0)
        for name in ("shift", "plain", "pooled")
    )
    return Candidate(BLEND, members, shift, validation, plain, pooled).calibrated()
