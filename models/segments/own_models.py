"""Trials of a model for one segment alone.

They are costly and seldom win, so the largest segments go first, in growing waves that end when
none of a wave wins; and a trial that loses on the first fold goes no further.
"""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..groups import Groups
from ..jobs import Spread, run_jobs
from ..rows import Floats, Indexes, Rows
from ..selection.calibration import Calibration, calibrate
from ..selection.candidates import Entry, ValidationRows
from ..selection.cross_validation import FoldFit, FoldRows, Trial, fit_fold
from ..trees.boosting import search_boosting

MIN_ROWS = 100  # to fit on, in each fold
MIN_VALIDATION_ROWS = 20
SEARCHED_FEATURES = 100  # with more, a search is too slow, and the global plan is refitted
LEFT_TO_LEARN = 0.03  # of the squared error
FIRST_WAVE = 5
EVIDENCE = 2.0  # standard errors by which an own model must win


@dataclass(frozen=True)
class OwnTrial:
    algorithm: str
    fit: FoldFit  # the first fold's
    calibration: Calibration
    places: Indexes  # among the judge's rows
    scores: Floats  # out of fold, calibrated
    wins: bool


def try_own_models(
    winner: Entry, rival: Floats, candidates: Indexes, spread: Spread, deadline: float
) -> dict[int, OwnTrial]:
    """`rival` are the out-of-fold scores to beat; `candidates` run from the largest segment on."""
    _, trial = max(winner.members, key=lambda member: member[0])
    trials: dict[int, OwnTrial] = {}
    size = FIRST_WAVE
    if winner.loss <= winner.judge.perfect:
        return trials
    while len(candidates) and time.monotonic() < deadline:
        wave, candidates, size = candidates[:size], candidates[size:], size * 4
        jobs = {int(segment): _job(trial, winner.judge, rival, segment) for segment in wave}
        ready = {segment: job for segment, job in jobs.items() if job}
        done = run_jobs(list(ready.values()), winner.judge.problem.n_jobs, spread)
        trials |= zip(ready, done, strict=True)
        if not any(own.wins for own in done):
            break
    return trials


def _job(
    trial: Trial, judge: ValidationRows, rival: Floats, segment: int
) -> partial[OwnTrial] | None:
    parts = [_within(split, segment) for split in trial.splits]
    usable = [i for i, p in enumerate(parts) if len(p.training) >= MIN_ROWS and len(p.validation)]
    if not usable or len(parts[usable[0]].validation) < MIN_VALIDATION_ROWS:
        return None
    places = np.flatnonzero((judge.rows.segment == segment) & np.isin(judge.fold, usable))
    alone = replace(
        judge,
        rows=judge.rows.take(places),
        fold=judge.fold[places],
        problem=replace(judge.problem, n_jobs=1),
    )
    splits = [parts[index] for index in usable]
    return partial(_try, trial.algorithm, trial.plan, splits, alone, places, rival[places])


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
    plan: Any,
    splits: list[FoldRows],
    judge: ValidationRows,
    places: Indexes,
    rival: Floats,
) -> OwnTrial:
    problem = judge.problem
    searched = _needs_search(algorithm, splits[0].validation, rival, judge)
    first = fit_fold(algorithm, splits[0], problem, None if searched else plan)
    scores, calibration = first.scores, Calibration(1, np.zeros(problem.n_scores))
    if _gain(scores, rival, judge)[0] <= 0:
        return OwnTrial(algorithm, first, calibration, places[: len(scores)], scores, False)
    others = [fit_fold(algorithm, split, problem, first.learnt.plan) for split in splits[1:]]
    scores = np.vstack([scores, *(fit.scores for fit in others)])
    calibration = calibrate(scores, judge.rows, problem, judge.absolute)
    scores = calibration.apply(scores, judge.rows.offset)
    gain, error = _gain(scores, rival, judge)
    wins = gain > max(EVIDENCE * error, 0.005 * judge.loss(rival))
    return OwnTrial(algorithm, first, calibration, places, scores, wins)


def _needs_search(algorithm: str, first_fold: Rows, rival: Floats, judge: ValidationRows) -> bool:
    """The glass box's search is slow, and its global terms suit a segment unless a few trees can
    predict the errors that are left there."""
    problem, count = judge.problem, len(first_fold)
    if len(problem.features) > SEARCHED_FEATURES:
        return False
    if algorithm != "glassbox":
        return True
    errors = problem.family.residuals(rival, judge.rows.outcome)
    error = errors[:count, errors.var(axis=0).argmax()]
    left, held = replace(first_fold, y=error, offset=None), np.arange(count) % 3 == 0
    numbers = replace(problem, task="regression", n_classes=0, distribution=None)
    found = search_boosting(left.take(~held), numbers, left.take(held)).validation_scores
    assert found is not None
    remaining = np.mean((error[held] - found[:, 0]) ** 2)
    return bool(remaining < (1 - LEFT_TO_LEARN) * np.mean(error[held] ** 2))


def _gain(scores: Floats, rival: Floats, judge: ValidationRows) -> tuple[float, float]:
    """The loss that `scores` save on the first of the judge's rows, and its standard error."""
    count = len(scores)
    own = judge.problem.family.losses(scores, judge.rows.outcome[:count], judge.absolute)
    whole = Groups.of(np.zeros(count, dtype=np.intp), 1, judge.weight[:count])
    gain, error = whole.mean_and_error(judge.losses(rival)[:count] - own)
    return float(gain[0]), float(error[0])
