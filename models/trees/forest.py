"""scikit-learn's random forest, grown on what the start leaves and stored as plain arrays."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..additive import Additive, Axis, Term
from ..family import Family
from ..rows import Floats, Problem, Rows
from .nodes import Trees, sum_of_trees

MAX_LEAVES = 4096
MAX_LEAF_VALUES = 20_000  # leaves x scores in one tree
LARGEST = 1e30  # within float32, which the forest splits on
LEAF_TRUST = 0.95  # a pure leaf is not certain


@dataclass(frozen=True)
class Forest:
    """The mean of trees whose values are changes of the scores."""

    trees: Trees
    ranks: Additive  # one term for each category: the numbers that stand for its levels

    def scores(self, x: Floats) -> Floats:
        return sum_of_trees(self._votes(x)) / len(self.trees.roots)

    def spread(self, x: Floats) -> Floats:
        """(rows, scores): the standard deviation of the trees."""
        votes = self._votes(x)
        mean = sum_of_trees(votes) / votes.shape[1]
        return np.sqrt(sum_of_trees((votes - mean[:, None]) ** 2) / votes.shape[1])

    def explain(self, x: Floats, score: int) -> tuple[float, Floats]:
        """The baseline of one score, and each feature's share of the rest."""
        trees = self.trees
        paths = trees.contributions(trees.leaves(_inputs(x, self.ranks)), score, x.shape[1])
        return trees.values[trees.roots, score].mean(), paths / len(trees.roots)

    def save(self, path: Path) -> None:
        arrays = {f.name: getattr(self.trees, f.name) for f in fields(Trees) if f.init}
        np.savez(path.with_suffix(".npz"), **arrays)
        self.ranks.save(path.with_name(f"{path.name}_ranks.npz"))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path.with_suffix(".npz")) as arrays:
            return cls(Trees(**arrays), Additive.load(path.with_name(f"{path.name}_ranks.npz")))

    def _votes(self, x: Floats) -> Floats:
        return self.trees.values.take(self.trees.leaves(_inputs(x, self.ranks)), axis=0)


@dataclass(frozen=True)
class ForestPlan:
    trees: int
    rows: int  # the most that one tree sees


def grow_forest(
    rows: Rows, problem: Problem, start: Floats, plan: ForestPlan
) -> tuple[Forest, dict[str, Any]]:
    """The forest that is added to the scores `start`, and its settings."""
    from sklearn.ensemble import RandomForestRegressor

    residuals = problem.family.residuals(start, rows.outcome)
    unit = float(residuals.std()) or 1.0
    ranks = _ranks(rows, problem, residuals)
    used = np.flatnonzero([feature.kind != "combination" for feature in problem.features])
    directions = [problem.features[index].monotone for index in used.tolist()]
    settings = {
        "n_estimators": plan.trees,
        "max_features": min(-(-2 * len(used) // 5), int(2 * np.sqrt(len(used)))),
        "max_samples": min(len(rows), plan.rows),
        "min_samples_leaf": 3,
        "max_leaf_nodes": max(8, min(MAX_LEAVES, MAX_LEAF_VALUES // problem.n_scores)),
    }
    grown = RandomForestRegressor(
        **settings,
        monotonic_cst=directions if any(directions) and problem.n_scores == 1 else None,
        random_state=problem.seed,
        n_jobs=problem.n_jobs,
    ).fit(
        _inputs(rows.x, ranks)[:, used],
        (residuals if problem.n_scores > 1 else residuals[:, 0]) / unit,
        None if rows.weight is None else rows.unit_weights,
    )
    trees = _as_arrays([estimator.tree_ for estimator in grown.estimators_])
    values = _score_changes(trees.values * unit, rows, problem.family)
    return Forest(replace(trees, feature=used[trees.feature], values=values), ranks), settings


def _inputs(x: Floats, ranks: Additive) -> np.ndarray:
    """Categories become their ranks, and a blank the lowest number."""
    inputs = np.fmax(np.minimum(x, LARGEST), -LARGEST).astype(np.float32)
    for (feature,), rank in ranks.effects(x):
        inputs[:, feature] = rank[:, 0]
    return inputs


def _ranks(rows: Rows, problem: Problem, residuals: Floats) -> Additive:
    """Orders each category's frequent levels by outcome, so that one split can group them."""
    terms = []
    for index, feature in enumerate(problem.features):
        if feature.kind == "category":
            axis = Axis(index, cap=min(len(feature.levels), 32))
            places = axis.places(rows.x)
            sums = np.column_stack([np.bincount(places, r, axis.size) for r in residuals.T])
            means = sums / (np.bincount(places, minlength=axis.size)[:, None] + 10)
            widest = means[:, (means * sums).sum(axis=0).argmax()]
            terms.append(Term((axis,), widest.argsort().argsort()[:, None].astype(float)))
    return Additive(np.zeros(1), tuple(terms))


def _as_arrays(grown: list[Any]) -> Trees:
    sizes = np.array([tree.node_count for tree in grown])
    roots, nodes = sizes.cumsum() - sizes, np.arange(sizes.sum())
    within = np.vstack([np.column_stack([t.children_left, t.children_right]) for t in grown])
    return Trees(
        roots=roots,
        feature=np.concatenate([tree.feature for tree in grown]).clip(0),
        threshold=np.concatenate([tree.threshold for tree in grown]),
        children=np.where(within < 0, nodes[:, None], within + roots.repeat(sizes)[:, None]),
        blank_right=np.zeros(len(nodes), dtype=bool),
        values=np.vstack([tree.value[:, :, 0] for tree in grown]),
        first_word=np.zeros(0, dtype=np.intp),
        n_words=np.zeros(0, dtype=np.intp),
        words=np.zeros(0, dtype=np.uint32),
    )


def _score_changes(residuals: Floats, rows: Rows, family: Family) -> Floats:
    """Mean residuals on the scale of the scores, where contributions can be added up."""
    if family.linear:
        return residuals
    usual = family.mean(family.best_constant(replace(rows, offset=None))[None])
    moved = LEAF_TRUST * (usual + residuals).clip(*family.bounds) + (1 - LEAF_TRUST) * usual
    return family.link(moved) - family.link(usual)
