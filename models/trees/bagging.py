"""scikit-learn's random forest, grown on what the base model leaves."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from ..additive import Additive, Axis, Term
from ..family import Family
from ..learner import Allowance, Fit, Learner, Progress
from ..model import Model
from ..rows import Floats, Problem, Rows
from .base_model import fit_start
from .forest import Forest, forest_inputs
from .nodes import Trees

MAX_LEAVES = 4096
MAX_LEAF_VALUES = 20_000  # leaves x scores in one tree
FEWEST_LEAF_ROWS = 3
LEAF_ERROR = 0.25  # where effects multiply: a leaf's standard error, as a share of its mean
LEAF_TRUST = 0.95  # a pure leaf is not certain


@dataclass(frozen=True)
class ForestParams:
    trees: int  # a final fit gets twice as many
    rows: int  # the most that one tree sees


class RandomForest(Learner):
    def search(self, rows: Rows, validation: Rows, problem: Problem, allowance: Allowance) -> Fit:
        # Beside other learners a forest seldom wins, and would take most of the time.
        size = ForestParams(40, 40_000) if allowance.alone else ForestParams(20, 6_000)
        return self.fit(rows, problem, size)

    def fit_part(
        self, rows: Rows, problem: Problem, params: ForestParams, progress: Progress
    ) -> Fit:
        """Each tree sees a small sample, which one part gives as well as all."""
        return progress.fit or self.fit(rows, problem, params, final=True)

    def fit(self, rows: Rows, problem: Problem, params: ForestParams, final: bool = False) -> Fit:
        start, family = fit_start(rows, problem), problem.family
        usual = family.mean(family.best_constant(replace(rows, offset=None))[None])
        residuals, weight = _residuals(rows, rows.plus_offset(start.scores(rows.x)), usual, family)
        unit = float(residuals.std()) or 1.0
        ranks = _ranks(rows, problem, residuals)
        used = np.flatnonzero([feature.kind != "combination" for feature in problem.features])
        directions = [problem.features[index].monotone for index in used.tolist()]
        settings = {
            "n_estimators": params.trees * (2 if final else 1),
            "max_features": min(-(-2 * len(used) // 5), int(2 * np.sqrt(len(used)))),
            "max_samples": min(len(rows), params.rows),
            "min_samples_leaf": _leaf_rows(residuals, weight, usual, family),
            "max_leaf_nodes": max(8, min(MAX_LEAVES, MAX_LEAF_VALUES // problem.n_scores)),
        }
        grown = RandomForestRegressor(
            **settings,
            monotonic_cst=directions if any(directions) and problem.n_scores == 1 else None,
            random_state=problem.seed,
            n_jobs=problem.n_jobs,
        ).fit(
            forest_inputs(rows.x, ranks)[:, used],
            (residuals if problem.n_scores > 1 else residuals[:, 0]) / unit,
            weight,
        )
        trees = _as_arrays([estimator.tree_ for estimator in grown.estimators_])
        values = _score_changes(trees.values * unit, usual, family)
        forest = Forest(replace(trees, feature=used[trees.feature], values=values), ranks)
        return Fit(Model(start, ((1.0, forest),)), params, settings)


def _residuals(
    rows: Rows, scores: Floats, usual: Floats, family: Family
) -> tuple[Floats, Floats | None]:
    """What `scores` leave, as it would be in a row whose mean is the `usual` one; and weights."""
    if family.linear or (rows.offset is None and not family.has_dispersion):
        weight = None if rows.weight is None else rows.unit_weights
        return family.residuals(scores, rows.outcome), weight
    mean = family.mean(scores)
    information = (family.curvature(mean, 1.0) / family.curvature(usual, 1.0)).mean(axis=1) + 1e-9
    gradient = family.gradient(family.targets(rows.outcome), mean, 1 / information[:, None])
    return gradient / family.gradient(usual + 1, usual, 1.0), rows.unit_weights * information


def _leaf_rows(residuals: Floats, weight: Floats | None, usual: Floats, family: Family) -> int:
    """The trees' logs are averaged, and the log of a noisy mean is far too low."""
    if family.linear or family.task != "regression":
        return FEWEST_LEAF_ROWS
    noise = np.average((residuals / usual)[:, 0] ** 2, weights=weight)
    return int(max(FEWEST_LEAF_ROWS, noise / LEAF_ERROR**2))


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


def _score_changes(residuals: Floats, usual: Floats, family: Family) -> Floats:
    """Mean residuals on the scale of the scores, where contributions can be added up."""
    if family.linear:
        return residuals
    moved = LEAF_TRUST * (usual + residuals).clip(*family.bounds) + (1 - LEAF_TRUST) * usual
    return family.link(moved) - family.link(usual)
