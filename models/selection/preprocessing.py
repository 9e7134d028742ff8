"""Before a learner sees the rows, time becomes an offset and outliers are pulled in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from ...spec.config import Metric
from ..additive import Additive, add
from ..folds import sample
from ..model import Model
from ..rows import Floats, Problem, Rows
from ..timeline import clock_of
from ..trees.boosting import Boosting, BoostingParams
from .level import fit_level, follows_level
from .time_features import time_features
from .trend import fit_trend, with_trend

PILOT_ROWS = 30_000
PILOT_ROUNDS = 80
PILOT = {"num_leaves": 12, "learning_rate": 0.12, "min_data_in_leaf": 10, "feature_fraction": 0.7}
WORTH = 0.01  # the share of the loss that a step must save
NEWEST = 0.15  # the share of the rows on which a time effect must pay
HUBER_REACH = 2.0  # median absolute errors: the usual 1.35 standard deviations


@dataclass(frozen=True)
class Preprocessor:
    """What a `Preprocessing` learnt from some training rows."""

    hidden: tuple[int, ...] = ()
    trend: Additive | None = None  # with the level
    pilot: Model | None = None  # a rough model of the median
    reach: float = 0  # how far from the pilot an outcome's score may lie
    multiplies: bool = False

    def for_validation(self, rows: Rows) -> Rows:
        rows = with_trend(rows, self.trend)
        if self.pilot is None:
            return rows
        usual = rows.plus_offset(self.pilot.scores(rows.x))[:, 0]
        y, low, high = rows.outcome, usual - self.reach, usual + self.reach
        if self.multiplies:
            return replace(rows, y=np.where(y > 0, y.clip(np.exp(low), np.exp(high)), y))
        return replace(rows, y=y.clip(low, high))

    def for_training(self, rows: Rows) -> Rows:
        rows = self.for_validation(rows)
        if self.hidden:
            rows = replace(rows, x=rows.x.copy(order="F"))
            rows.x[:, self.hidden] = np.nan
        return rows


@dataclass(frozen=True)
class Preprocessing:
    is_timed: bool = False  # the time effect has been chosen
    trend: bool = False
    by_segment: bool = False  # each segment has its own slope
    level: bool = False  # it follows the level, if that moves
    # Features that tell the time. A learner would carry their last few rows into the future.
    hidden: tuple[int, ...] = ()
    robust: bool = False

    def fit(self, rows: Rows, problem: Problem) -> Preprocessor:
        trend = fit_trend(rows, problem, self.by_segment) if self.trend else None
        preprocessor = Preprocessor(self.hidden, trend)
        if self.level:
            preprocessor = _quick_fit(preprocessor, sample(rows, PILOT_ROWS), problem, True)[0]
        if not self.robust:
            return preprocessor
        rows = preprocessor.for_training(sample(rows, PILOT_ROWS))
        if multiplies := not problem.family.linear:
            rows = rows.take(rows.outcome > 0)
            rows = replace(rows, y=np.log(rows.outcome))
        # The absolute error takes no constraints, and the pilot is not served.
        free = [feature.model_copy(update={"monotone": 0}) for feature in problem.features]
        params = BoostingParams(PILOT | {"objective": "l1"}, PILOT_ROUNDS, len(rows))
        pilot = Boosting().fit(rows, replace(problem, features=free, distribution=None), params)
        errors = np.abs(rows.outcome - np.asarray(pilot.training_scores)[:, 0])
        reach = HUBER_REACH * float(np.median(errors))
        return replace(preprocessor, pilot=pilot.model, reach=reach, multiplies=multiplies)


Step = dict[str, Any]


def with_outliers_pulled_in(
    preprocessing: Preprocessing, rows: Rows, validation: Rows, problem: Problem, metric: Metric
) -> Preprocessing:
    """For MAE, if a quick model is then better on `validation`."""
    if metric != "mae" or not (problem.family.linear or (rows.outcome > 0).sum() > 2):
        return preprocessing
    return _best(preprocessing, [{"robust": True}], rows, validation, problem, metric)


def with_time_effect(
    preprocessing: Preprocessing, rows: Rows, problem: Problem, metric: Metric
) -> Preprocessing:
    """The time starts hidden, and each way to use it must pay on the newest rows.

    On more rows a choice may be revised, but no feature that a learner has had is taken away.
    """
    clock = clock_of(rows, problem)
    if clock is None or np.isnan(clock).all():
        return preprocessing
    clocks, seasons = time_features(rows, problem)
    if preprocessing.is_timed:
        clocks, seasons = ([i for i in of if i in preprocessing.hidden] for of in (clocks, seasons))
    start = replace(preprocessing, is_timed=True, level=True, hidden=(*clocks, *seasons))
    cut = np.nanquantile(clock, 1 - NEWEST, method="lower")
    older, newest = (
        ~((clock if rows.known is None else np.fmax(clock, rows.known)) > cut),
        clock > cut,
    )
    if min(older.sum(), newest.sum()) < 2:
        return start
    steps = _time_steps(start, tuple(clocks), problem, rows.segment is not None)
    plain = replace(start, robust=False)
    best = _best(plain, [*steps], rows.take(older), rows.take(newest), problem, metric)
    return replace(best, robust=start.robust)


def without_idle_level(preprocessing: Preprocessing, rows: Rows, problem: Problem) -> Preprocessing:
    """A level that stands still in all of these rows is not looked for in each fold of them."""
    if not preprocessing.level:
        return preprocessing
    found = replace(preprocessing, robust=False).fit(rows, problem).trend
    return replace(preprocessing, level=follows_level(found))


def _time_steps(
    start: Preprocessing, clocks: tuple[int, ...], problem: Problem, has_segments: bool
) -> Iterator[Step]:
    if problem.task == "regression":
        yield {"trend": not start.trend, "by_segment": False}
        if has_segments:
            yield {"trend": True, "by_segment": True}
    yield {"hidden": clocks}
    yield {"hidden": ()}


def _best(
    best: Preprocessing, steps: list[Step], rows: Rows, new: Rows, problem: Problem, metric: Metric
) -> Preprocessing:
    """A step must save a share of the loss, and more than chance would."""
    family, weight = problem.family, new.unit_weights

    @cache
    def losses(tried: Preprocessing) -> Floats:
        preprocessor = replace(tried, level=False).fit(rows, problem)
        preprocessor, model = _quick_fit(preprocessor, rows, problem, tried.level)
        scores = with_trend(new, preprocessor.trend).plus_offset(model.scores(new.x))
        return weight * family.losses(scores, new.outcome, family.loss_for(metric))

    for step in steps:
        if (tried := replace(best, **step)) != best:
            gains = losses(best) - losses(tried)
            chance = 2 * gains.std() / np.sqrt(len(gains))
            best = tried if gains.mean() > max(WORTH * losses(best).mean(), chance) else best
    return best


def _quick_fit(
    preprocessor: Preprocessor, rows: Rows, problem: Problem, with_level: bool
) -> tuple[Preprocessor, Model]:
    """A rough model, and the preprocessor with the level that its errors show."""
    training = preprocessor.for_training(rows)
    fit = Boosting().fit(training, problem, BoostingParams(PILOT, PILOT_ROUNDS, len(rows)))
    if with_level and (level := fit_level(rows, np.asarray(fit.training_scores), problem)):
        trend = add([level, preprocessor.trend]) if preprocessor.trend else level
        preprocessor = replace(preprocessor, trend=trend)
    return preprocessor, fit.model
