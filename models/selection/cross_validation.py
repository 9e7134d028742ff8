"""Cross-validation: each learner's fits on the folds, and its scores on the rows they left out."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..additive import Additive
from ..algorithms import ALGORITHMS, Traits
from ..family import Tweedie
from ..learner import UNLIMITED, Allowance, Fit, Learner
from ..model import weighted_sum
from ..rows import Floats, Indexes, Problem, Rows
from ..segments.pooling import Correction, correction_specs, fit_correction
from ..shrinkage import EffectSpec, Sums


@dataclass(frozen=True)
class FoldRows:
    """One fold's rows, or a sample of them, with the outcome as the learners see it."""

    training: Rows
    validation: Rows
    places: Indexes  # of the validation rows
    trend: Additive | None  # it is in their offset
    n_segments: int


@dataclass(frozen=True)
class FoldFit:
    fitted: Fit
    correction: Correction | None
    scores: Floats  # on the validation rows, with their offset
    corrections: Floats  # what pooling adds to them
    seconds: float


@dataclass
class CrossValidation:
    """A learner's fits so far, on the first of the `splits` or on all of them."""

    algorithm: str
    splits: list[FoldRows] = field(default_factory=list)
    fits: list[FoldFit] = field(default_factory=list)
    seconds: float = 0
    note: str = ""

    @property
    def traits(self) -> Traits:
        return ALGORITHMS[self.algorithm]

    @property
    def params(self) -> Any:
        """None before the search, which is the first fit."""
        return self.fits[0].fitted.params if self.fits else None


def fit_fold(
    learner: Learner,
    split: FoldRows,
    problem: Problem,
    params: Any,
    allowance: Allowance = UNLIMITED,
) -> FoldFit:
    """Without `params`, it searches for them."""
    began = time.monotonic()
    training, validation = split.training, split.validation
    if params is None:
        fitted = learner.search(training, validation, problem, allowance)
    else:
        fitted = learner.fit(training, problem, params)
    specs = correction_specs(training, problem, split.n_segments)
    fitted, correction = finished(fitted, training, problem, specs)
    scores = fitted.validation_scores
    if scores is None:
        scores = validation.plus_offset(fitted.model.scores(validation.x))
    corrections = correction.scores(validation) if correction else np.zeros_like(scores)
    fitted = replace(fitted, validation_scores=None)
    return FoldFit(fitted, correction, scores, corrections, time.monotonic() - began)


def finished(
    fitted: Fit,
    rows: Rows,
    problem: Problem,
    specs: list[EffectSpec],
    earlier: dict[EffectSpec, Sums] | None = None,
) -> tuple[Fit, Correction | None]:
    """A fit on `rows` whose means add up to their outcomes, and its pooled correction."""
    family, known = problem.family, fitted.training_scores
    fitted = replace(fitted, training_scores=None)
    if not needs_finishing(problem, specs):
        return fitted, None
    scores = rows.plus_offset(fitted.model.scores(rows.x)) if known is None else known
    if shift := family.balancing_shift(scores, rows):
        held = fitted.validation_scores
        model, scores = weighted_sum([(1.0, fitted.model)], np.array([shift])), scores + shift
        fitted = replace(
            fitted, model=model, validation_scores=None if held is None else held + shift
        )
    return fitted, fit_correction(rows, scores, problem, specs, earlier) if specs else None


def needs_finishing(problem: Problem, specs: list[EffectSpec]) -> bool:
    return bool(specs) or isinstance(problem.family, Tweedie)


def sharing_cores(problem: Problem, jobs: int) -> Problem:
    return replace(problem, n_jobs=max(1, problem.n_jobs // max(jobs, 1)))
