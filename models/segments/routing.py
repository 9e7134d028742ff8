"""Which model serves each segment: the global one, the global one corrected, or its own."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ...spec.config import Config
from ..family import Numeric
from ..folds import fittable
from ..groups import Groups, Measured, ratio
from ..jobs import Spread
from ..parts import Parts, totals
from ..rows import Floats, Problem, Rows
from ..selection.calibration import Calibration
from ..selection.leaderboard import Leaderboard
from . import own_models
from .averages import own_averages
from .intervals import fit_widths
from .own_models import NOWHERE, OwnModel, relative_gain, try_own_models, winners
from .pooling import count_segments
from .refit import Choices, Route, SegmentChoice, Selection, fit_holdout_model

ENOUGH_ROWS = 30  # for a class's model, which learns less from a row, or for one that is asked for
EVIDENCE = 2.5  # standard errors by which a segment must differ to go against the others


def choose_segments(
    leaderboard: Leaderboard,
    training: Rows,
    problem: Problem,
    config: Config,
    spread: Spread = map,
    parts: Parts[Rows] | None = None,
) -> Selection:
    """`parts` hold all training rows, where `training` is a sample of them."""
    parts = parts or Parts.whole(training)
    validation, size = leaderboard.winner.validation, max(map(count_segments, parts))
    scores, pooled, own, routes = leaderboard.winner.plain, np.zeros(0, dtype=bool), {}, []
    if size:
        router = _Router(leaderboard, parts, size)
        router.pool()
        router.try_own_models(config.segment_models == "own", spread)
        router.fall_back_on_averages()
        scores, pooled, own, routes = router.scores, router.pooled, router.own, router.describe()
    widths = None
    if problem.task == "regression":
        widths = fit_widths(scores, validation.rows, problem.family, size, validation.fold)
    chosen = Choices(leaderboard, pooled, own, validation.threshold(scores), widths)
    holdout_model, dof = fit_holdout_model(chosen, training, parts, problem, spread)
    return Selection(chosen, holdout_model, dof, routes, scores)


class _Router:
    """All segments start with the global model. `scores` follow their routes, out of fold."""

    def __init__(self, leaderboard: Leaderboard, training: Parts[Rows], size: int) -> None:
        self.winner, self.deadline = leaderboard.winner, leaderboard.deadline
        self.validation, self.size = self.winner.validation, size
        self.segment = np.asarray(self.validation.rows.segment)
        self.groups = Groups.of(self.segment, self.size, self.validation.weight)
        problem = self.validation.problem
        counts = totals(_segment_counts(part, size, problem) for part in training)
        self.sizes, self.barred = counts["rows"], _reasons_for_global(counts, problem)
        self.scores, self.pooled = self.winner.plain.copy(), np.zeros(self.size, dtype=bool)
        self.tried: dict[int, OwnModel] = {}
        self.own: dict[int, OwnModel] = {}
        self.asked_for: set[int] = set()

    def pool(self) -> None:
        """One segment's few rows say little, so it follows the others unless it clearly differs."""
        groups, losses = self.groups, self.validation.losses
        gain, error = groups.mean_and_error(losses(self.winner.plain) - losses(self.winner.pooled))
        clear = (np.abs(gain) > EVIDENCE * error) & (groups.rows >= ENOUGH_ROWS)
        overall = (gain * groups.total).sum() > np.linalg.norm(error * groups.total)
        self.pooled = np.where(clear, gain > 0, overall) & (self.barred == "")
        corrected = np.append(self.pooled, False)[self.segment]
        self.scores[corrected] = self.winner.pooled[corrected]

    def try_own_models(self, is_asked_for: bool, spread: Spread) -> None:
        if self.winner.loss <= self.validation.perfect and not is_asked_for:
            return
        # The less the shared model gains over a segment's average, the more it needs its own.
        need = np.nan_to_num(ratio(self._losses(self.scores), self._losses(self._averages())))
        in_turn = zip(*(np.argsort(-key, kind="stable") for key in (need, self.sizes)), strict=True)
        waiting = [int(one) for one in dict.fromkeys(chain(*in_turn)) if not self.barred[one]]
        deadline = None if is_asked_for else self.deadline
        self.tried = try_own_models(self.winner, self.scores, waiting, spread, deadline)
        if is_asked_for:
            self.asked_for = {one for one in waiting if self.sizes[one] >= ENOUGH_ROWS}
        leader = self.winner.leader
        unvalidated = OwnModel(
            leader.algorithm, leader.params, self._unmoved, NOWHERE, self.scores[:0]
        )
        for segment in sorted({*winners(self.tried), *self.asked_for}):
            self._route(segment, self.tried.get(segment, unvalidated))

    def fall_back_on_averages(self) -> None:
        """Where a segment's average is clearly better than whatever serves it now."""
        averages = self._averages()
        hopeful = self._losses(averages) < self._losses(self.scores)
        for segment in set(np.flatnonzero(hopeful).tolist()) - self.asked_for:
            places = np.flatnonzero(self.segment == segment)
            own = self.validation.take(places)
            gain = relative_gain(own, averages[places], self.scores[places])
            average = OwnModel(None, None, self._unmoved, places, averages[places], *gain)
            # The error of a handful of rows is itself unsure.
            if average.wins_alone and average.gain > 1 / len(places) ** 0.5 and len(places) > 1:
                self.tried[segment] = average
                self._route(segment, average)

    def describe(self) -> list[SegmentChoice]:
        plain, corrected = self._losses(self.winner.plain), self._losses(self.winner.pooled)
        choices = []
        for segment in range(self.size):
            measured = {"global": plain[segment], "pooled": corrected[segment]}
            if model := self.tried.get(segment):
                loss = self.validation.take(model.places).loss  # it may have ended after one fold
                against = loss(self.winner.plain[model.places]) or np.nan
                measured["own"] = plain[segment] * loss(model.scores) / against
            losses = {name: float(loss) for name, loss in measured.items() if np.isfinite(loss)}
            choices.append(SegmentChoice(*self._route_of(segment), losses))
        return choices

    def _route_of(self, segment: int) -> tuple[Route, str]:
        if segment in self.own and not self.own[segment].algorithm:
            return "own", "no model did as well as its own average"
        if segment in self.own:
            is_asked_for = segment in self.asked_for
            return (
                "own",
                "it was asked for" if is_asked_for else "its own model had the lowest loss",
            )
        if self.pooled[segment]:
            return "pooled", "the shrunk corrections lower the validation loss"
        return "global", self.barred[segment] or "no other model was clearly better"

    def _route(self, segment: int, model: OwnModel) -> None:
        self.own[segment], self.pooled[segment] = model, False
        self.scores[model.places] = model.scores

    def _losses(self, scores: Floats) -> Floats:
        return self.groups.mean(self.validation.losses(scores))

    def _averages(self) -> Floats:
        """Each row's score by its segment's average, or as it is where there is none."""
        family, parts = self.validation.problem.family, []
        if not isinstance(family, Numeric):
            return self.scores
        for split in self.winner.leader.splits:
            averages = np.append(own_averages(split.training, family, self.size), np.nan)
            parts.append(split.validation.plus_offset(averages[split.validation.segment, None]))
        return np.where(np.isnan(found := np.vstack(parts)), self.scores, found)

    @property
    def _unmoved(self) -> Calibration:
        return Calibration(1, np.zeros(len(self.winner.shift)))


def _segment_counts(rows: Rows, size: int, problem: Problem) -> Measured:
    segments, y = (
        Groups.of(np.asarray(rows.segment), size, fittable(rows).astype(float)),
        rows.outcome,
    )
    outcomes = segments.tally(y, problem.n_classes) if problem.n_classes else segments.sum(y)
    return {"rows": segments.rows, "outcomes": outcomes}


def _reasons_for_global(counts: Measured, problem: Problem) -> NDArray[np.object_]:
    reasons, fewest = np.full(len(counts["rows"]), "", dtype=object), own_models.MIN_ROWS
    if problem.task != "regression":
        classes, fewest = (counts["outcomes"] > 0).sum(axis=1), ENOUGH_ROWS
        reasons[classes < 2] = "its training rows hold one class only"
    elif not problem.family.linear:
        reasons[counts["outcomes"] <= 0] = "its training rows are all zero"
    reasons[counts["rows"] < fewest] = f"it has fewer than {fewest} training rows"
    return reasons
