"""The glass box: smooth tables of one, two and three features, sharp where the outcome jumps."""

from dataclasses import replace

import numpy as np

from ...spec.features import LEVEL_CAP
from ..additive import Axis
from ..rows import Floats, Problem, Rows
from . import bases
from .bases import Side
from .breakpoints import cut_strengths
from .fit import AdditiveFit, Plan, fit_additive, sample
from .term_search import Menu

# (places, shapes) along an ordered feature, in a term of one, two and three features
GRIDS = ((256, 128), (48, 24), (16, 8))
WIDE, VERY_WIDE = 40, 150  # features: beyond these, each gets fewer places
ROUNDS = (7.0, 5.0, 3.0, 2.0, 1.5)  # the evidence, in nats, that a new term needs
JUMP_ROWS = 15_000
JUMP_SHARE = 0.5  # of a curve's freedom to move; the rest is spread evenly
FAINT_JUMPS = 5.0  # a total strength that earns only half of that share


def fit_glassbox(
    rows: Rows, problem: Problem, validation: Rows | None = None, plan: Plan | None = None
) -> AdditiveFit:
    return fit_additive(rows, problem, validation, plan, _menu)


def _menu(rows: Rows, problem: Problem) -> Menu:
    width = len(problem.features)
    places = GRIDS[0][0] // (8 if width > VERY_WIDE else 4 if width > WIDE else 1)
    axes = [
        bases.axis_of(index, feature, rows.x, places)
        for index, feature in enumerate(problem.features)
        if feature.kind != "combination"
    ]
    strengths = cut_strengths(sample(rows, JUMP_ROWS), problem, axes)
    by_order: tuple[list[Side], list[Side], list[Side]] = ([], [], [])
    for axis, strength in zip(axes, strengths, strict=True):
        line = [] if problem.features[axis.feature].monotone else bases.straight(axis, rows.x)
        tables = _levels(axis, rows.x) if axis.edges is None else _curves(axis, rows.x, strength)
        for offered, table in zip(by_order, tables, strict=True):
            offered += [table, *line]
        by_order[0].extend(side for each in line for side in bases.outlying(each, rows.x))
        if axis.cap > LEVEL_CAP:  # every level still fits beside a slope or a short side
            by_order[1].append(tables[0])
    most_cut = np.argsort([-strength.sum() for strength in strengths], kind="stable")[:12]
    crossed = frozenset(axes[i].feature for i in most_cut)
    return Menu(*by_order, ROUNDS, also_crossed=crossed, careful=True)


def _levels(axis: Axis, x: Floats) -> list[Side]:
    frequent = bases.unordered(bases.capped(axis), x)
    return [bases.unordered(axis, x), frequent, frequent]


def _curves(axis: Axis, x: Floats, strength: Floats) -> list[Side]:
    jumps = strength[: axis.size - 2]
    steps = (1 - JUMP_SHARE) / max(len(jumps), 1) + JUMP_SHARE * jumps / (jumps.sum() + FAINT_JUMPS)
    curves = []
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
