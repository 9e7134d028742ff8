"""Cross-validating a model for one segment alone.

Such models are costly and seldom win, so the largest segments go first, in growing waves that end
when none of a wave wins; and one that loses on the first fold goes no further.
"""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..algorithms import ALGORITHMS
from ..groups import Groups
from ..jobs import Spread, run_jobs
from ..learner import Allowance
from ..rows import Floats, Indexes, Rows
from ..selection.calibration import Calibration, calibrate
from ..selection.candidates import Candidate, ValidationRows
from ..selection.cross_validation import CrossValidation, FoldFit, FoldRows, fit_fold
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
    fit: FoldFit  # the first fold's
    calibration: Calibration
    places: Indexes  # among the validation rows
    scores: Floats  # out of fold, calibrated
    wins: bool


def try_own_models(
    winner: Candidate, rival: Floats, segments: Indexes, spread: Spread, deadline: float
) -> dict[int, OwnModel]:
    """`rival` are the out-of-fold scores to beat; `segments` run from the largest segment on."""
    tried: dict[int, OwnModel] = {}
    size = FIRST_WAVE
    if winner.loss <= winner.validation.perfect:
        return tried
    while len(segments) and time.monotonic() < deadline:
        wave, segments, size = segments[:size], segments[size:], size * 4
        jobs = {
            int(segment): _job(winner.leader, winner.validation, rival, segment) for segment in wave
        }
        ready = {segment: job for segment, job in jobs.items() if job}
        done = run_jobs(list(ready.values()), winner.validation.problem.n_jobs, spread)
        tried |= zip(ready, done, strict=True)
        if not any(own.wins for own in done):
            break
    return tried


def _job(
    cv: CrossValidation, validation: ValidationRows, rival: Floats, segment: int
) -> partial[OwnModel] | None:
    parts = [_within(split, segment) for split in cv.splits]
    usable = [i for i, p in enumerate(parts) if len(p.training) >= MIN_ROWS and len(p.validation)]
    if not usable or len(parts[usable[0]].validation) < MIN_VALIDATION_ROWS:
        return None
    places = np.flatnonzero((validation.rows.segment == segment) & np.isin(validation.fold, usable))
    alone = replace(
        validation,
        rows=validation.rows.take(places),
        fold=validation.fold[places],
        problem=replace(validation.problem, n_jobs=1),
    )
    splits = [parts[index] for index in usable]
    return partial(_try, cv.algorithm, cv.params, splits, alone, places, rival[places])


def _within(split: FoldRows, segment: int) -> FoldRows:
    training, validation = split.training, split.validation
    return replace(
        split,
        training=training.take(np.flatnonzero(training.segment == segment)),
        validation=validation.take(np.flatnonzero(validation.segment == segment)),
        n_segments=0,
    )


def _try(
    algorithm: str,
    params: Any,
    splits: list[FoldRows],
    validation: ValidationRows,
    places: Indexes,
    rival: Floats,
) -> OwnModel:
    problem = validation.problem
    searched = _needs_search(algorithm, splits[0].validation, rival, validation)
    learner = ALGORITHMS[algorithm].learner
    first = fit_fold(learner, splits[0], problem, None if searched else params)
    scores, calibration = first.scores, Calibration(1, np.zeros(problem.n_scores))
    if _gain(scores, rival, validation)[0] <= 0:
        return OwnModel(algorithm, first, calibration, places[: len(scores)], scores, False)
    others = [fit_fold(learner, split, problem, first.fitted.params) for split in splits[1:]]
    scores = np.vstack([scores, *(fit.scores for fit in others)])
    calibration = calibrate(scores, validation.rows, problem, validation.absolute)
    scores = calibration.apply(scores, validation.rows.offset)
    gain, error = _gain(scores, rival, validation)
    wins = gain > max(EVIDENCE * error, 0.005 * validation.loss(rival))
    return OwnModel(algorithm, first, calibration, places, scores, wins)


def _needs_search(
    algorithm: str, first_fold: Rows, rival: Floats, validation: ValidationRows
) -> bool:
    """Shared params suit a segment unless a few trees can predict the errors left there."""
    problem, count = validation.problem, len(first_fold)
    if len(problem.features) > SEARCHED_FEATURES:
        return False
    if not ALGORITHMS[algorithm].shares_params:
        return True
    errors = problem.family.residuals(rival, validation.rows.outcome)
    error = errors[:count, errors.var(axis=0).argmax()]
    left, held = replace(first_fold, y=error, offset=None), np.arange(count) % 3 == 0
    numbers = replace(problem, task="regression", n_classes=0, distribution=None)
    found = (
        Boosting().search(left.take(~held), left.take(held), numbers, Allowance()).validation_scores
    )
    assert found is not None
    remaining = np.mean((error[held] - found[:, 0]) ** 2)
    return bool(remaining < (1 - LEFT_TO_LEARN) * np.mean(error[held] ** 2))


def _gain(scores: Floats, rival: Floats, validation: ValidationRows) -> tuple[float, float]:
    """The loss that `scores` save on the first of the validation rows, and its standard error."""
    count = len(scores)
    own = validation.problem.family.losses(
        scores, validation.rows.outcome[:count], validation.absolute
    )
    whole = Groups.of(np.zeros(count, dtype=np.intp), 1, validation.weight[:count])
    gain, error = whole.mean_and_error(validation.losses(rival)[:count] - own)
    return float(gain[0]), float(error[0])
