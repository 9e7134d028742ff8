"""The glass box: smooth tables of one, two and three features, sharp at their breakpoints."""

from dataclasses import replace

import numpy as np

from ...spec.features import LEVEL_CAP
from ..additive import Axis
from ..rows import Floats, Problem, Rows
from . import bases
from .bases import Basis
from .breakpoints import cut_strengths
from .fit import AdditiveLearner, sample
from .term_search import SearchSpace

# (places, shapes) along an ordered feature, in a term of one, two and three features
GRIDS = ((256, 128), (48, 24), (16, 8))
LEADING, STEP_PLACES = 4, (32, 14)  # so many features get the finer grid for their steps
WIDE, VERY_WIDE = 40, 150  # features: beyond these, each gets fewer places
ROUNDS = (7.0, 5.0, 3.0, 2.0, 1.5)  # the evidence, in nats, that a new term needs
BREAKPOINT_ROWS = 15_000
BREAKPOINT_SHARE = 0.5  # of a curve's freedom to move; the rest is spread evenly
FAINT_BREAKPOINTS = 5.0  # a total strength that earns only half of that share


class Glassbox(AdditiveLearner):
    def search_space(self, rows: Rows, problem: Problem) -> SearchSpace:
        width = len(problem.features)
        places = GRIDS[0][0] // (8 if width > VERY_WIDE else 4 if width > WIDE else 1)
        axes = [
            bases.axis_of(index, feature, rows.x, places)
            for index, feature in enumerate(problem.features)
            if feature.kind != "combination"
        ]
        strengths = cut_strengths(sample(rows, BREAKPOINT_ROWS), problem, axes)
        by_order: tuple[list[Basis], list[Basis], list[Basis]] = ([], [], [])
        for axis, strength in zip(axes, strengths, strict=True):
            line = [] if problem.features[axis.feature].monotone else bases.straight(axis, rows.x)
            tables = (
                _levels(axis, rows.x) if axis.edges is None else _curves(axis, rows.x, strength)
            )
            for offered, table in zip(by_order, tables, strict=True):
                offered += [table, *line]
            by_order[0].extend(basis for each in line for basis in bases.outlying(each, rows.x))
            if axis.cap > LEVEL_CAP:  # every level still fits beside a slope or a short axis
                by_order[1].append(tables[0])
        most_cut = np.argsort([-strength.sum() for strength in strengths], kind="stable")
        crossed = frozenset(axes[i].feature for i in most_cut[:12])
        for_steps = [
            _for_steps(axes[i], strengths[i], STEP_PLACES[rank >= LEADING])
            for rank, i in enumerate(most_cut)
        ]
        return SearchSpace(
            *by_order, ROUNDS, also_crossed=crossed, for_steps=for_steps, careful=True
        )


def _for_steps(axis: Axis, strength: Floats, places: int) -> Axis:
    if axis.edges is None:
        return bases.capped(axis)
    return _coarsen(axis, _freedom(axis, strength), places)[0]


def _levels(axis: Axis, x: Floats) -> list[Basis]:
    frequent = bases.unordered(bases.capped(axis), x)
    return [bases.unordered(axis, x), frequent, frequent]


def _freedom(axis: Axis, strength: Floats) -> Floats:
    """How much a curve may move at each edge."""
    breakpoints = strength[: axis.size - 2]
    evenly = (1 - BREAKPOINT_SHARE) / max(len(breakpoints), 1)
    return evenly + BREAKPOINT_SHARE * breakpoints / (breakpoints.sum() + FAINT_BREAKPOINTS)


def _curves(axis: Axis, x: Floats, strength: Floats) -> list[Basis]:
    steps, curves = _freedom(axis, strength), []
    for places, shapes in GRIDS:
        coarse, merged = _coarsen(axis, steps, places)
        curves.append(bases.ordered(coarse, x, shapes, merged))
    return curves


def _coarsen(axis: Axis, steps: Floats, places: int) -> tuple[Axis, Floats]:
    """Keep edges at equal distances along the steps, so that every large step is among them."""
    if len(steps) < places:
        return axis, steps
    ends = np.cumsum(steps)
    kept = np.unique(ends.searchsorted((np.arange(places - 1) + 0.5) / (places - 1) * ends[-1]))
    nearest = ((kept[1:] + kept[:-1]) / 2).searchsorted(np.arange(len(steps)))
    edges = tuple(np.array(axis.edges)[kept].tolist())
    return replace(axis, edges=edges), np.bincount(nearest, steps).astype(float)
