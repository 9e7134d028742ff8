"""The GLM: ridge-penalised effects of buckets, levels, straight lines and the best pairs."""

from ..additive import Axis
from ..rows import Problem, Rows
from . import bases
from .fit import AdditiveFit, Plan, fit_additive
from .term_search import Menu

BUCKETS = 10


def fit_glm(
    rows: Rows, problem: Problem, validation: Rows | None = None, plan: Plan | None = None
) -> AdditiveFit:
    return fit_additive(rows, problem, validation, plan, _menu)


def _menu(rows: Rows, problem: Problem) -> Menu:
    offered = []
    for index, feature in enumerate(problem.features):
        if feature.kind == "combination":
            continue
        if feature.kind == "bucket":
            axis = Axis(index, edges=tuple(map(float, range(1, len(feature.levels)))))
        elif feature.edges:
            axis = Axis(index, edges=tuple(feature.edges))
        else:
            axis = bases.capped(bases.axis_of(index, feature, rows.x, BUCKETS))
        offered.append(bases.unordered(axis, rows.x))
        if feature.kind == "number" and not feature.monotone:
            offered += bases.straight(axis, rows.x)
    return Menu(singles=offered, for_pairs=offered)
