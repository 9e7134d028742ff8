"""Cross-validation: each learner's fits on the folds, and its scores on the rows they left out."""

import time
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..algorithms import ALGORITHMS
from ..folds import Fold, row_limit, sample, sample_places
from ..jobs import Spread, run_jobs
from ..learner import Allowance, Fit, Learner
from ..rows import Floats, Indexes, Problem, Rows
from ..segments.pooling import Correction, count_segments, fit_correction
from .preprocessing import Preprocessing, Preprocessor


@dataclass(frozen=True)
class FoldRows:
    """One fold's rows, or a sample of them, with the outcome as the learners see it."""

    training: Rows
    validation: Rows
    places: Indexes  # of the validation rows
    preprocessor: Preprocessor
    n_segments: int

    @classmethod
    def of(
        cls, rows: Rows, fold: Fold, problem: Problem, preprocessing: Preprocessing, limit: int
    ) -> "FoldRows":
        training = sample(rows, limit, fold.training)
        places = sample_places(rows, limit // 2, fold.validation)
        preprocessor = preprocessing.fit(training, problem)
        validation = preprocessor.for_validation(rows.take(places))
        return cls(
            preprocessor.for_training(training),
            validation,
            places,
            preprocessor,
            count_segments(rows),
        )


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
    def learner(self) -> Learner:
        return ALGORITHMS[self.algorithm].learner

    @property
    def params(self) -> Any:
        return self.fits[0].fitted.params


def fit_fold(
    learner: Learner,
    split: FoldRows,
    problem: Problem,
    params: Any,
    allowance: Allowance | None = None,
) -> FoldFit:
    """Without `params`, it searches for them."""
    began = time.monotonic()
    training, validation = split.training, split.validation
    if params is None:
        fitted = learner.search(training, validation, problem, allowance or Allowance())
    else:
        fitted = learner.fit(training, problem, params)
    scores = fitted.validation_scores
    if scores is None:
        scores = validation.plus_offset(fitted.model.scores(validation.x))
    correction, corrections = None, np.zeros_like(scores)
    if split.n_segments:
        correction = correct(fitted, training, problem, split.n_segments)
        corrections = correction.scores(validation)
    return FoldFit(
        replace(fitted, training_scores=None, validation_scores=None),
        correction,
        scores,
        corrections,
        time.monotonic() - began,
    )


def correct(fitted: Fit, rows: Rows, problem: Problem, n_segments: int) -> Correction:
    """The pooled correction of a model that was fitted on `rows`."""
    places = sample_places(rows, row_limit(problem))
    chosen = rows if len(places) == len(rows) else rows.take(places)
    known = fitted.training_scores
    scores = chosen.plus_offset(fitted.model.scores(chosen.x)) if known is None else known[places]
    return fit_correction(chosen, scores, problem, n_segments)


def search_first_fold(
    cvs: list[CrossValidation], split: FoldRows, problem: Problem, spread: Spread, seconds: float
) -> None:
    """Each learner searches on `split`, and forgets any earlier fits."""
    each = sharing_cores(problem, len(cvs))
    allowance = Allowance(seconds, alone=len(cvs) == 1)
    jobs = [partial(fit_fold, cv.learner, split, each, None, allowance) for cv in cvs]
    for cv, fit in zip(cvs, run_jobs(jobs, problem.n_jobs, spread), strict=True):
        cv.splits, cv.fits = [split], [fit]
        cv.seconds += fit.seconds


def fit_further_folds(
    cvs: list[CrossValidation], splits: list[FoldRows], problem: Problem, spread: Spread
) -> None:
    pairs = [(cv, split) for cv in cvs for split in splits]
    each = sharing_cores(problem, len(pairs))
    jobs = [partial(fit_fold, cv.learner, split, each, cv.params) for cv, split in pairs]
    for (cv, split), fit in zip(pairs, run_jobs(jobs, problem.n_jobs, spread), strict=True):
        cv.splits.append(split)
        cv.fits.append(fit)
        cv.seconds += fit.seconds


def sharing_cores(problem: Problem, jobs: int) -> Problem:
    return replace(problem, n_jobs=max(1, problem.n_jobs // max(jobs, 1)))
