"""What is done to a number before a learner sees it: trend taken off, outliers pulled in."""

from dataclasses import dataclass, replace

import numpy as np

from . import link
from .additive import Additive
from .boosting import BoostingPlan, fit_boosting
from .folds import sample
from .model import Model
from .rows import Floats, Problem, Rows
from .tree_start import fit_start
from .trend import fit_trend, trend_scores

PILOT_ROWS = 30_000
PILOT_ROUNDS = 80
PILOT = {"num_leaves": 12, "learning_rate": 0.12, "min_data_in_leaf": 10}
HUBER_REACH = 2.0  # median absolute errors: the usual 1.35 standard deviations


@dataclass(frozen=True)
class Prepared:
    """What a `Preparation` learnt from some training rows."""

    trend: Additive | None = None
    pilot: Model | None = None  # a rough model of the median
    reach: float = 0  # how far from the pilot an outcome may lie

    def apply(self, rows: Rows) -> Rows:
        if self.trend is None and self.pilot is None:
            return rows
        y = link.outcome(rows) - trend_scores(self.trend, rows)[:, 0]
        if self.pilot:
            usual = self.pilot.scores(rows.x)[:, 0]
            y = y.clip(usual - self.reach, usual + self.reach)
        return replace(rows, y=y)


@dataclass(frozen=True)
class Preparation:
    trend: bool = False
    robust: bool = False

    def fit(self, rows: Rows, problem: Problem) -> Prepared:
        prepared = Prepared(fit_trend(rows, problem) if self.trend else None)
        if not self.robust:
            return prepared
        rows = prepared.apply(sample(rows, PILOT_ROWS))
        y = link.outcome(rows)
        # The absolute error takes no constraints, and the pilot is not served.
        free = [feature.model_copy(update={"monotone": 0}) for feature in problem.features]
        plan = BoostingPlan(PILOT | {"objective": "l1"}, PILOT_ROUNDS, len(rows))
        median = Additive(np.array([np.median(y)]), ())
        pilot = fit_boosting(rows, replace(problem, features=free), median, plan)
        reach = HUBER_REACH * float(np.median(np.abs(y - pilot.training_scores[:, 0])))
        return replace(prepared, pilot=pilot.model, reach=reach)


def choose_preparation(rows: Rows, validation: Rows, problem: Problem, metric: str) -> Preparation:
    """Each step is kept if a quick model is better with it on `validation`."""
    steps = {"trend": rows.time is not None, "robust": metric == "mae"}
    if problem.task != "regression" or not any(steps.values()):
        return Preparation()
    rows, validation = sample(rows, PILOT_ROWS), sample(validation, PILOT_ROWS)

    def loss(preparation: Preparation) -> float:
        scores = _quick_scores(preparation, rows, validation, problem)
        losses = link.score_losses(scores, link.outcome(validation), "regression", metric == "mae")
        return float(np.average(losses, weights=link.unit_weights(validation)))

    best, lowest = Preparation(), loss(Preparation())
    for step in (step for step, possible in steps.items() if possible):
        trial = replace(best, **{step: True})
        if (tried := loss(trial)) < 0.995 * lowest:
            best, lowest = trial, tried
    return best


def _quick_scores(preparation: Preparation, rows: Rows, new: Rows, problem: Problem) -> Floats:
    prepared = preparation.fit(rows, problem)
    rows = prepared.apply(rows)
    plan = BoostingPlan(PILOT, PILOT_ROUNDS, len(rows))
    model = fit_boosting(rows, problem, fit_start(rows, problem), plan).model
    return model.scores(new.x) + trend_scores(prepared.trend, new)
