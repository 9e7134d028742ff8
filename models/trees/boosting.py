"""LightGBM, with a small search over tree shapes and starts, and early stopping."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..additive import Additive
from ..learner import Allowance, Fit, Learner, Progress
from ..model import Model
from ..rows import Floats, Problem, Rows
from .base_model import fit_start
from .booster import Booster

CHECK_EVERY = 10  # rounds
PATIENCE = 3  # checks
GAINS_TO_COME = 3
USUAL_ROUNDS = 200
THREADED_ROWS = 100_000  # below this, LightGBM's threads cost more than they give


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
        plain, linear = (_Data(rows, problem, start, validation) for start in (False, True))
        deep, shallow = _tree_settings(len(rows), problem)
        runs = [_Run(plain, deep), _Run(linear, deep)]
        if len(rows) < THREADED_ROWS:
            runs.append(_Run(plain, shallow))
        most = _most_rounds(len(rows), problem)
        for run in runs:
            run.grow_while_gaining(most // 9, deadline)
        best = min(runs, key=lambda run: run.expected_loss)
        best.grow_while_gaining(most, deadline)
        return best.result(
            BoostingParams(best.settings, best.best_rounds, len(rows), best.data.linear)
        )

    def fit(self, rows: Rows, problem: Problem, params: BoostingParams, final: bool = False) -> Fit:
        run = _Run(_Data(rows, problem, params.linear_start), params.settings)
        run.grow(params.rounds_for(len(rows)))
        return run.result(params)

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
            run = _Run(_Data(rows, problem, params.linear_start), params.settings)
            run.grow(last)
            return run.result(params)
        if first == last:
            return earlier
        left = replace(rows, offset=rows.plus_offset(earlier.model.scores(rows.x)))
        nothing = Additive(np.zeros(problem.n_scores), ())
        run = _Run(_Data(left, problem, False, start=nothing), params.settings)
        run.grow(last - first)
        trees = earlier.model.ensembles + run.result(params).model.ensembles
        return replace(earlier, model=replace(earlier.model, ensembles=trees))


def quick_fit(rows: Rows, validation: Rows, problem: Problem) -> tuple[Model, Floats]:
    """Small trees that stop early, and how much each feature gained in them."""
    settings = _tree_settings(len(rows), problem)[1] | {
        "min_data_in_leaf": 20,
        "learning_rate": 0.12,
    }
    run = _Run(_Data(rows, problem, False, validation), settings)
    run.grow_while_gaining(USUAL_ROUNDS, math.inf)
    model = run.result(BoostingParams(settings, run.best_rounds, len(rows))).model
    return model, run.booster.feature_importance("gain", run.best_rounds)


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


class _Data:
    """The binned rows, shared by the runs. A number is fitted in units of its spread."""

    def __init__(
        self,
        rows: Rows,
        problem: Problem,
        linear: bool,
        validation: Rows | None = None,
        start: Additive | None = None,
    ):
        self.problem, self.linear, self.validation = problem, linear, validation
        self.start = start = start or fit_start(rows, problem, linear)
        self.start_scores, self.unit = rows.plus_offset(start.scores(rows.x)), 1.0
        if problem.family.linear:
            self.unit = float(np.std(rows.outcome - self.start_scores[:, 0])) or 1.0
        self.level = problem.family.outcome_unit(rows)
        self.fixed = _fixed_settings(problem, len(rows))
        self.binned = self._binned(rows, self.start_scores)
        if validation is not None:
            self.validation_start = validation.plus_offset(start.scores(validation.x))
            self.binned_validation = self._binned(validation, self.validation_start, self.binned)

    def _binned(self, rows: Rows, start: Floats, reference: Any = None) -> Any:
        import lightgbm

        y, standardised = self.problem.family.labels(rows.outcome), self.problem.family.linear
        kinds = [feature.kind for feature in self.problem.features]
        return lightgbm.Dataset(
            rows.x,
            (y - start[:, 0]) / self.unit if standardised else y / self.level,
            reference=reference,
            weight=None if rows.weight is None else rows.unit_weights,
            init_score=None if standardised else (start - np.log(self.level)).ravel(order="F"),
            categorical_feature=[index for index, kind in enumerate(kinds) if kind == "category"],
            params=self.fixed,
        )


def _fixed_settings(problem: Problem, rows: int) -> dict[str, Any]:
    features, family = problem.features, problem.family
    settings = family.objective | {
        "num_class": problem.n_scores,
        "metric": "none",
        "boost_from_average": family.linear,  # the median, for the absolute error
        "lambda_l2": 1.0,
        "max_delta_step": 0 if family.linear else 4,
        # With many columns or classes and few rows, the time goes into scanning the bins.
        "max_bin": int(np.clip((15_000 + rows) / (len(features) * problem.n_scores), 31, 255)),
        "min_data_in_bin": 1 if rows < 200 else 3,
        "min_data_per_group": 30,
        "feature_pre_filter": False,
        "bin_construct_sample_cnt": 50_000,
        "feature_contri": [float(feature.kind != "combination") for feature in features],
        "seed": problem.seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": problem.n_jobs if rows >= THREADED_ROWS else 1,
        "verbosity": -1,
    }
    if problem.n_scores == 1 and any(feature.monotone for feature in features):
        settings["monotone_constraints"] = [feature.monotone for feature in features]
    return settings


class _Run:
    """One booster as it grows, and its best state so far."""

    def __init__(self, data: _Data, settings: dict[str, Any]):
        import lightgbm

        self.data, self.settings = data, settings
        self.booster = lightgbm.Booster(data.fixed | settings, data.binned)
        if data.validation is not None:
            self.booster.add_valid(data.binned_validation, "validation")
        self.rounds, self.best_rounds, self.best_loss, self.misses = 0, 0, math.inf, 0
        self.validation_scores: Floats | None = None
        self.last_gain = 0.0

    @property
    def expected_loss(self) -> float:
        """A run that began behind and still gains fast should not lose to one that has settled."""
        return self.best_loss - GAINS_TO_COME * self.last_gain

    def grow(self, rounds: int) -> None:
        self._update(rounds)
        self._keep()
        if self.data.validation is not None:
            self.validation_scores = self._scores(
                self.booster.eval_valid, self.data.validation_start
            )

    def grow_while_gaining(self, most: int, deadline: float) -> None:
        data, validation = self.data, self.data.validation
        assert validation is not None
        while self.rounds < most and self.misses < PATIENCE:
            self._update(CHECK_EVERY)
            scores = self._scores(self.booster.eval_valid, data.validation_start)
            losses = data.problem.family.losses(scores, validation.outcome)
            loss = np.average(losses, weights=validation.unit_weights)
            self.last_gain = max(self.best_loss - loss, 0) if self.best_rounds else 0
            self.misses = 0 if loss < self.best_loss * (1 - 2e-4) else self.misses + 1
            if loss < self.best_loss or not self.best_rounds:
                self.best_loss, self.validation_scores = loss, scores
                self._keep()
            if time.monotonic() > deadline:
                break

    def result(self, params: BoostingParams) -> Fit:
        data = self.data
        text = self.booster.model_to_string(num_iteration=self.best_rounds)
        model = Model(data.start, ((data.unit, Booster(text, data.problem.n_scores)),))
        summary = params.settings | {"rounds": params.rounds, "linear_start": params.linear_start}
        scores = self.training_scores, self.validation_scores
        return Fit(model, params, summary, math.nan, params.rounds / USUAL_ROUNDS, *scores)

    def _update(self, rounds: int) -> None:
        for _ in range(rounds):
            self.booster.update()
        self.rounds += rounds

    def _keep(self) -> None:
        self.best_rounds = self.rounds
        self.training_scores = self._scores(self.booster.eval_train, self.data.start_scores)

    def _scores(self, evaluate: Any, start: Floats) -> Floats:
        """LightGBM keeps running predictions, and shows them to an evaluation function alone."""
        shown: list[Floats] = []

        def look(predicted: Floats, _: Any) -> list[Any]:
            shown.append(predicted.reshape(start.shape))
            return []

        evaluate(look)
        data, family = self.data, self.data.problem.family
        if family.linear:
            return start + data.unit * shown[0]
        return family.link(shown[0] * data.level)
