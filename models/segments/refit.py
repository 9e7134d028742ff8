"""From the choices made on validation rows to the holdout model and the served model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..additive import Additive, add
from ..folds import fittable, sample
from ..jobs import Spread, run_jobs
from ..learners import ADDITIVE_LEARNERS, Learnt, learn
from ..model import weighted_sum
from ..predictor import Predictor
from ..rows import Floats, Problem, Rows
from ..selection.cross_validation import correct, sharing_cores
from ..selection.leaderboard import Leaderboard
from ..selection.preparation import revised
from .own_models import OwnTrial
from .pooling import Correction, count_segments

Member = tuple[Learnt, Correction | None]
REUSE_ROWS = (
    10_000  # from here, the holdout model takes the first fold's trees rather than growing more
)


@dataclass(frozen=True)
class Blueprint:
    """Every choice that a fit repeats."""

    leaderboard: Leaderboard
    pooled: NDArray[np.bool_]  # for each segment
    own: dict[int, OwnTrial]
    threshold: float | None
    widths: Additive | None


@dataclass
class SegmentChoice:
    model: Literal["own", "pooled", "global"]
    reason: str
    losses: dict[str, float] = field(default_factory=dict)

    @property
    def gain(self) -> float:
        plain = self.losses.get("global")
        return 1 - self.losses.get(self.model, plain) / plain if plain else 0.0


@dataclass(frozen=True)
class Counted:
    """Degrees of freedom; NaN for trees."""

    shared: float  # the global model's and the trend's
    by_segment: Floats  # of its correction or its own model


@dataclass(frozen=True)
class Selection:
    blueprint: Blueprint
    holdout_model: Predictor
    counted: Counted  # the holdout model's
    segments: list[SegmentChoice]
    scores: Floats  # out of fold, through the router, on the rows of the winner's judge


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    counted: Counted


def refit(
    selection: Selection, everything: Rows, problem: Problem, spread: Spread = map
) -> Predictor:
    """The served model. A segment that only the holdout has is served by the global model."""
    board = selection.blueprint.leaderboard
    board = replace(
        board, preparation=revised(board.preparation, everything, problem, board.metric)
    )
    blueprint = replace(selection.blueprint, leaderboard=board)
    return _fit(blueprint, everything, problem, spread, {}).predictor


def fit_holdout_model(
    blueprint: Blueprint, training: Rows, problem: Problem, spread: Spread
) -> Fitted:
    board = blueprint.leaderboard
    ready: dict[str, Member] = {}
    if training.time is None and len(training) >= REUSE_ROWS:
        trials = [t for _, t in board.winner.members if t.algorithm not in ADDITIVE_LEARNERS]
        ready = {t.algorithm: (t.fits[0].learnt, t.fits[0].correction) for t in trials}
    return _fit(blueprint, training, problem, spread, ready)


def _fit(
    blueprint: Blueprint, rows: Rows, problem: Problem, spread: Spread, ready: dict[str, Member]
) -> Fitted:
    winner = blueprint.leaderboard.winner
    rows = sample(rows, len(rows), fittable(rows))
    prepared = blueprint.leaderboard.preparation.fit(rows, problem)
    never_negative = _never_negative(rows.outcome, problem, prepared.trend is not None)
    rows = prepared.for_training(rows)
    n_segments = max(count_segments(rows), len(blueprint.pooled)) * bool(blueprint.pooled.any())
    wanted = [trial for _, trial in winner.members[::-1] if trial.algorithm not in ready]
    each = sharing_cores(problem, len(wanted) + len(blueprint.own))
    jobs: dict[str | int, Callable[[], Member]] = {
        trial.algorithm: partial(_fit_member, trial.algorithm, rows, each, trial.plan, n_segments)
        for trial in wanted
    }
    for segment, own in blueprint.own.items():
        alone = rows.take(np.flatnonzero(rows.segment == segment))
        jobs[segment] = partial(_fit_member, own.algorithm, alone, each, own.fit.learnt.plan, 0)
    done = dict(zip(jobs, run_jobs(list(jobs.values()), problem.n_jobs, spread), strict=True))
    members = [(w, ready.get(t.algorithm) or done[t.algorithm]) for w, t in winner.members]
    own_fits = {segment: done[segment][0] for segment in blueprint.own}
    return _assemble(blueprint, members, own_fits, prepared.trend, never_negative, problem)


def _never_negative(y: Floats, problem: Problem, has_trend: bool) -> bool:
    """A trend may lead a margin below zero for the first time, but not a count."""
    if not problem.family.linear or y.min() < 0:
        return False
    return not has_trend or bool(y.min() == 0 or (y == y.round()).all())


def _fit_member(algorithm: str, rows: Rows, problem: Problem, plan: Any, n_segments: int) -> Member:
    learnt = learn(algorithm, rows, problem, plan=plan)
    correction = correct(learnt, rows, problem, n_segments) if n_segments else None
    return replace(learnt, training_scores=None), correction


def _assemble(
    blueprint: Blueprint,
    members: list[tuple[float, Member]],
    own: dict[int, Learnt],
    trend: Additive | None,
    never_negative: bool,
    problem: Problem,
) -> Fitted:
    winner, pooled = blueprint.leaderboard.winner, blueprint.pooled
    total = sum(weight for weight, _ in members)
    shared = sum(weight / total * _count(learnt) for weight, (learnt, _) in members)
    by_segment, tables, own_models = np.zeros(len(pooled)), [], {}
    for weight, (_, correction) in members:
        if correction and pooled.any():
            kept = correction.only(pooled)
            tables.append(kept.tables.scaled(weight))
            by_segment += weight / total * kept.counted[: len(pooled)]
    for segment, learnt in own.items():
        calibration = blueprint.own[segment].calibration
        own_models[segment] = weighted_sum([(calibration.scale, learnt.model)], calibration.shift)
        by_segment[segment] = _count(learnt)
    predictor = Predictor(
        algorithm=winner.algorithm,
        family=problem.family,
        model=weighted_sum(
            [(weight, learnt.model) for weight, (learnt, _) in members], winner.shift
        ),
        threshold=blueprint.threshold,
        trend=trend,
        correction=add(tables) if tables else None,
        own=own_models,
        widths=blueprint.widths,
        never_negative=never_negative,
    )
    slopes = sum(int(np.count_nonzero(term.table)) for term in trend.terms) if trend else 0
    return Fitted(predictor, Counted(shared + slopes, by_segment))


def _count(learnt: Learnt) -> float:
    return np.nan if learnt.degrees_of_freedom is None else learnt.degrees_of_freedom
