"""Growing LightGBM's trees from a start, for any family, while validation rows gain."""

import math
import time
from typing import Any

import numpy as np

from ..additive import Additive
from ..rows import Floats, Problem, Rows
from .booster import Booster

CHECK_EVERY = 10  # rounds
PATIENCE = 3  # checks
GAINS_TO_COME = 3
THREADED_ROWS = 100_000  # below this, LightGBM's threads cost more than they give


class Binned:
    """Rows that several boosters can grow on. A number is fitted in units of its spread."""

    def __init__(
        self,
        rows: Rows,
        problem: Problem,
        start: Additive | None = None,
        validation: Rows | None = None,
    ):
        self.problem, self.validation = problem, validation
        self.start = start = start or Additive(np.zeros(problem.n_scores), ())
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


class Growth:
    """One booster as it grows, and its best state so far."""

    def __init__(self, data: Binned, settings: dict[str, Any]):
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

    @property
    def trees(self) -> Booster:
        """The best state. Its scores are in units of `data.unit`."""
        text = self.booster.model_to_string(num_iteration=self.best_rounds)
        return Booster(text, self.data.problem.n_scores)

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
