"""Where a model's validation errors have a pattern. This picks what to try, and decides nothing."""

import math
from functools import cached_property

import numpy as np

from ...models import buckets
from ...models.rows import Floats, Indexes
from .experiments import Experiment

COARSE_BUCKETS = 4
COARSE_LEVELS = 30
SHUFFLED_ROWS = 2_000


class Errors:
    """Evidence is in standard errors: near 0 where the errors are noise."""

    def __init__(self, measured: Experiment):
        self.measured, self.rows, self.problem = measured, measured.rows, measured.problem
        errors = self.problem.family.residuals(measured.scores, self.rows.outcome)
        errors = errors[:, np.argsort(-errors.var(axis=0))[:3]]  # the classes that it gets wrong
        errors = errors.clip(*np.quantile(errors, [0.01, 0.99], axis=0))
        self.errors = (errors - errors.mean(axis=0)) / (errors.std(axis=0) + 1e-300)
        self._coarse: dict[int, Indexes] = {}

    @cached_property
    def reliance(self) -> dict[str, float]:
        """By how much shuffling each column raises the first fold's loss, the largest first."""
        leader, features = self.measured.leader, self.problem.features
        rows = leader.splits[0].validation.take(slice(SHUFFLED_ROWS))
        order = np.random.default_rng(self.problem.seed).permutation(len(rows))

        def loss(shuffled: set[str]) -> float:
            x = rows.x.copy(order="F")
            for index, feature in enumerate(features):
                if shuffled & {feature.name, *feature.parts}:
                    x[:, index] = x[order, index]
            scores = rows.plus_offset(leader.fits[0].fitted.model.scores(x))
            return float(self.problem.family.losses(scores, rows.outcome).mean())

        intact = loss(set()) + 1e-300
        rises = {
            column: loss({f.name for f in features if f.column == column}) / intact - 1
            for column in dict.fromkeys(f.column for f in features if f.kind != "combination")
        }
        return dict(sorted(rises.items(), key=lambda item: -item[1]))

    def along(self, feature: int) -> float:
        """That the errors follow a number."""
        return self._evidence(self._cut(feature, 20))

    def within(self, *features: int) -> float:
        """That the errors differ between the cells of a combination."""
        cells = np.zeros(len(self.rows), dtype=np.intp)
        for feature in features:
            codes = self.coarse(feature)
            cells = cells * (codes.max() + 1) + codes
        return self._evidence(cells)

    def between_groups(self, feature: int, drivers: list[int]) -> float:
        """That the `drivers` work differently in each of a feature's groups."""
        groups = self._cut(feature, COARSE_LEVELS)
        found = [
            self._evidence(groups, self.coarse(driver) - self.coarse(driver).mean())
            if self.problem.features[driver].ordered
            else self.within(feature, driver)
            for driver in drivers
            if driver != feature
        ]
        return sum(found) / math.sqrt(len(found) or 1)

    def over_time(self, groups: np.ndarray) -> float:
        """That an error follows the one before it in its group."""
        assert self.rows.time is not None
        order = np.lexsort((self.rows.time, groups))
        follows = groups[order[1:]] == groups[order[:-1]]
        products = (self.errors[order[1:]] * self.errors[order[:-1]])[follows]
        return float(products.sum() / math.sqrt(products.size or 1))

    def coarse(self, feature: int) -> Indexes:
        if feature not in self._coarse:
            ordered = self.problem.features[feature].ordered
            self._coarse[feature] = self._cut(feature, COARSE_BUCKETS if ordered else COARSE_LEVELS)
        return self._coarse[feature]

    def _cut(self, feature: int, count: int) -> Indexes:
        values = self.rows.x[:, feature]
        if self.problem.features[feature].ordered:
            codes = np.searchsorted(buckets.by_count(values, count), values, side="right")
        else:
            codes = np.fmin(values, count).astype(np.intp)
        return np.unique(np.where(np.isnan(values), -1, codes), return_inverse=True)[1]

    def _evidence(self, cells: Indexes, factor: Floats | float = 1.0) -> float:
        """A chi-square of each cell's mean error (or slope on `factor`), less what noise gives."""
        excess, freedom = 0.0, 0
        for errors in self.errors.T * factor:
            pull, noise = np.bincount(cells, errors), np.bincount(cells, errors**2)
            filled = noise > 0
            excess += (pull[filled] ** 2 / noise[filled] - 1).sum()
            freedom += int(filled.sum())
        return excess / math.sqrt(2 * freedom or 1)
