"""From rows to a fitted additive model: what the glass box and the GLM have in common."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..additive import Additive, Located, Term
from ..rows import Floats, Problem, Rows
from .bases import shares
from .design import Block
from .extrapolation import Ranges, follow_growth, ranges
from .likelihood import Likelihood
from .ridge import Ridge
from .term_search import Menu, search

FOLDS = 5
SEARCH_ROWS = (10_000, 50_000)  # the fewer, the more features and classes there are
SEARCH_WORK = 2_000_000  # rows x features x scores


@dataclass(frozen=True)
class Plan:
    """The terms and their penalties. It holds no fitted effect, so it suits other rows too."""

    blocks: tuple[Block, ...]
    noise: float
    seen: Ranges = ()  # by the search


@dataclass(frozen=True)
class AdditiveFit:
    model: Additive
    plan: Plan
    parameters: dict[str, int]
    # The sum over coefficients of data precision / (data precision + penalty). That is the trace
    # of the hat matrix where terms are uncorrelated, and above it where they are not.
    degrees_of_freedom: float


def fit_additive(
    rows: Rows,
    problem: Problem,
    validation: Rows | None,
    plan: Plan | None,
    make_menu: Callable[[Rows, Problem], Menu],
) -> AdditiveFit:
    """Fit the plan's terms on all `rows`. Without a plan, search for one, judged on `validation`
    or else on a fifth of the rows."""
    ridge = Ridge(Located(rows.x), Likelihood(rows, problem))
    if plan is None:
        training, validation = (
            split(rows, problem.seed) if validation is None else (rows, validation)
        )
        most = int(np.clip(SEARCH_WORK // max(rows.x.shape[1] * problem.n_scores, 1), *SEARCH_ROWS))
        training, validation = sample(training, most), sample(validation, most // 2)
        found = search(training, validation, problem, make_menu(training, problem))
        plan = Plan(tuple(found.blocks), found.noise, ranges(training.x))
        ridge.restore(found.fitted)
    else:
        ridge.include(plan.blocks)
    ridge.noise = plan.noise
    ridge.converge()
    follow_growth(ridge, plan.seen)
    model = ridge.model()
    terms = tuple(_monotone(term, problem, rows.x) for term in model.terms)
    orders = [len(term.features) for term in terms]
    parameters = {"terms": len(terms), "pairs": orders.count(2), "triples": orders.count(3)}
    return AdditiveFit(replace(model, terms=terms), plan, parameters, ridge.degrees_of_freedom)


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
