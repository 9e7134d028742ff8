"""The GLM: ridge-penalised effects of buckets, levels, straight lines and the best pairs."""

from ..additive import Axis
from ..rows import Problem, Rows
from . import bases
from .fit import AdditiveLearner
from .term_search import SearchSpace

BUCKETS = 10


class Glm(AdditiveLearner):
    def search_space(self, rows: Rows, problem: Problem) -> SearchSpace:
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
        return SearchSpace(singles=offered, for_pairs=offered)
