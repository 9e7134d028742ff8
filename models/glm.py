"""The GLM: ridge-penalised effects of buckets, levels, straight lines and the best pairs."""

from . import sides
from .additive import Axis
from .additive_fit import AdditiveFit, Plan, fit_additive
from .rows import Problem, Rows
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
            axis = sides.capped(sides.axis_of(index, feature, rows.x, BUCKETS))
        offered.append(sides.unordered(axis, rows.x))
        if feature.kind == "number" and not feature.monotone:
            offered += sides.straight(axis, rows.x)
    return Menu(singles=offered, for_pairs=offered)
