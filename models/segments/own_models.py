"""Cross-validating a model for one segment alone.

Such models are costly and seldom win. So the neediest and the largest segments go first, in
growing waves that end when none of a wave wins.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..groups import places_by_group
from ..jobs import Spread, run_jobs
from ..learner import UNLIMITED
from ..rows import Floats, Indexes
from ..selection.calibration import Calibration, calibrate
from ..selection.candidates import Candidate, ValidationRows
from ..selection.cross_validation import CrossValidation, FoldRows, fit_fold
from ..trees.boosting import Boosting

MIN_ROWS = 15  # to fit on, in each fold
MIN_VALIDATION_ROWS = 5
TELLING_ROWS = 20  # enough validation rows to judge a model by
SEARCHED_FEATURES = 100  # with more, a search is too slow, and the global params are used
LEFT_TO_LEARN = 0.03  # of the squared error
FIRST_WAVE = 6
EVIDENCE = 2.0  # standard errors by which an own model must win, if the others say nothing
LARGE_GAIN = (
    0.15  # of the loss: to miss so much costs more than a mistake, so half the proof will do
)
WORTH = 0.005  # of the loss
NOWHERE = np.zeros(0, np.intp)


@dataclass(frozen=True)
class OwnModel:
    algorithm: str | None  # none: the segment's average
    params: Any
    calibration: Calibration
    places: Indexes  # among the validation rows
    scores: Floats  # out of fold, calibrated
    gain: float = 0  # the share of the rival's loss that it saves, against the larger of the two
    error: float = 0  # the standard error of that

    @property
    def wins_alone(self) -> bool:
        is_large = self.gain > LARGE_GAIN and len(self.places) >= TELLING_ROWS
        return self.gain > max(EVIDENCE * self.error / (1 + is_large), WORTH)


def relative_gain(validation: ValidationRows, scores: Floats, rival: Floats) -> tuple[float, float]:
    unit = max(validation.loss(scores), validation.loss(rival)) or 1.0
    gain, error = validation.gain(scores, rival)
    return gain / unit, error / unit


def try_own_models(
    winner: Candidate, rival: Floats, waiting: list[int], spread: Spread, deadline: float | None
) -> dict[int, OwnModel]:
    """`rival` are the out-of-fold scores to beat. Without a `deadline`, every segment is tried,
    and on every fold."""
    waiting = list(waiting)
    tried: dict[int, OwnModel] = {}
    size, segments = len(waiting) if deadline is None else FIRST_WAVE, _Segments(winner)
    while waiting and (deadline is None or time.monotonic() < deadline):
        jobs: dict[int, partial[OwnModel]] = {}
        while waiting and len(jobs) < size:
            if job := _job(winner, segments, rival, segment := waiting.pop(0), deadline is None):
                jobs[segment] = job
        done = run_jobs(list(jobs.values()), winner.validation.problem.n_jobs, spread)
        tried, size = tried | dict(zip(jobs, done, strict=True)), size * 3
        if deadline is not None and not winners(tried) & jobs.keys():
            break
    return tried


def winners(tried: dict[int, OwnModel]) -> set[int]:
    """A segment's few rows say little. Where own models gain on the whole, less proof will do."""
    gains, errors = (
        np.array([(own.gain, own.error + 1e-9) for own in tried.values()]).reshape(-1, 2).T
    )
    likely = np.zeros(len(gains))
    if len(gains) > 2 and gains.mean() > EVIDENCE * gains.std(ddof=1) / np.sqrt(len(gains)):
        between = max(gains.var(ddof=1) - np.mean(errors**2), gains.var(ddof=1) / 4) + 1e-12
        likely = gains.mean() + (gains - gains.mean()) * between / (between + errors**2)
    pairs = zip(tried.items(), likely, strict=True)
    return {segment for (segment, own), gain in pairs if own.wins_alone or gain > WORTH}


class _Segments:
    """Where each segment's rows are, in each fold and among the validation rows."""

    def __init__(self, winner: Candidate) -> None:
        self.validated = places_by_group(winner.validation.rows.segment)
        self._folds = [
            (
                split,
                [
                    (rows, places_by_group(rows.segment))
                    for rows in (split.training, split.validation)
                ],
            )
            for split in winner.leader.splits
        ]

    def splits(self, segment: int) -> Iterator[FoldRows]:
        for split, sides in self._folds:
            training, validation = (rows.take(at.get(segment, NOWHERE)) for rows, at in sides)
            yield replace(
                split,
                training=training,
                validation=validation,
                places=NOWHERE,
                trend=None,
                n_segments=0,
            )


def _job(
    winner: Candidate, segments: _Segments, rival: Floats, segment: int, in_full: bool
) -> partial[OwnModel] | None:
    cv, validation, parts = winner.leader, winner.validation, [*segments.splits(segment)]
    usable = [i for i, p in enumerate(parts) if len(p.training) >= MIN_ROWS and len(p.validation)]
    places = segments.validated.get(segment, NOWHERE)
    places = places[np.isin(validation.fold[places], usable)]
    if len(places) < MIN_VALIDATION_ROWS or not validation.weight[places].any():
        return None
    alone = replace(validation.take(places), problem=replace(validation.problem, n_jobs=1))
    own = CrossValidation(cv.algorithm, [parts[index] for index in usable])
    return partial(_try, own, cv.params, alone, places, rival[places], in_full)


def _try(
    cv: CrossValidation,
    params: Any,
    validation: ValidationRows,
    places: Indexes,
    rival: Floats,
    in_full: bool,
) -> OwnModel:
    """`params` are the global model's."""
    problem, learner, (first, *others) = validation.problem, cv.traits.learner, cv.splits
    searched = _needs_search(cv, rival, validation)
    fit = fit_fold(learner, first, problem, None if searched else params)
    scores, params, seen = fit.scores, fit.fitted.params, slice(len(fit.scores))
    calibration = Calibration(1, np.zeros(problem.n_scores))
    if (
        in_full
        or len(scores) < TELLING_ROWS
        or validation.take(seen).gain(scores, rival[seen])[0] > 0
    ):
        scores = np.vstack(
            [scores, *(fit_fold(learner, s, problem, params).scores for s in others)]
        )
        calibration = calibrate(scores, validation.rows, problem, validation.judged_by)
        scores, seen = calibration.apply(scores, validation.rows.offset), slice(None)
    gain = relative_gain(validation.take(seen), scores, rival[seen])
    return OwnModel(cv.algorithm, params, calibration, places[seen], scores, *gain)


def _needs_search(cv: CrossValidation, rival: Floats, validation: ValidationRows) -> bool:
    """Shared params suit a segment unless a few trees can predict the errors left there."""
    problem, first_fold = validation.problem, cv.splits[0].validation
    if len(problem.features) > SEARCHED_FEATURES:
        return False
    if not cv.traits.shares_params or len(first_fold) < 3 * TELLING_ROWS:
        return True
    errors = problem.family.residuals(rival, validation.rows.outcome)
    error = errors[: len(first_fold), errors.var(axis=0).argmax()]
    left, held = replace(first_fold, y=error, offset=None), np.arange(len(error)) % 3 == 0
    numbers = replace(problem, task="regression", n_classes=0, distribution=None)
    fitted = Boosting().search(left.take(~held), left.take(held), numbers, UNLIMITED)
    remaining = np.mean((error[held] - np.asarray(fitted.validation_scores)[:, 0]) ** 2)
    return bool(remaining < (1 - LEFT_TO_LEARN) * np.mean(error[held] ** 2))
