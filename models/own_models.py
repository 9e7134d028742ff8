"""Trials of a model for one segment alone.

They are costly and seldom win, so the largest segments go first, in growing waves that end when
none of a wave wins; and a trial that loses on the first fold goes no further.
"""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from . import link
from .calibration import Calibration, calibrate
from .entries import Entry, Judge
from .groups import Groups
from .jobs import Spread, run_jobs
from .rows import Floats, Indexes
from .trials import FoldFit, Split, Trial, fit_fold

MIN_ROWS = 100  # to fit on, in each fold
MIN_VALIDATION_ROWS = 20
SEARCHED_FEATURES = 100  # with more, a search is too slow, and the global plan is refitted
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


def _job(trial: Trial, judge: Judge, rival: Floats, segment: int) -> partial[OwnTrial] | None:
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
    plan = trial.plan if len(judge.problem.features) > SEARCHED_FEATURES else None
    splits = [parts[index] for index in usable]
    return partial(_try, trial.algorithm, plan, splits, alone, places, rival[places])


def _within(split: Split, segment: int) -> Split:
    training, validation = split.training, split.validation
    return replace(
        split,
        training=training.take(np.flatnonzero(training.segment == segment)),
        validation=validation.take(np.flatnonzero(validation.segment == segment)),
        n_segments=0,
    )


def _try(
    algorithm: str, plan: Any, splits: list[Split], judge: Judge, places: Indexes, rival: Floats
) -> OwnTrial:
    problem = judge.problem
    first = fit_fold(algorithm, splits[0], problem, plan)
    scores, calibration = first.scores, Calibration(1, np.zeros(problem.n_scores))
    if _gain(scores, rival, judge)[0] <= 0:
        return OwnTrial(algorithm, first, calibration, places[: len(scores)], scores, False)
    others = [fit_fold(algorithm, split, problem, first.learnt.plan) for split in splits[1:]]
    scores = np.vstack([scores, *(fit.scores for fit in others)])
    calibration = calibrate(scores, judge.rows, problem, judge.absolute)
    scores = calibration.apply(scores)
    gain, error = _gain(scores, rival, judge)
    wins = gain > max(EVIDENCE * error, 0.005 * judge.loss(rival))
    return OwnTrial(algorithm, first, calibration, places, scores, wins)


def _gain(scores: Floats, rival: Floats, judge: Judge) -> tuple[float, float]:
    """The loss that `scores` save on the first of the judge's rows, and its standard error."""
    count = len(scores)
    own = link.score_losses(
        scores, link.outcome(judge.rows)[:count], judge.problem.task, judge.absolute
    )
    whole = Groups.of(np.zeros(count, dtype=np.intp), 1, judge.weight[:count])
    gain, error = whole.mean_and_error(judge.losses(rival)[:count] - own)
    return float(gain[0]), float(error[0])
