"""Cross-validation: each learner's fits on the folds, and its scores on the rows they left out."""

import math
import time
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..folds import Fold, row_limit, sample, sample_places
from ..jobs import Spread, run_jobs
from ..learners import LONE_FOREST, Learnt, learn
from ..rows import Floats, Indexes, Problem, Rows
from ..segments.pooling import Correction, count_segments, fit_correction
from .preparation import Preparation, Prepared


@dataclass(frozen=True)
class FoldRows:
    """One fold's rows, or a sample of them, with the outcome as the learners see it."""

    training: Rows
    validation: Rows
    places: Indexes  # of the validation rows
    prepared: Prepared
    n_segments: int

    @classmethod
    def of(
        cls, rows: Rows, fold: Fold, problem: Problem, preparation: Preparation, limit: int
    ) -> "FoldRows":
        training = sample(rows, limit, fold.training)
        places = sample_places(rows, limit // 2, fold.validation)
        prepared = preparation.fit(training, problem)
        validation = prepared.for_validation(rows.take(places))
        return cls(
            prepared.for_training(training), validation, places, prepared, count_segments(rows)
        )


@dataclass(frozen=True)
class FoldFit:
    learnt: Learnt
    correction: Correction | None
    scores: Floats  # on the validation rows, with their offset
    corrections: Floats  # what pooling adds to them
    seconds: float


@dataclass
class Trial:
    """A learner's fits so far, on the first of the `splits` or on all of them."""

    algorithm: str
    splits: list[FoldRows] = field(default_factory=list)
    fits: list[FoldFit] = field(default_factory=list)
    seconds: float = 0
    note: str = ""

    @property
    def plan(self) -> Any:
        return self.fits[0].learnt.plan


def fit_fold(
    algorithm: str, split: FoldRows, problem: Problem, plan: Any = None, seconds: float = math.inf
) -> FoldFit:
    began = time.monotonic()
    training, validation = split.training, split.validation
    learnt = learn(algorithm, training, problem, validation, plan, seconds)
    scores = learnt.validation_scores
    if scores is None:
        scores = validation.plus_offset(learnt.model.scores(validation.x))
    correction, corrections = None, np.zeros_like(scores)
    if split.n_segments:
        correction = correct(learnt, training, problem, split.n_segments)
        corrections = correction.scores(validation)
    return FoldFit(
        replace(learnt, training_scores=None, validation_scores=None),
        correction,
        scores,
        corrections,
        time.monotonic() - began,
    )


def correct(learnt: Learnt, rows: Rows, problem: Problem, n_segments: int) -> Correction:
    """The pooled correction of a model that was fitted on `rows`."""
    places = sample_places(rows, row_limit(problem))
    chosen = rows if len(places) == len(rows) else rows.take(places)
    known = learnt.training_scores
    scores = chosen.plus_offset(learnt.model.scores(chosen.x)) if known is None else known[places]
    return fit_correction(chosen, scores, problem, n_segments)


def start_trials(
    trials: list[Trial], split: FoldRows, problem: Problem, spread: Spread, seconds: float
) -> None:
    """Each learner searches for its plan on `split`, and forgets any earlier fits."""
    each = sharing_cores(problem, len(trials))
    plan = LONE_FOREST if [trial.algorithm for trial in trials] == ["forest"] else None
    jobs = [partial(fit_fold, trial.algorithm, split, each, plan, seconds) for trial in trials]
    for trial, fit in zip(trials, run_jobs(jobs, problem.n_jobs, spread), strict=True):
        trial.splits, trial.fits = [split], [fit]
        trial.seconds += fit.seconds


def extend_trials(
    trials: list[Trial], splits: list[FoldRows], problem: Problem, spread: Spread
) -> None:
    pairs = [(trial, split) for trial in trials for split in splits]
    each = sharing_cores(problem, len(pairs))
    jobs = [partial(fit_fold, trial.algorithm, split, each, trial.plan) for trial, split in pairs]
    for (trial, split), fit in zip(pairs, run_jobs(jobs, problem.n_jobs, spread), strict=True):
        trial.splits.append(split)
        trial.fits.append(fit)
        trial.seconds += fit.seconds


def sharing_cores(problem: Problem, jobs: int) -> Problem:
    return replace(problem, n_jobs=max(1, problem.n_jobs // max(jobs, 1)))
