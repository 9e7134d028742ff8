"""The outcome's level over time, carried forward only as far as a backtest shows that to pay.

Each window of time is predicted from the windows before it. If a short memory does that clearly
better than the average of them all, the level moves, and the future gets what that memory gives.
Nothing follows the newest window, so an odd last few days prove nothing.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from ..additive import Additive, Axis, Term
from ..family import NEWTON_STEPS, Categorical, Family
from ..folds import sample
from ..groups import Groups
from ..predictor import Predictor
from ..rows import Floats, Problem, Rows
from ..timeline import Timeline, clock_column
from .trend import with_trend

# The weight that a window keeps against the next, and the share of the move that is carried on.
MEMORIES = [(1.0, 1.0), *product((0.85, 0.7, 0.5, 0.25, 0.02), (1.0, 0.5))]
EVIDENCE = 10.0  # twice the log-likelihood that a short memory must gain
BACKTEST_ROWS = 50_000


def fit_level(rows: Rows, scores: Floats, problem: Problem) -> Additive | None:
    """What `scores` leave in each window and in the future; None if the level stands still."""
    backtest = _Backtest.of(Timeline.of(rows, problem), rows, scores, problem)
    if not backtest or not backtest.memories[-1]:
        return None
    return backtest.table(np.vstack([backtest.smoothed, backtest.carried[-1]]))


def follows_level(trend: Additive | None) -> bool:
    return bool(trend and not all(term.slope for term in trend.terms))


def with_backtested_level(
    model: Predictor, training: Rows, holdout: Rows, everything: Rows, problem: Problem
) -> Predictor:
    """The holdout model, with the level that a retrain before each window would have carried."""
    is_by_time = holdout.time is not None and len(holdout) > 0
    # A holdout by time lies after the training rows, so only its own windows can move the level.
    rows = sample(everything if is_by_time else training, BACKTEST_ROWS)
    cut = float(np.min(np.asarray(holdout.time))) if is_by_time else None
    if not (timeline := Timeline.of(rows, problem, cut)):
        return model
    slopes = tuple(term for term in model.trend.terms if term.slope) if model.trend else ()
    trend = replace(model.trend, terms=slopes) if model.trend else None
    scores = replace(model, trend=None, never_negative=False).scores(with_trend(rows, trend))
    backtest = _Backtest.of(timeline, rows, scores, problem)
    if not backtest or not backtest.memories.any():
        return model
    is_tested = np.isin(np.arange(timeline.size + 1), timeline.windows(holdout, problem))
    levels = np.vstack([backtest.smoothed, backtest.carried[-1]])
    is_tested &= timeline.known.any(axis=1)
    level = backtest.table(np.where(is_tested[:, None], backtest.carried, levels))
    return replace(model, trend=replace(level, terms=slopes + level.terms))


@dataclass(frozen=True)
class _Backtest:
    """Levels are Newton steps, (windows, scores), until `table` turns them into scores."""

    timeline: Timeline
    problem: Problem
    scores: Floats
    memories: np.ndarray  # for each window and the future: the best on the windows before it
    carried: Floats  # into each window and the future, by that memory
    smoothed: Floats  # of each window, in hindsight

    @classmethod
    def of(
        cls, timeline: Timeline | None, rows: Rows, scores: Floats, problem: Problem
    ) -> Self | None:
        if not timeline:
            return None
        family, weight, size = problem.family, rows.unit_weights[:, None], timeline.size
        mean, windows = family.mean(scores), Groups.of(timeline.windows(rows, problem), size)
        slope = family.gradient(family.targets(rows.outcome), mean, weight)
        bend = np.broadcast_to(family.curvature(mean, weight), slope.shape)
        gradient, curvature = (np.array([*map(windows.sum, of.T)]).T for of in (slope, bend))

        def averaged(weights: Floats) -> Floats:
            return weights @ gradient / np.maximum(weights @ curvature, 1e-300)

        own = gradient / np.maximum(curvature, 1e-300)
        enough = EVIDENCE * np.sum((slope - bend * own[windows.index]) ** 2) / bend.sum()
        overall, ages = averaged(timeline.known.astype(float)), timeline.ages
        fading = [
            overall + share * (averaged(timeline.known * kept**ages) - overall)
            for kept, share in MEMORIES
        ]
        steps = [_steps(gradient[known], curvature[known], enough) for known in timeline.known]
        carried = np.array([*fading, [one[-1] if len(one) else 0 * own[0] for one in steps]])
        gains = (carried[:, :-1] * (2 * gradient - curvature * carried[:, :-1])).sum(axis=2)
        so_far = (gains - gains[0]) @ timeline.known.T
        memories = np.where(so_far.max(axis=0) > enough, so_far.argmax(axis=0), 0)
        smoothed = _steps(gradient, curvature, enough)
        if memories[-1] < len(MEMORIES):
            distances = np.abs(np.arange(size)[:, None] - np.arange(size))
            smoothed = averaged(MEMORIES[memories[-1]][0] ** distances)
        chosen = carried[memories, np.arange(size + 1)]
        return cls(timeline, problem, scores, memories, chosen, smoothed)

    def table(self, steps: Floats) -> Additive:
        """A row whose clock is blank gets no level."""
        axis = Axis(clock_column(self.problem), edges=tuple(self.timeline.starts.tolist()))
        some = self.scores[:: 1 + len(self.scores) // 500]
        shifts = [_shift(step, some, self.problem.family) for step in [*steps, 0 * steps[0]]]
        return Additive(np.zeros(steps.shape[1]), (Term((axis,), np.array(shifts)),))


def _steps(gradient: Floats, curvature: Floats, enough: float) -> Floats:
    """One more memory: all since the last clear break. A level must hold for two windows."""
    slopes, bends = gradient.cumsum(axis=0), curvature.cumsum(axis=0) + 1e-300
    if len(gradient) >= 4:
        left, right = slopes[1:-2], slopes[-1] - slopes[1:-2]
        gains = left**2 / bends[1:-2] + right**2 / (bends[-1] - bends[1:-2] + 1e-300)
        gains = (gains - slopes[-1] ** 2 / bends[-1]).sum(axis=1)
        if gains.max() > enough:
            at = int(gains.argmax()) + 2
            sides = (slice(at), slice(at, None))
            return np.vstack([_steps(gradient[side], curvature[side], enough) for side in sides])
    return np.broadcast_to(slopes[-1:] / bends[-1:], gradient.shape)


def _shift(step: Floats, scores: Floats, family: Family) -> Floats:
    """The shift of the scores that moves the average outcome as far as the Newton step says."""
    if not isinstance(family, Categorical):
        return step if family.linear else np.log1p(step.clip(-0.999))
    mean, shift = family.mean(scores), np.zeros(len(step))
    wanted = (mean + step * family.curvature(mean, 1.0)).mean(axis=0).clip(1e-4, 1 - 1e-4)
    wanted /= wanted.sum() if len(step) > 1 else 1
    for _ in range(NEWTON_STEPS):
        mean = family.mean(scores + shift)
        move = (wanted - mean.mean(axis=0)) / (family.curvature(mean, 1.0).mean(axis=0) + 1e-9)
        shift += family.damping * move.clip(-1, 1)
    return shift
