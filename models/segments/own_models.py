"""Cross-validating a model for one segment alone.

Such models are costly and seldom win, so the largest segments go first, in growing waves that end
when none of a wave wins; and one that loses on the first fold goes no further.
"""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..jobs import Spread, run_jobs
from ..learner import UNLIMITED
from ..rows import Floats, Indexes
from ..selection.calibration import Calibration, calibrate
from ..selection.candidates import Candidate, ValidationRows
from ..selection.cross_validation import CrossValidation, FoldRows, fit_fold
from ..trees.boosting import Boosting

MIN_ROWS = 100  # to fit on, in each fold
MIN_VALIDATION_ROWS = 20
SEARCHED_FEATURES = 100  # with more, a search is too slow, and the global params are used
LEFT_TO_LEARN = 0.03  # of the squared error
FIRST_WAVE = 5
EVIDENCE = 2.0  # standard errors by which an own model must win


@dataclass(frozen=True)
class OwnModel:
    algorithm: str
    params: Any
    calibration: Calibration
    places: Indexes  # among the validation rows
    scores: Floats  # out of fold, calibrated
    loss_ratio: float  # to the global model, on the same rows
    wins: bool


def try_own_models(
    winner: Candidate, rival: Floats, segments: Indexes, spread: Spread, deadline: float
) -> dict[int, OwnModel]:
    """`rival` are the out-of-fold scores to beat; `segments` run from the largest on."""
    tried: dict[int, OwnModel] = {}
    size = FIRST_WAVE
    if winner.loss <= winner.validation.perfect:
        return tried
    while len(segments) and time.monotonic() < deadline:
        wave, segments, size = segments[:size], segments[size:], size * 4
        jobs = {int(segment): _job(winner, rival, segment) for segment in wave}
        ready = {segment: job for segment, job in jobs.items() if job}
        done = run_jobs(list(ready.values()), winner.validation.problem.n_jobs, spread)
        tried |= zip(ready, done, strict=True)
        if not any(own.wins for own in done):
            break
    return tried


def _job(winner: Candidate, rival: Floats, segment: int) -> partial[OwnModel] | None:
    cv, validation = winner.leader, winner.validation
    parts = [_within(split, segment) for split in cv.splits]
    usable = [i for i, p in enumerate(parts) if len(p.training) >= MIN_ROWS and len(p.validation)]
    if not usable or len(parts[usable[0]].validation) < MIN_VALIDATION_ROWS:
        return None
    places = np.flatnonzero((validation.rows.segment == segment) & np.isin(validation.fold, usable))
    alone = replace(validation.take(places), problem=replace(validation.problem, n_jobs=1))
    own = CrossValidation(cv.algorithm, [parts[index] for index in usable])
    return partial(_try, own, cv.params, alone, places, rival[places], winner.plain[places])


def _within(split: FoldRows, segment: int) -> FoldRows:
    training, validation = (
        r.take(np.flatnonzero(r.segment == segment)) for r in (split.training, split.validation)
    )
    return replace(split, training=training, validation=validation, n_segments=0)


def _try(
    cv: CrossValidation,
    params: Any,
    validation: ValidationRows,
    places: Indexes,
    rival: Floats,
    plain: Floats,
) -> OwnModel:
    """`params` and `plain` are the global model's."""
    problem, learner, (first, *others) = validation.problem, cv.traits.learner, cv.splits
    searched = _needs_search(cv, rival, validation)
    fit = fit_fold(learner, first, problem, None if searched else params)
    scores, params, wins = fit.scores, fit.fitted.params, False
    calibration, seen = Calibration(1, np.zeros(problem.n_scores)), slice(len(scores))
    if validation.take(seen).gain(scores, rival[seen])[0] > 0:
        scores = np.vstack(
            [scores, *(fit_fold(learner, s, problem, params).scores for s in others)]
        )
        calibration = calibrate(scores, validation.rows, problem, validation.absolute)
        scores, seen = calibration.apply(scores, validation.rows.offset), slice(None)
        gain, error = validation.gain(scores, rival)
        wins = gain > max(EVIDENCE * error, 0.005 * validation.loss(rival))
    loss = validation.take(seen).loss
    ratio = loss(scores) / (loss(plain[seen]) or np.nan)
    return OwnModel(cv.algorithm, params, calibration, places[seen], scores, ratio, wins)


def _needs_search(cv: CrossValidation, rival: Floats, validation: ValidationRows) -> bool:
    """Shared params suit a segment unless a few trees can predict the errors left there."""
    problem, first_fold = validation.problem, cv.splits[0].validation
    if len(problem.features) > SEARCHED_FEATURES:
        return False
    if not cv.traits.shares_params:
        return True
    errors = problem.family.residuals(rival, validation.rows.outcome)
    error = errors[: len(first_fold), errors.var(axis=0).argmax()]
    left, held = replace(first_fold, y=error, offset=None), np.arange(len(error)) % 3 == 0
    numbers = replace(problem, task="regression", n_classes=0, distribution=None)
    fitted = Boosting().search(left.take(~held), left.take(held), numbers, UNLIMITED)
    remaining = np.mean((error[held] - np.asarray(fitted.validation_scores)[:, 0]) ** 2)
    return bool(remaining < (1 - LEFT_TO_LEARN) * np.mean(error[held] ** 2))
