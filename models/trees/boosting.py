"""LightGBM, with a small search over tree shapes and starts, and early stopping."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..learner import Allowance, Fit, Learner, Progress
from ..model import Model
from ..rows import Floats, Problem, Rows
from .base_model import fit_start
from .growing import THREADED_ROWS, Binned, Growth

USUAL_ROUNDS = 200


@dataclass(frozen=True)
class BoostingParams:
    settings: dict[str, Any]
    rounds: int
    rows: int  # that `rounds` was found on
    linear_start: bool = False

    def rounds_for(self, rows: int) -> int:
        return math.ceil(self.rounds * np.clip(math.sqrt(rows / self.rows), 0.7, 1.3))


class Boosting(Learner):
    def search(self, rows: Rows, validation: Rows, problem: Problem, allowance: Allowance) -> Fit:
        """Each setting gets a share of the rounds, and the best goes on until it stops gaining."""
        deadline = time.monotonic() + allowance.seconds
        plain, linear = (_started(rows, problem, start, validation) for start in (False, True))
        deep, shallow = _tree_settings(len(rows), problem)
        runs = [Growth(plain, deep), Growth(linear, deep)]
        if len(rows) < THREADED_ROWS:
            runs.append(Growth(plain, shallow))
        most = _most_rounds(len(rows), problem)
        for run in runs:
            run.grow_while_gaining(most // 9, deadline)
        best = min(runs, key=lambda run: run.expected_loss)
        best.grow_while_gaining(most, deadline)
        params = BoostingParams(best.settings, best.best_rounds, len(rows), best.data is linear)
        return _result(best, params)

    def fit(self, rows: Rows, problem: Problem, params: BoostingParams, final: bool = False) -> Fit:
        run = Growth(_started(rows, problem, params.linear_start), params.settings)
        run.grow(params.rounds_for(len(rows)))
        return _result(run, params)

    def fit_part(
        self, rows: Rows, problem: Problem, params: BoostingParams, progress: Progress
    ) -> Fit:
        """Each part grows its share of the rounds, on what the earlier trees leave."""
        rounds, earlier = params.rounds_for(progress.total), progress.fit
        first, last = (
            -(-rounds * done // progress.total)
            for done in (progress.done, progress.done + len(rows))
        )
        if not earlier:
            run = Growth(_started(rows, problem, params.linear_start), params.settings)
            run.grow(last)
            return _result(run, params)
        if first == last:
            return earlier
        left = replace(rows, offset=rows.plus_offset(earlier.model.scores(rows.x)))
        run = Growth(Binned(left, problem), params.settings)
        run.grow(last - first)
        trees = earlier.model.ensembles + _result(run, params).model.ensembles
        return replace(earlier, model=replace(earlier.model, ensembles=trees))


def quick_fit(rows: Rows, validation: Rows, problem: Problem) -> tuple[Model, Floats]:
    """Small trees that stop early, and how much each feature gained in them."""
    settings = _tree_settings(len(rows), problem)[1] | {
        "min_data_in_leaf": 20,
        "learning_rate": 0.12,
    }
    run = Growth(_started(rows, problem, False, validation), settings)
    run.grow_while_gaining(USUAL_ROUNDS, math.inf)
    model = _result(run, BoostingParams(settings, run.best_rounds, len(rows))).model
    return model, run.booster.feature_importance("gain", run.best_rounds)


def _started(rows: Rows, problem: Problem, linear: bool, validation: Rows | None = None) -> Binned:
    return Binned(rows, problem, fit_start(rows, problem, linear), validation)


def _result(run: Growth, params: BoostingParams) -> Fit:
    model = Model(run.data.start, ((run.data.unit, run.trees),))
    summary = params.settings | {"rounds": params.rounds, "linear_start": params.linear_start}
    scores = run.training_scores, run.validation_scores
    return Fit(model, params, summary, math.nan, params.rounds / USUAL_ROUNDS, *scores)


def _tree_settings(rows: int, problem: Problem) -> list[dict[str, Any]]:
    rate = 0.05 if rows * problem.n_scores < 5_000 else 0.08 if rows < 20_000 else 0.1
    leaves = int(np.clip(math.sqrt(rows) / 3, 16, 127))
    smallest = int(np.clip(rows // 20, 1, 10))
    share = 0.7 if len(problem.features) <= 100 else 0.4
    deep = {"num_leaves": leaves, "feature_fraction": share, "learning_rate": rate}
    shallow = {"num_leaves": 6, "feature_fraction": 0.5, "learning_rate": 2 * rate}
    return [shape | {"min_data_in_leaf": smallest} for shape in (deep, shallow)]


def _most_rounds(rows: int, problem: Problem) -> int:
    return int(np.clip(1e8 / (rows * problem.n_scores**2), 300, 700))
