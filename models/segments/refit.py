"""From the choices made on validation rows to the holdout model and the served model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..additive import Additive, add
from ..folds import fittable, part_limit, sample
from ..groups import Groups, places_by_group
from ..jobs import Spread
from ..learner import Fit
from ..model import weighted_sum
from ..parts import Parts, gathered, totals
from ..predictor import Predictor
from ..rows import Floats, Problem, Rows
from ..selection.leaderboard import Leaderboard
from ..selection.preprocessing import PILOT_ROWS, with_time_effect
from .averages import on_own_scale
from .final_fits import Member, Wanted, fit_in_parts
from .own_models import OwnModel
from .pooling import correction_specs, count_segments

Route = Literal["own", "pooled", "global"]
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
    selection: Selection,
    everything: Rows,
    problem: Problem,
    spread: Spread = map,
    parts: Parts[Rows] | None = None,
) -> Predictor:
    """The served model. A segment that only the holdout has is served by the global model.

    `parts` hold all rows, where `everything` is a sample of them.
    """
    board = selection.chosen.leaderboard
    usable, validation = (
        sample(everything, PILOT_ROWS, fittable(everything)),
        board.winner.validation,
    )
    usable = replace(usable, weight=on_own_scale(usable, problem.family, validation.judged_by))
    preprocessing = with_time_effect(board.preprocessing, usable, problem, validation.metric)
    chosen = replace(selection.chosen, leaderboard=replace(board, preprocessing=preprocessing))
    return _fit(chosen, everything, parts or Parts.whole(everything), problem, spread, {})[0]


def fit_holdout_model(
    chosen: Choices, training: Rows, parts: Parts[Rows], problem: Problem, spread: Spread
) -> tuple[Predictor, DegreesOfFreedom]:
    board = chosen.leaderboard
    ready: dict[str, Member] = {}
    # A fit in parts is another procedure than the fold's, and must be the one that is judged.
    if training.time is None and len(training) >= REUSE_ROWS and len(parts) == 1:
        cvs = [cv for _, cv in board.winner.members if not cv.traits.additive]
        ready = {cv.algorithm: (cv.fits[0].fitted, cv.fits[0].correction) for cv in cvs}
    return _fit(chosen, training, parts, problem, spread, ready)


def _fit(
    chosen: Choices,
    some: Rows,
    parts: Parts[Rows],
    problem: Problem,
    spread: Spread,
    ready: dict[str, Member],
) -> tuple[Predictor, DegreesOfFreedom]:
    """`some` are a sample of the `parts`, or all of them."""
    winner, preprocessing = chosen.leaderboard.winner, chosen.leaderboard.preprocessing
    preprocessor, limit = preprocessing.fit(_fittable(some), problem), part_limit(problem)
    outcomes = totals(map(_outcome_counts, parts))
    n_segments = max(*map(count_segments, parts), len(chosen.pooled)) * bool(chosen.pooled.any())
    wanted = {
        cv.algorithm: Wanted(cv.algorithm, cv.params, int(outcomes["rows"]))
        for _, cv in winner.members[::-1]
        if cv.algorithm not in ready
    }

    def shared() -> Iterator[dict[str, Rows]]:
        for rows in gathered(map(_fittable, parts), limit):
            yield dict.fromkeys(wanted, preprocessor.for_training(rows))

    def apart(segments: list[int]) -> Iterator[dict[int, Rows]]:
        theirs = (_fittable(part, np.isin(np.asarray(part.segment), segments)) for part in parts)
        for rows in map(preprocessor.for_training, gathered(theirs, limit)):
            yield {segment: rows.take(at) for segment, at in places_by_group(rows.segment).items()}

    specs = correction_specs(
        preprocessor.for_training(sample(some, PILOT_ROWS, fittable(some))), problem, n_segments
    )
    done = ready | fit_in_parts(wanted, shared, problem, specs, spread)
    members = [(weight, done[cv.algorithm]) for weight, cv in winner.members]
    own: dict[int, Fit] = {}
    for together in _own_models_together(chosen, parts, limit):
        fits = fit_in_parts(together, partial(apart, [*together]), problem, [], spread)
        own |= {segment: fit for segment, (fit, _) in fits.items()}
    never_negative = _never_negative(outcomes, problem, preprocessing.trend)
    return _assemble(chosen, members, own, preprocessor.trend, never_negative, problem)


def _fittable(rows: Rows, among: NDArray[np.bool_] | bool = True) -> Rows:
    return sample(rows, len(rows), fittable(rows) & among)


def _own_models_together(
    chosen: Choices, parts: Parts[Rows], limit: int
) -> Iterator[dict[int, Wanted]]:
    """As many at a time as have room for all their rows, so that each is fitted whole."""
    if not chosen.own:
        return
    sizes = sum(
        Groups.of(np.asarray(part.segment), len(chosen.pooled), fittable(part).astype(float)).rows
        for part in parts
    )
    together: dict[int, Wanted] = {}
    room = limit
    for segment, own in chosen.own.items():
        rows = int(np.asarray(sizes)[segment])
        if together and rows > room:
            yield together
            together, room = {}, limit
        together[segment], room = Wanted(own.algorithm, own.params, rows), room - rows
    yield together


def _outcome_counts(rows: Rows) -> dict[str, int]:
    y = rows.outcome[fittable(rows)]
    kinds = {"negative": y < 0, "zero": y == 0, "fractional": y != y.round()}
    return {"rows": len(y)} | {name: int(is_so.sum()) for name, is_so in kinds.items()}


def _never_negative(outcomes: dict[str, Floats], problem: Problem, has_trend: bool) -> bool:
    """A trend may lead a margin below zero for the first time, but not a count."""
    if not problem.family.linear or outcomes["negative"]:
        return False
    return not has_trend or bool(outcomes["zero"] or not outcomes["fractional"])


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
