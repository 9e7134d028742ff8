"""The pooled correction: each segment's level, slopes and level effects, shrunk toward zero."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..additive import Additive, Axis, add
from ..groups import Groups
from ..predictor import SEGMENT, with_context
from ..rows import Floats, Problem, Rows
from ..shrinkage import EffectSpec, Sums, axis_for, fit_effects, slope_for
from ..trees.base_model import unconstrained

LEVELS = 30  # of a category; the rarer ones share an effect
MAX_CELLS = 500_000  # in one table


@dataclass(frozen=True)
class Correction:
    tables: Additive  # over `with_context`; each table's first axis is the segment
    dof: Floats  # degrees of freedom, for each segment
    sums: dict[EffectSpec, Sums] | None = None  # kept while more rows are to come

    def scores(self, rows: Rows) -> Floats:
        return self.tables.scores(with_context(rows))

    def only(self, pooled: NDArray[np.bool_]) -> Self:
        """Zero for every other segment, and for blank and unseen ones."""

        def masked(values: Floats) -> Floats:
            keep = np.isin(np.arange(len(values)), np.flatnonzero(pooled))
            return (values.T * keep).T.copy()

        terms = tuple(replace(term, table=masked(term.table)) for term in self.tables.terms)
        return replace(self, tables=replace(self.tables, terms=terms), dof=masked(self.dof))


def correction_specs(rows: Rows, problem: Problem, n_segments: int) -> list[EffectSpec]:
    """The tables that a correction may have; none without segments."""
    if not n_segments:
        return []
    segment = Axis(SEGMENT, cap=n_segments)
    specs, levels = [EffectSpec((segment,))], []
    for index in unconstrained(problem):
        feature = problem.features[index]
        if feature.ordered and (slope := slope_for(index, rows.x)):
            specs.append(EffectSpec((segment,), slope))
        axis = axis_for(index, feature, LEVELS)
        if feature.kind != "combination" and axis.size * n_segments * problem.n_scores < MAX_CELLS:
            levels.append(EffectSpec((segment, axis)))
    return specs + levels


def fit_correction(
    rows: Rows,
    scores: Floats,
    problem: Problem,
    specs: list[EffectSpec],
    earlier: dict[EffectSpec, Sums] | None = None,
) -> Correction:
    """What `scores`, the global model's on its own training rows, leave in each segment.

    Averaging the corrections of parts would shrink a segment as if it had one part's rows. So each
    part adds to the `earlier` sums.
    """
    sums = None if earlier is None else dict(earlier)
    x, segment = with_context(rows), specs[0].axes[0]
    noise = Groups.of(segment.places(x), segment.size, rows.unit_weights)
    effects = fit_effects(x, rows, scores, specs, problem, noise, sums).values()
    terms = tuple(term for effect in effects for term in effect.terms)
    dof = sum((effect.dof for effect in effects), np.zeros(segment.size))
    return Correction(add([Additive(np.zeros(problem.n_scores), terms)]), dof[: segment.cap], sums)


def count_segments(rows: Rows) -> int:
    return 0 if rows.segment is None else int(rows.segment.max(initial=-1)) + 1
