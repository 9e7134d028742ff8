"""One model for all series, which corrects each first forecast: a ridge fit, and then trees."""

from dataclasses import dataclass, replace

import numpy as np

from ..family import Floats
from ..rows import Indexes
from ..trees.booster import QUIET, Booster
from .panel import TINY, Cells
from .terms import LEVEL, Terms

PENALTY = 0.5  # of each term's variance: series share their shocks, so cells say less than it seems
FEW_OUTCOMES = 100  # with so many, the penalty is higher by 1
REWEIGHTINGS = 3
WILD = 3  # standard errors, beyond which an outcome is pulled in
LEAST_FACTOR = 0.1
LEAF_OUTCOMES = 25
LIFT_CELLS, LIFT_BLOCKS = 20_000, 6
TREES = {
    "objective": "l2",
    "learning_rate": 0.12,
    "num_leaves": 12,
    "feature_fraction": 0.6,
    "lambda_l2": 50,
    "max_bin": 63,
    "bin_construct_sample_cnt": 10_000,
    "boost_from_average": False,
    "force_row_wise": True,
    "deterministic": True,
}
ROUNDS, ROUNDS_WITH_PLAN = 50, 120


@dataclass(frozen=True)
class Correction:
    """It is a share of the first forecast where effects multiply, and else in units of its size."""

    weights: Floats
    trees: Booster | None
    lifts: tuple[float, float] = (0, 0)  # that keep the total right: without and with the trees

    def forecast(self, terms: Terms, tree_share: float, trees: Floats | None = None) -> Floats:
        """In units of size. `trees` are their scores, if those are at hand."""
        change = (terms.linear * self.weights).sum(axis=1) + self._lift(tree_share)
        if tree_share:
            change += tree_share * (self.tree_scores(terms) if trees is None else trees)
        if terms.multiplies:
            return terms.first * np.maximum(1 + change, LEAST_FACTOR)
        return terms.first + change

    def tree_scores(self, terms: Terms) -> Floats:
        return self.trees.scores(terms.for_trees)[:, 0] if self.trees else np.zeros(len(terms))

    def parts(self, terms: Terms, tree_share: float) -> Floats:
        """(cells, 3): the correction of the level, the season and the trend."""
        parts = (terms.linear * self.weights) @ np.eye(3)[terms.linear_parts]
        parts[:, LEVEL] += self._lift(tree_share)
        if tree_share and self.trees:
            baseline, shares = next(self.trees.explain(terms.for_trees))
            parts += tree_share * shares @ np.eye(3)[terms.tree_parts]
            parts[:, LEVEL] += tree_share * baseline
        return parts

    def _lift(self, tree_share: float) -> float:
        return float(np.interp(tree_share, (0, 1), self.lifts))


def fit_correction(
    terms: Terms, cells: Cells, y: Floats, recency: Floats, with_trees: bool, seed: int
) -> Correction:
    """`y` is in units of size. Each series counts by its own noise, as it does in the RMSSE."""
    x, first = terms.linear, terms.first
    if not len(y):
        return Correction(np.zeros(x.shape[1]), None)
    unit = first if terms.multiplies else np.ones(len(y))
    noise = terms.noise + np.median(terms.noise) / 2 + 1e-5
    if terms.multiplies:
        noise = noise * np.sqrt(np.maximum(first, 0.1))
    missed = (y - first) / noise
    typical = _typical(missed, cells.distance)
    # Where most periods are zero, each sale is a large miss, and together they are the whole mean.
    dense = (1 - terms.zeros) ** 2 + TINY
    wanted = missed.clip(-WILD * typical, 1.5 * WILD * typical / dense) * noise / unit
    plain = weight = recency * (unit / noise) ** 2 / typical
    outcomes = len(np.unique(cells.period * (cells.series.max() + 1) + cells.series))
    path = np.unique(cells.origin * (cells.series.max() + 1) + cells.series, return_inverse=True)[1]
    for _ in range(REWEIGHTINGS):
        weights = _ridge(x, wanted, weight, PENALTY + FEW_OUTCOMES / outcomes)
        left = wanted - x @ weights
        # A forecast that went wrong as a whole counts by its error, and not by the square of that.
        error = _means((left * unit / noise / typical) ** 2, path)
        weight = plain / (0.5 + 0.5 * error / (np.median(error) + TINY)) ** (dense / 2)
    fitted = Correction(weights, None)
    if with_trees and outcomes >= 4 * LEAF_OUTCOMES:
        least = max(LEAF_OUTCOMES * len(y) // outcomes, min(200, len(y) // 50))
        fitted = Correction(weights, _trees(terms, left, weight / weight.mean(), least, seed))
    some = slice(None, None, -(-len(y) // LIFT_CELLS))
    terms, y, weight = terms.take(some), y[some], (recency * terms.size)[some]
    ridge, trees = (
        _lift((y - fitted.forecast(terms, share)) * weight, unit[some] * weight, cells.take(some))
        for share in (0, 1)
    )
    return replace(fitted, lifts=(ridge, trees))


def _lift(missed: Floats, unit: Floats, cells: Cells) -> float:
    """The fit resists large misses, so it runs low on skewed outcomes. This gives back what it
    misses of the total, as far as that is steady over time and across the series."""
    blocks = (cells.period - cells.period.min()) * LIFT_BLOCKS // (np.ptp(cells.period) + 1)
    lift = missed.sum() / (unit.sum() + TINY)
    left = (missed - lift * unit) / (unit.sum() + TINY)
    doubt = max(np.linalg.norm(np.bincount(groups, left)) for groups in (blocks, cells.series))
    return float(lift * max(1 - (2 * doubt / (abs(lift) + TINY)) ** 2, 0))


def _typical(missed: Floats, distance: Indexes) -> Floats:
    squares = missed**2
    return np.sqrt(_means(np.minimum(squares, np.quantile(squares, 0.98)), distance)) + 1e-3


def _means(values: Floats, groups: Indexes) -> Floats:
    """Of each value's group."""
    return (np.bincount(groups, values) / np.bincount(groups).clip(1))[groups]


def _ridge(x: Floats, y: Floats, weight: Floats, penalty: float) -> Floats:
    scaled = x.T * (weight / weight.sum())
    gram = scaled @ x
    sizes = gram.diagonal() + 0.1 * np.median(gram.diagonal()) + TINY
    return np.linalg.solve(gram + np.diag(penalty * sizes), scaled @ y)


def _trees(terms: Terms, y: Floats, weight: Floats, least: int, seed: int) -> Booster:
    import lightgbm

    x, settings = terms.for_trees, TREES | QUIET | {"min_data_in_leaf": least, "seed": seed}
    likes = list(range(x.shape[1] - terms.likes.shape[1], x.shape[1]))
    rows = lightgbm.Dataset(x, y, weight=weight, categorical_feature=likes, params=settings)
    rounds = ROUNDS_WITH_PLAN if terms.inputs else ROUNDS
    return Booster(lightgbm.train(settings, rows, rounds).model_to_string(), 1)
