"""Before a learner sees a number, its trend becomes an offset and its outliers are pulled in."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ...spec.config import Metric
from ..additive import Additive
from ..folds import sample
from ..model import Model
from ..rows import Problem, Rows
from ..trees.boosting import Boosting, BoostingParams
from .trend import fit_trend, time_features, with_trend

PILOT_ROWS = 30_000
PILOT_ROUNDS = 80
PILOT = {"num_leaves": 12, "learning_rate": 0.12, "min_data_in_leaf": 10, "feature_fraction": 0.7}
WORTH = 0.01  # the share of the loss that a step must save
NEWEST, SHIFTED = 0.08, 0.2  # the share of rows that show a shift, and of the loss it must cost
HUBER_REACH = 2.0  # median absolute errors: the usual 1.35 standard deviations


@dataclass(frozen=True)
class Preprocessor:
    """What a `Preprocessing` learnt from some training rows."""

    hidden: tuple[int, ...] = ()
    trend: Additive | None = None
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
    trend: bool = False
    by_segment: bool = False  # each segment has its own slope
    # Features that tell the time. A learner can fit a season to them, which then does not recur.
    hidden: tuple[int, ...] = ()
    robust: bool = False

    def fit(self, rows: Rows, problem: Problem) -> Preprocessor:
        trend = fit_trend(rows, problem, self.by_segment) if self.trend else None
        preprocessor = Preprocessor(self.hidden, trend)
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


def choose_preprocessing(
    rows: Rows, validation: Rows, problem: Problem, metric: Metric
) -> Preprocessing:
    """Each step is kept if a quick model is better with it on `validation`."""
    steps: list[dict[str, Any]] = []
    if problem.task == "regression" and rows.time is not None:
        # The later step must beat the earlier, so a tie keeps the time hidden.
        steps += [
            {"trend": True, "by_segment": by_segment, "hidden": hidden}
            for by_segment in ([False] if rows.segment is None else [False, True])
            for hidden in (time_features(rows, problem), ())
        ]
    if metric == "mae" and (problem.family.linear or (rows.outcome > 0).sum() > 2):
        steps.append({"robust": True})

    loss = cache(partial(_quick_loss, rows=rows, new=validation, problem=problem, metric=metric))
    best = Preprocessing()
    for step in steps:
        if loss(tried := replace(best, **step)) < (1 - WORTH) * loss(best):
            best = tried
    return best


def revised(
    preprocessing: Preprocessing, rows: Rows, problem: Problem, metric: Metric
) -> Preprocessing:
    """For a refit on newer rows: only the time can tell of a level that has shifted since."""
    if not preprocessing.hidden or rows.time is None:
        return preprocessing
    newest = rows.time > np.nanquantile(rows.time, 1 - NEWEST)
    if not newest.any():
        return preprocessing
    older, new = sample(rows, PILOT_ROWS, ~newest), sample(rows, PILOT_ROWS, newest)
    shown = replace(preprocessing, hidden=())
    before, after = (
        _quick_loss(one, older, new, problem, metric) for one in (preprocessing, shown)
    )
    return shown if after < (1 - SHIFTED) * before else preprocessing


def _quick_loss(
    preprocessing: Preprocessing, rows: Rows, new: Rows, problem: Problem, metric: Metric
) -> float:
    preprocessor = preprocessing.fit(rows, problem)
    params = BoostingParams(PILOT, PILOT_ROUNDS, len(rows))
    model = Boosting().fit(preprocessor.for_training(rows), problem, params).model
    scores = with_trend(new, preprocessor.trend).plus_offset(model.scores(new.x))
    losses = problem.family.losses(scores, new.outcome, problem.family.loss_for(metric))
    return float(np.average(losses, weights=new.unit_weights))
