"""From the choices made on validation rows to the holdout model and the served model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..additive import Additive, add
from ..algorithms import ALGORITHMS
from ..folds import fittable, sample
from ..jobs import Spread, run_jobs
from ..learner import Fit
from ..model import Model, weighted_sum
from ..predictor import Predictor
from ..rows import Floats, Problem, Rows
from ..selection.cross_validation import finished, sharing_cores
from ..selection.leaderboard import Leaderboard
from ..selection.preprocessing import PILOT_ROWS, with_time_effect
from .averages import on_own_scale
from .own_models import OwnModel
from .pooling import Correction, count_segments

Route = Literal["own", "pooled", "global"]
Member = tuple[Fit, Correction | None]
REUSE_ROWS = 10_000  # from here, the holdout model takes the first fold's trees


@dataclass(frozen=True)
class Choices:
    """Every choice that a fit repeats."""

    leaderboard: Leaderboard
    pooled: NDArray[np.bool_]  # for each segment
    own: dict[int, OwnModel]
    threshold: float | None
    widths: Additive | None


@dataclass
class SegmentChoice:
    model: Route
    reason: str
    losses: dict[str, float] = field(default_factory=dict)

    @property
    def gain(self) -> float:
        plain = self.losses.get("global")
        return 1 - self.losses.get(self.model, plain) / plain if plain else 0.0


@dataclass(frozen=True)
class DegreesOfFreedom:
    """NaN for trees."""

    shared: float  # the global model's and the trend's
    by_segment: Floats  # of its correction or its own model


@dataclass(frozen=True)
class Selection:
    chosen: Choices
    holdout_model: Predictor
    dof: DegreesOfFreedom  # the holdout model's
    segments: list[SegmentChoice]
    scores: Floats  # out of fold, through the router, on the winner's validation rows
    for_newcomers: "Selection | None" = None  # how their model was chosen, if they have one


def refit(
    selection: Selection, everything: Rows, problem: Problem, spread: Spread = map
) -> Predictor:
    """The served model. A segment that only the holdout has is served by the global model."""
    board = selection.chosen.leaderboard
    usable, validation = (
        sample(everything, PILOT_ROWS, fittable(everything)),
        board.winner.validation,
    )
    usable = replace(usable, weight=on_own_scale(usable, problem.family, validation.judged_by))
    preprocessing = with_time_effect(board.preprocessing, usable, problem, validation.metric)
    chosen = replace(selection.chosen, leaderboard=replace(board, preprocessing=preprocessing))
    return _fit(chosen, everything, problem, spread, {})[0]


def fit_holdout_model(
    chosen: Choices, training: Rows, problem: Problem, spread: Spread
) -> tuple[Predictor, DegreesOfFreedom]:
    board = chosen.leaderboard
    ready: dict[str, Member] = {}
    if training.time is None and len(training) >= REUSE_ROWS:
        cvs = [cv for _, cv in board.winner.members if not cv.traits.additive]
        ready = {cv.algorithm: (cv.fits[0].fitted, cv.fits[0].correction) for cv in cvs}
    return _fit(chosen, training, problem, spread, ready)


def _fit(
    chosen: Choices, rows: Rows, problem: Problem, spread: Spread, ready: dict[str, Member]
) -> tuple[Predictor, DegreesOfFreedom]:
    winner = chosen.leaderboard.winner
    rows = sample(rows, len(rows), fittable(rows))
    preprocessor = chosen.leaderboard.preprocessing.fit(rows, problem)
    never_negative = _never_negative(rows.outcome, problem, chosen.leaderboard.preprocessing.trend)
    rows = preprocessor.for_training(rows)
    n_segments = max(count_segments(rows), len(chosen.pooled)) * bool(chosen.pooled.any())
    wanted = [cv for _, cv in winner.members[::-1] if cv.algorithm not in ready]
    each = sharing_cores(problem, len(wanted) + len(chosen.own))
    jobs: dict[str | int, Callable[[], Member]] = {
        cv.algorithm: partial(_fit_member, cv.algorithm, rows, each, cv.params, n_segments)
        for cv in wanted
    }
    for segment, own in chosen.own.items():
        alone = rows.take(np.flatnonzero(rows.segment == segment))
        jobs[segment] = partial(_fit_member, own.algorithm, alone, each, own.params, 0)
    done = dict(zip(jobs, run_jobs(list(jobs.values()), problem.n_jobs, spread), strict=True))
    members = [(w, ready.get(cv.algorithm) or done[cv.algorithm]) for w, cv in winner.members]
    own_fits = {segment: done[segment][0] for segment in chosen.own}
    return _assemble(chosen, members, own_fits, preprocessor.trend, never_negative, problem)


def _never_negative(y: Floats, problem: Problem, has_trend: bool) -> bool:
    """A trend may lead a margin below zero for the first time, but not a count."""
    if not problem.family.linear or y.min() < 0:
        return False
    return not has_trend or bool(y.min() == 0 or (y == y.round()).all())


def _fit_member(
    algorithm: str | None, rows: Rows, problem: Problem, params: Any, n_segments: int
) -> Member:
    if algorithm is None:
        return Fit(Model(Additive(problem.family.best_constant(rows), ())), None, {}, 1), None
    fitted = ALGORITHMS[algorithm].learner.fit(rows, problem, params, final=True)
    return finished(fitted, rows, problem, n_segments)


def _assemble(
    chosen: Choices,
    members: list[tuple[float, Member]],
    own: dict[int, Fit],
    trend: Additive | None,
    never_negative: bool,
    problem: Problem,
) -> tuple[Predictor, DegreesOfFreedom]:
    winner, pooled = chosen.leaderboard.winner, chosen.pooled
    total = sum(weight for weight, _ in members)
    shared = sum(weight / total * fitted.degrees_of_freedom for weight, (fitted, _) in members)
    by_segment, tables, own_models = np.zeros(len(pooled)), [], {}
    for weight, (_, correction) in members:
        if correction and pooled.any():
            kept = correction.only(pooled)
            tables.append(kept.tables.scaled(weight))
            by_segment += weight / total * kept.dof[: len(pooled)]
    for segment, fitted in own.items():
        calibration = chosen.own[segment].calibration
        own_models[segment] = weighted_sum([(calibration.scale, fitted.model)], calibration.shift)
        by_segment[segment] = fitted.degrees_of_freedom
    weighted = [(weight, fitted.model) for weight, (fitted, _) in members]
    predictor = Predictor(
        algorithm=winner.algorithm,
        family=problem.family,
        model=weighted_sum(weighted, winner.shift),
        threshold=chosen.threshold,
        trend=trend,
        correction=add(tables) if tables else None,
        own=own_models,
        widths=chosen.widths,
        never_negative=never_negative,
    )
    slopes = sum(int(np.count_nonzero(t.table)) for t in trend.terms if t.slope) if trend else 0
    return predictor, DegreesOfFreedom(shared + slopes, by_segment)
