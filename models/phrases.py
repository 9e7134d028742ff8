"""The weights of the phrases in texts: one ridge regression on them all and the other features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .rows import Floats, Problem, Rows

LEAST_ROWS = 5  # a rarer word may be a person's name, and is not learnt
MOST_CLASSES = 12
PENALTIES = (0.3, 1.0, 3.0, 10.0)
SMALL_EFFECT = 0.05  # standard deviations of the outcome
STEPS, TOLERANCE = 50, 0.01
EVIDENCE, WORTH = 3.0, 0.002  # standard errors, and the share of the variance that is left

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Weights:
    """Of one column's phrases. A text's score is the sum of their `weights` over the root of the
    sum of their `masses` (at least `floor`), plus the `centre`. An unknown phrase has no mass."""

    weights: Floats  # (phrases, outputs)
    masses: Floats
    floor: float
    centre: Floats

    def scores(self, phrases: sparse.csr_array) -> Floats:
        lengths = np.sqrt(np.maximum(phrases @ self.masses, self.floor))
        return phrases @ self.weights / lengths[:, None] + self.centre


class PhraseModel:
    """`texts` are (rows, phrases) of 0 and 1, for each column of text."""

    def __init__(self, texts: Sequence[sparse.csr_array], rows: Rows, problem: Problem) -> None:
        self.texts, self._rows, self._problem = texts, rows, problem
        self._others = _indicators(rows, problem)

    @cached_property
    def outcomes(self) -> Floats:
        """(rows, outputs): the number, the positive class, or each of the first classes."""
        y, problem = self._rows.outcome[:, None], self._problem
        if problem.task == "multiclass":
            return (y == np.arange(min(problem.n_classes, MOST_CLASSES))).astype(float)
        return y

    def best_penalty(self, training: Mask, validation: Mask) -> float:
        """By correlation, since the models that take the scores scale them anew."""
        design, y = (
            self._design(self._masses(training, training), training),
            self._targets(training),
        )
        fits = [design[validation] @ self._solve(design, training, one) for one in PENALTIES]
        return PENALTIES[int(np.argmax([_correlation(fit, y[validation]) for fit in fits]))]

    def fit(self, among: Mask, known: Mask, penalty: float) -> list[Weights]:
        """On the rows `among`, for the phrases that are common enough in the rows `known`."""
        masses = self._masses(among, known)
        solved = self._solve(self._design(masses, among), among, penalty)
        blocks = np.split(solved, np.cumsum([len(own) for own in masses]))
        found = []
        for phrases, own, block in zip(self.texts, masses, blocks, strict=False):
            weights = _exact(block * np.sqrt(own)[:, None])
            plain = Weights(weights, own, _floor((phrases @ own)[among]), np.zeros(1))
            found.append(replace(plain, centre=_exact(-plain.scores(phrases)[among].mean(axis=0))))
        return found

    def which_help(
        self, fits: list[list[Weights]], sides: list[tuple[Mask, Mask]], evidence: float = EVIDENCE
    ) -> Mask:
        """For each text: whether its scores tell something of what the other features miss. Each
        of `fits` is of the first of its `sides`, and is judged on the second."""
        misses = np.vstack(
            [
                (self._targets(among) - self._others @ self._solve(self._others, among, 1))[asked]
                for among, asked in sides
            ]
        )
        found = []
        for phrases, own in zip(self.texts, zip(*fits, strict=True), strict=True):
            scores = [
                fit.scores(phrases)[asked] for fit, (_, asked) in zip(own, sides, strict=True)
            ]
            found.append(_tells(np.vstack(scores), misses, evidence))
        return np.array(found)

    def _masses(self, among: Mask, known: Mask) -> list[Floats]:
        """A phrase is penalised the less, the rarer it is and the more it tells on its own."""
        y, found = self._targets(among) * among[:, None], []
        for phrases in self.texts:
            rows, fitted = (phrases.T @ side.astype(float) for side in (known, among))
            rarity = 1 + np.log(known.sum() / np.maximum(rows, 1))
            effect = np.abs(phrases.T @ y).max(axis=1) / (fitted + LEAST_ROWS)
            found.append(_exact(rarity**2 * (1 + effect / SMALL_EFFECT)) * (rows >= LEAST_ROWS))
        return found

    def _design(self, masses: list[Floats], among: Mask) -> sparse.csr_array:
        blocks = []
        for phrases, own in zip(self.texts, masses, strict=True):
            block, mass = phrases.copy(), phrases @ own
            lengths = np.sqrt(np.maximum(mass, _floor(mass[among])))
            block.data = np.sqrt(own)[block.indices] / lengths.repeat(np.diff(block.indptr))
            blocks.append(block)
        return sparse.hstack([*blocks, self._others], format="csr")

    def _targets(self, among: Mask) -> Floats:
        """A few huge amounts would set every weight, so a skewed number counts by its log."""
        y = self.outcomes
        if self._problem.task == "regression":
            least, low, middle, high, most = np.quantile(y[among], [0, 0.005, 0.5, 0.95, 0.995])
            y = y.clip(low, most) if low < most else y
            if least >= 0 and high - middle > 2 * (middle - low):
                y = np.log(y.clip(0) + (middle or y[among].mean()) / 4)
        return (y - y[among].mean(axis=0)) / (np.sqrt(y[among].var(axis=0).mean()) or 1)

    def _solve(self, design: sparse.csr_array, among: Mask, penalty: float) -> Floats:
        roots = np.sqrt(self._rows.unit_weights[among])
        x = sparse.diags_array(roots) @ design[among]
        return _ridge(x, self._targets(among)[among] * roots[:, None], penalty)


def _tells(scores: Floats, misses: Floats, evidence: float) -> bool:
    products = ((scores - scores.mean(axis=0)) * (misses - misses.mean(axis=0))).sum(axis=1)
    is_real = products.sum() > evidence * np.linalg.norm(products)
    return bool(is_real and _correlation(scores, misses) ** 2 > WORTH)


def _correlation(first: Floats, second: Floats) -> float:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def _ridge(x: sparse.csr_array, y: Floats, penalty: float) -> Floats:
    """By conjugate gradients, for all outputs in each pass over `x`."""
    scale = 1 / (np.bincount(x.indices, x.data**2, x.shape[1]) + penalty)[:, None]
    rest = x.T @ y
    solved, step = np.zeros_like(rest), scale * rest
    size = first = (rest * step).sum(axis=0) + 1e-30
    for _ in range(STEPS):
        moved = x.T @ (x @ step) + penalty * step
        length = size / ((step * moved).sum(axis=0) + 1e-30)
        solved, rest = solved + length * step, rest - length * moved
        size, before = (scale * rest**2).sum(axis=0) + 1e-30, size
        if (size < TOLERANCE**2 * first).all():
            break
        step = scale * rest + size / before * step
    return solved


def _indicators(rows: Rows, problem: Problem) -> sparse.csr_array:
    """A constant, and a column for each level or bucket of each feature."""
    places, width = [np.zeros(len(rows), np.intp)], 1
    for feature, x in zip(problem.features, rows.x.T, strict=True):
        codes = np.searchsorted(feature.edges, x, "right") if feature.ordered else x
        places.append(width + np.where(np.isnan(x), 0, codes + 1).astype(np.intp))
        width = places[-1].max() + 1
    indices = np.column_stack(places).ravel()
    starts = np.arange(len(rows) + 1) * len(places)
    return sparse.csr_array((np.ones(len(indices)), indices, starts), (len(rows), width))


def _floor(masses: Floats) -> float:
    """So that the one known word of a strange text does not count for a whole text."""
    return float(np.round(np.quantile(masses, 0.1)) + 1)


def _exact(values: Floats) -> Floats:
    """So that their sum is the same in any order."""
    return np.round(values * 2**20) / 2**20
