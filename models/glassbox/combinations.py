"""Finding three-way effects, also where no column or pair shows anything alone.

Every triple is screened on the training rows' residuals; the best few must then prove themselves
on validation rows, against a fit that has all their pairs.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
from scipy.special import chdtrc

from ...spec.features import Part
from ..additive import Additive, Axis
from ..rows import Floats, Problem, Rows
from . import bases
from .bases import Basis, Singles
from .design import Block
from .fit import sample, split
from .interactions import allowed
from .residuals import Residuals
from .ridge import Ridge
from .term_search import SearchSpace, by_importance, clear_gain, search_terms, weighted_losses

LEAST_ROWS, MOST_ROWS = 200, 20_000
BUCKETS = 4
MOST_LEVELS = 8  # of one category; the rarer ones count as one more
MOST_CONTRASTS = 200  # the work grows with their cube, so past this the weakest features sit out
SCREEN_WORK, LEAST_SCREENED = 1e10, 8_000  # rows x contrasts cubed; rows
MOST_SCORES = 3
FALSE_ALARMS = 0.05  # that the screen passes on noise, over all triples
SHORTLIST, MOST_FOUND = 6, 3
MARGIN = 3.0  # standard errors of gain on the validation rows
LEAST_GAIN = 0.002  # of the loss

Triple = tuple[Axis, ...]


def find_combinations(rows: Rows, problem: Problem, max_levels: int) -> list[list[Part]]:
    features = problem.features
    usable = [i for i, feature in enumerate(features) if feature.kind != "combination"]
    if len(usable) < 3 or len(rows) < LEAST_ROWS:
        return []
    rows, validation = split(sample(rows, MOST_ROWS), problem.seed)
    if not len(validation):
        return []
    smooth = [basis for i in usable for basis in _smooth_bases(i, problem, rows.x)]
    ridge = search_terms(rows, validation, problem, SearchSpace(smooth, smooth, most_crossed=10))
    coarse = [
        bases.capped(bases.axis_of(i, features[i], rows.x, BUCKETS), MOST_LEVELS)
        for i in by_importance(ridge)
        if i in usable and not features[i].monotone
    ]
    shortlist: list[Triple] = []
    for triple in _screen(coarse, rows.x, Residuals(ridge).gradient.T):
        columns = {features[a.feature].column or features[a.feature].name for a in triple}
        if len(columns) == 3 and (fitting := _within(triple, max_levels, problem, rows.x)):
            shortlist.append(fitting)
        if len(shortlist) == SHORTLIST:
            break
    _add_pairs(ridge, shortlist, smooth)
    return [
        [Part(feature=features[a.feature].name, edges=list(a.edges or ()), levels=a.cap) for a in t]
        for t in _confirmed(ridge, shortlist, validation)
    ][:MOST_FOUND]


def _smooth_bases(index: int, problem: Problem, x: Floats) -> list[Basis]:
    axis = bases.axis_of(index, problem.features[index], x, 32)
    if axis.edges is None:
        return [bases.unordered(axis, x)]
    return [bases.ordered(axis, x, most_shapes=16), *bases.straight(axis, x)]


def _screen(axes: Sequence[Axis], x: Floats, residuals: Singles) -> list[Triple]:
    """The triples whose three-way contrasts follow the residuals beyond chance, the best first."""
    residuals = residuals[np.argsort(-residuals.var(axis=1))[:MOST_SCORES]]
    contrasts: dict[Axis, Singles] = {}
    room = MOST_CONTRASTS / np.cbrt(len(residuals))
    for axis in axes:
        shapes, _ = bases.principal_shapes(np.eye(axis.size), bases.shares(axis, x))
        if 0 < shapes.shape[1] <= room:
            contrasts[axis] = shapes.T.astype(np.float32).take(axis.places(x), axis=1)
            room -= shapes.shape[1]
    kept, found = list(contrasts), []
    width = sum(map(len, contrasts.values())) + 1
    stride = max(1, len(x) // max(LEAST_SCREENED, int(SCREEN_WORK / width**3)))
    screened = [each[:, ::stride] for each in contrasts.values()]
    for first, statistic, freedom in _chi_squares(screened, residuals[:, ::stride]):
        chance = chdtrc(np.maximum(freedom, 1), statistic) * math.comb(len(kept), 3)
        for second, third in np.argwhere(np.triu(chance < FALSE_ALARMS, 1)):
            excess = statistic[second, third] - 2 * freedom[second, third]
            triple = (kept[first], kept[first + 1 + second], kept[first + 1 + third])
            found.append((excess, tuple(sorted(triple, key=lambda axis: axis.feature))))
    return [triple for _, triple in sorted(found, key=lambda pair: -pair[0])]


def _chi_squares(
    contrasts: Sequence[Singles], residuals: Singles
) -> Iterator[tuple[int, Floats, Floats]]:
    """For each feature, the statistic and its degrees of freedom with every pair of later ones."""
    for first in range(len(contrasts) - 2):
        later = np.vstack(contrasts[first + 1 :])
        squares = later**2
        starts = np.cumsum([0, *(len(each) for each in contrasts[first + 1 : -1])])
        totals = np.zeros((2, len(later), len(later)))
        for contrast, residual in product(contrasts[first], residuals):
            along = contrast * residual
            sums = (later * along) @ later.T
            variances = (squares * along**2) @ squares.T  # of the sums, were the residuals noise
            totals += [sums**2 / np.maximum(variances, 1e-20), variances > 1e-20]
        statistic, freedom = np.add.reduceat(np.add.reduceat(totals, starts, 1), starts, 2)
        yield first, statistic, freedom


def _within(triple: Triple, max_levels: int, problem: Problem, x: Floats) -> Triple | None:
    """The triple with its longest axes shortened until it has at most `max_levels` cells."""
    axes = list(triple)
    while True:
        lengths = [int(np.count_nonzero(bases.shares(axis, x))) for axis in axes]
        if min(lengths) < 2:
            return None
        if math.prod(lengths) <= max_levels:
            return tuple(axes)
        longest = int(np.argmax(lengths))
        axis = axes[longest]
        if axis.edges:
            feature = problem.features[axis.feature]
            axes[longest] = bases.axis_of(axis.feature, feature, x, len(axis.edges))
        elif axis.cap:
            axes[longest] = bases.capped(axis, axis.cap - 1)
        else:
            return None


def _add_pairs(ridge: Ridge, triples: Sequence[Triple], smooth: Sequence[Basis]) -> None:
    """Where features are correlated, a pair's effect would otherwise pass for a triple's."""
    residuals = Residuals(ridge)
    pairs = {
        pair.bases: pair
        for features in ({axis.feature for axis in triple} for triple in triples)
        for pair in allowed(combinations([s for s in smooth if s.feature in features], 2))
    }
    for block in ridge.blocks:
        pairs.pop(block.bases, None)
    weighed = [block for evidence, block in map(residuals.weigh, pairs.values()) if evidence > 1]
    if weighed:
        ridge.include(weighed)
        ridge.settle()


def _confirmed(ridge: Ridge, triples: Sequence[Triple], validation: Rows) -> Iterator[Triple]:
    residuals, problem = Residuals(ridge), ridge.problem
    scores = ridge.model().scores(validation.x)
    for triple in triples:
        block = Block(tuple(bases.unordered(axis, ridge.located.x) for axis in triple))
        term = block.term(residuals.absorb(residuals.weigh(block)[1]))
        effect = Additive(np.zeros(problem.n_scores), (term,)).scores(validation.x)
        tried = scores + effect * ridge.likelihood.unit
        before = weighted_losses(scores, validation, problem)
        gains = before - weighted_losses(tried, validation, problem)
        if clear_gain(gains, MARGIN) and gains.mean() > LEAST_GAIN * before.mean():
            scores = tried
            yield triple
