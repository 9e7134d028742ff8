"""From rows to a fitted additive model: what the glass box and the GLM have in common."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from ..additive import Additive, Term, add
from ..learner import Allowance, Fit, Learner
from ..model import Model
from ..rows import Floats, Problem, Rows
from .bases import shares
from .design import Block
from .extrapolation import Ranges, follow_growth, ranges
from .ridge import Ridge
from .steps import Steps, search_steps, with_steps
from .term_search import SearchSpace, crossed_features, search_terms

FOLDS = 5
SEARCH_ROWS = (10_000, 50_000)  # the fewer, the more features and classes there are
SEARCH_WORK = 2_000_000  # rows x features x scores
MORE_FOR_STEPS = 4  # times as many rows: trees take far less time for each


@dataclass(frozen=True)
class AdditiveParams:
    """The terms and their penalties."""

    blocks: tuple[Block, ...]
    noise: float
    seen: Ranges = ()  # by the search
    steps: Steps | None = None


class AdditiveLearner(Learner):
    @abstractmethod
    def search_space(self, rows: Rows, problem: Problem) -> SearchSpace: ...

    def search(self, rows: Rows, validation: Rows, problem: Problem, allowance: Allowance) -> Fit:
        most = int(np.clip(SEARCH_WORK // max(rows.x.shape[1] * problem.n_scores, 1), *SEARCH_ROWS))
        training = sample(rows, most)
        space = self.search_space(training, problem)
        found = search_terms(training, sample(validation, most // 2), problem, space)
        params = AdditiveParams(tuple(found.blocks), found.noise, ranges(training.x))
        smooth, freedom = _smooth(rows, problem, params, found)
        crossed = crossed_features(found, space)
        axes = sorted((a for a in space.for_steps if a.feature in crossed), key=lambda a: a.feature)
        samples = sample(rows, MORE_FOR_STEPS * most), sample(validation, most)
        steps, tables = search_steps(*samples, problem, smooth, axes)
        return _described(tables, replace(params, steps=steps), freedom, steps)

    def fit(self, rows: Rows, problem: Problem, params: AdditiveParams, final: bool = False) -> Fit:
        tables, freedom = _smooth(rows, problem, params)
        steps = params.steps if params.steps and params.steps.suit(rows) else None
        if steps:
            tables = with_steps(rows, problem, tables, steps)
        return _described(tables, params, freedom, steps)


def _smooth(
    rows: Rows, problem: Problem, params: AdditiveParams, start: Ridge | None = None
) -> tuple[Additive, float]:
    """The ridge fit's tables, and its degrees of freedom."""
    ridge = Ridge(rows, problem, params.noise)
    if start:
        ridge.restore(start.fitted)
    else:
        ridge.include(params.blocks)
    ridge.converge()
    follow_growth(ridge, params.seen)
    tables = ridge.model()
    terms = tuple(_monotone(term, problem, rows.x) for term in tables.terms)
    return add([replace(tables, terms=terms)]), ridge.degrees_of_freedom


def _described(
    tables: Additive, params: AdditiveParams, smooth_freedom: float, steps: Steps | None
) -> Fit:
    orders = [len(features) for features in {term.features for term in tables.terms}]
    summary = {"terms": len(orders), "pairs": orders.count(2), "triples": orders.count(3)}
    if not steps:
        return Fit(Model(tables), params, summary, smooth_freedom)
    freedom = smooth_freedom + steps.freedom * len(tables.intercept)
    return Fit(Model(tables), params, summary, freedom, 1 + steps.effort)


def split(rows: Rows, seed: int, fold: int = 0) -> tuple[Rows, Rows]:
    """Training and validation rows. Rows that share a key stay together."""
    keys = np.arange(len(rows)) if rows.key is None else rows.key
    distinct, owners = np.unique(keys, return_inverse=True)
    folds = np.random.default_rng(seed).permutation(len(distinct)) % FOLDS
    held = (folds[owners] == fold) & (len(distinct) > 1)
    return rows.take(~held), rows.take(held)


def sample(rows: Rows, most: int) -> Rows:
    if len(rows) <= most:
        return rows
    return rows.take(np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False)))


def _monotone(term: Term, problem: Problem, x: Floats) -> Term:
    """The nearest table that keeps the feature's direction. Such a feature has no other term."""
    feature = problem.features[term.features[0]]
    if not (feature.monotone and feature.ordered):
        return term
    from scipy.optimize import isotonic_regression

    weights = shares(term.axes[0], x)[:-1] + 1e-12
    table = term.table.copy()
    for curve in table[:-1].T:
        curve[:] = isotonic_regression(curve, weights=weights, increasing=feature.monotone > 0).x
    return replace(term, table=table)
