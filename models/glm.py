"""The GLM: ridge-penalised effects of buckets, levels, straight lines and the best pairs."""

from ..spec.features import LEVEL_CAP, Feature
from . import buckets, sides
from .additive import Axis
from .additive_fit import AdditiveFit, Plan, fit_additive
from .rows import Floats, Problem, Rows
from .term_search import Menu

BUCKETS = 10


def fit_glm(
    rows: Rows, problem: Problem, validation: Rows | None = None, plan: Plan | None = None
) -> AdditiveFit:
    return fit_additive(rows, problem, validation, plan, _menu)


def _menu(rows: Rows, problem: Problem) -> Menu:
    singles = []
    for index, feature in enumerate(problem.features):
        if feature.kind != "combination":
            singles.append(sides.unordered(_axis(index, feature, rows.x), rows.x))
        if feature.kind == "number" and (line := sides.straight(index, rows.x)):
            singles.append(line)
    singles = [side for side in singles if len(side.smoothness)]
    return Menu(singles, singles[:40])


def _axis(index: int, feature: Feature, x: Floats) -> Axis:
    if feature.kind == "category":
        return Axis(index, cap=min(len(feature.levels), LEVEL_CAP))
    if feature.kind == "bucket":
        return Axis(index, edges=tuple(map(float, range(1, len(feature.levels)))))
    return Axis(index, edges=tuple(feature.edges or buckets.by_count(x[:, index], BUCKETS)))
