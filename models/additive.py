"""A model that is a sum of lookup tables: the stored form of the glass box and the GLM.

Everything about it can be drawn, taken apart exactly, or written as SQL.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .rows import Floats, Indexes


@dataclass(frozen=True)
class Axis:
    """How one feature picks a place along one side of a table.

    An ordered feature's place is the number of `edges` at or below its value. A category's is its
    code, up to `cap`, which all later codes share. The last place is the blank's.
    """

    feature: int
    edges: tuple[float, ...] | None = None
    cap: int = 0

    @property
    def size(self) -> int:
        return (self.cap if self.edges is None else len(self.edges)) + 2

    @cached_property
    def _edges(self) -> Floats:
        return np.array(self.edges)

    def places(self, x: Floats) -> Indexes:
        values = x[:, self.feature]
        if self.edges is None:
            places = np.fmin(values, self.cap).astype(np.intp)
        else:
            places = self._edges.searchsorted(values, side="right")
        places[np.isnan(values)] = self.size - 1
        return places


@dataclass(frozen=True)
class Slope:
    """A feature's distance from `centre`, held within `low` and `high`. A blank gives 0."""

    feature: int
    centre: float
    low: float
    high: float

    def values(self, x: Floats) -> Floats:
        return np.nan_to_num(np.clip(x[:, self.feature], self.low, self.high) - self.centre)


@dataclass(frozen=True)
class Term:
    """The table's entry for a row, times the slope's value where there is one."""

    axes: tuple[Axis, ...]
    table: Floats  # one side for each axis, then one for the scores
    slope: Slope | None = None

    @property
    def features(self) -> tuple[int, ...]:
        sloped = [self.slope.feature] if self.slope else []
        return tuple(sorted({*(axis.feature for axis in self.axes), *sloped}))


@dataclass(frozen=True)
class Additive:
    intercept: Floats  # one for each score
    terms: tuple[Term, ...]

    def scores(self, x: Floats) -> Floats:
        """(rows, scores)"""
        total = np.tile(self.intercept, (len(x), 1))
        for _, effect in self.effects(x):
            total += effect
        return total

    def effects(self, x: Floats) -> Iterator[tuple[tuple[int, ...], Floats]]:
        """Each term's features, and its (rows, scores) share of the scores."""
        places: dict[Axis, Indexes] = {}
        for term in self.terms:
            cell = np.zeros(len(x), dtype=np.intp)
            for axis in term.axes:
                if axis not in places:
                    places[axis] = axis.places(x)
                cell = cell * axis.size + places[axis]
            effect = term.table.reshape(-1, len(self.intercept)).take(cell, axis=0)
            yield term.features, effect * term.slope.values(x)[:, None] if term.slope else effect
