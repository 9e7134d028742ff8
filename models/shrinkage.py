"""Tables of small effects on top of given scores, shrunk by what the cells tell about each other.

Each table's cells are taken as draws from one normal distribution, whose variance is estimated
from them all (empirical Bayes). A table whose cells vary no more than noise would is left out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..spec.features import Feature
from .additive import Axis, Located, Slope, Term
from .groups import Groups, ratio
from .rows import Floats, Indexes, Problem, Rows

SWEEPS = 3
EVIDENCE = 3.0  # standard errors by which the cells must vary more than noise
LARGEST_STEP = 2.0  # of a score: Newton's step overshoots where a class is rare


@dataclass(frozen=True)
class EffectSpec:
    axes: tuple[Axis, ...]
    slope: Slope | None = None


@dataclass(frozen=True)
class RandomEffect:
    terms: list[Term]
    dof: Floats  # the degrees of freedom used at each place of the first axis


class Sums(NamedTuple):
    """All that some rows tell about a table's cells."""

    gradient: Floats
    precision: Floats
    centres: Floats  # of a slope


def axis_for(index: int, feature: Feature, cap: int) -> Axis:
    if feature.kind == "number":
        return Axis(index, edges=tuple(feature.edges))
    return Axis(index, cap=min(len(feature.levels), cap))


def slope_for(index: int, x: Floats) -> Slope | None:
    values = x[:: 1 + len(x) // 20_000, index]
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    low, centre, high = np.quantile(values, [0.002, 0.5, 0.998], method="nearest").tolist()
    return Slope(index, centre, low, high) if 0 < high - low < 1e100 else None


def posterior_variance(
    gradient: Floats, precision: Floats, evidence: float = EVIDENCE
) -> Floats | None:
    """A cell's own estimate is gradient / precision, and its shrunk one gradient times this.

    None where the cells differ no more than noise would make them.
    """
    if not (precision > 0).any():
        return None
    say = 1 / (precision + precision[precision > 0].mean() / 5)
    excess = (say * (gradient**2 - precision)).sum()
    if not excess > evidence * np.sqrt(2 * ((say * precision) ** 2).sum()):
        return None
    return 1 / (precision + (say * precision**2).sum() / excess)


def fit_effects(
    x: Floats,
    rows: Rows,
    scores: Floats,
    specs: Sequence[EffectSpec],
    problem: Problem,
    noise_groups: Groups | None = None,
    so_far: dict[EffectSpec, Sums] | None = None,
) -> dict[EffectSpec, RandomEffect]:
    """Backfits `specs` over the columns of `x`. A number's noise may differ by `noise_groups`.

    `so_far` has what earlier rows told, which counts too. These rows are added to it.
    """
    residuals = _Derivatives(rows, scores, problem, noise_groups)
    kept: dict[EffectSpec, _Table] = {}
    for spec in specs:
        earlier = so_far.get(spec) if so_far else None
        table = _Table.over(spec, x, residuals.weight, problem.n_scores, earlier)
        if table.improve(residuals):
            kept[spec] = table
        elif so_far is not None:
            so_far[spec] = table.sums
    for _ in range(SWEEPS - 1):
        for table in kept.values():
            table.improve(residuals)
    if so_far is not None:
        so_far |= {spec: table.sums for spec, table in kept.items()}
    return {spec: table.effect(spec) for spec, table in kept.items()}


class _Derivatives:
    """The log-likelihood's gradient and curvature at the current scores, each (scores, rows)."""

    def __init__(self, rows: Rows, scores: Floats, problem: Problem, groups: Groups | None):
        self.family, self.groups, self.scores = problem.family, groups, scores.copy()
        self.y, self.targets = rows.outcome, self.family.targets(rows.outcome)
        weight = rows.unit_weights
        self.weight = weight / np.mean(weight**2)  # uneven weights carry less evidence
        self.move(0.0)

    def move(self, change: Floats | float) -> None:
        self.scores += change
        family, weight = self.family, self.weight
        mean = family.mean(self.scores)
        if family.has_dispersion:
            weight = weight / self._noise(family.dispersion(self.scores, self.y))
        self.gradient = np.ascontiguousarray(family.gradient(self.targets, mean, weight[:, None]).T)
        self.curvature = np.ascontiguousarray(family.curvature(mean, weight[:, None]).T)

    def _noise(self, squares: Floats) -> Floats | float:
        overall = float(np.average(squares, weights=self.weight)) + 1e-60
        if self.groups is None:
            return overall
        by_group = (self.groups.sum(squares) + 10 * overall) / (self.groups.total + 10)
        return by_group[self.groups.index]


@dataclass
class _Table:
    cells: Indexes
    factor: Floats | None  # a slope's values, centred within each cell
    values: Floats  # (cells, scores)
    dof: Floats
    earlier: Sums
    sums: Sums  # with those of these rows

    @classmethod
    def over(
        cls, spec: EffectSpec, x: Floats, weight: Floats, n_scores: int, earlier: Sums | None
    ) -> Self:
        cells, size = Located(x).cells(spec.axes), math.prod(axis.size for axis in spec.axes)
        nothing = np.zeros((size, n_scores))
        factor, earlier = None, earlier or Sums(nothing, nothing, np.zeros(size))
        if spec.slope:
            factor = spec.slope.values(x)
            sums = np.bincount(cells, weight * factor, size)
            centres = np.nan_to_num(ratio(sums, np.bincount(cells, weight, size)))
            centres = np.where(earlier.precision.any(axis=1), earlier.centres, centres)
            factor, earlier = factor - centres[cells], earlier._replace(centres=centres)
        return cls(cells, factor, nothing.copy(), np.zeros(size), earlier, earlier)

    def improve(self, residuals: _Derivatives) -> bool:
        by_row, curvature = residuals.gradient, residuals.curvature
        if self.factor is not None:
            by_row, curvature = by_row * self.factor, curvature * self.factor**2
        precision = self._sums(curvature)
        gradient = self._sums(by_row) + precision * self.values + self.earlier.gradient
        precision = precision + self.earlier.precision
        self.sums = Sums(gradient, precision, self.earlier.centres)
        variance = posterior_variance(gradient, precision, 0 if self.values.any() else EVIDENCE)
        if variance is None:
            return False
        step = gradient * variance - self.values
        if not residuals.family.linear and self.factor is None:
            step = step.clip(-LARGEST_STEP, LARGEST_STEP)
        step *= residuals.family.damping
        self.values += step
        self.dof = (precision * variance).sum(axis=1)
        change = step.take(self.cells, axis=0)
        residuals.move(change if self.factor is None else change * self.factor[:, None])
        return True

    def effect(self, spec: EffectSpec) -> RandomEffect:
        sizes = [*(axis.size for axis in spec.axes), -1]
        terms = [Term(spec.axes, self.values.reshape(sizes), spec.slope)]
        if spec.slope:
            terms.append(
                Term(spec.axes, (-self.values * self.sums.centres[:, None]).reshape(sizes))
            )
        return RandomEffect(terms, self.dof.reshape(sizes[0], -1).sum(axis=1))

    def _sums(self, values: Floats) -> Floats:
        return np.column_stack([np.bincount(self.cells, row, len(self.values)) for row in values])
