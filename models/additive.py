"""A model that is a sum of lookup tables: the stored form of the glass box and the GLM.

Everything about it can be drawn, taken apart exactly, or written as SQL.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from .rows import Floats, Indexes

ROWS_AT_ONCE = 32_768  # so that scoring works within the processor's cache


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
        for start in range(0, len(x), ROWS_AT_ONCE):
            batch = slice(start, start + ROWS_AT_ONCE)
            for _, effect in self.effects(x[batch]):
                total[batch] += effect
        return total

    def effects(self, x: Floats) -> Iterator[tuple[tuple[int, ...], Floats]]:
        """Each term's features, and its (rows, scores) share of the scores.

        Several terms may have the same features: a slope and a table, say.
        """
        located = Located(x)
        for term in self.terms:
            effect = term.table.reshape(-1, len(self.intercept)).take(located.cells(term.axes), 0)
            if term.slope:
                effect *= located.values(term.slope)[:, None]
            yield term.features, effect

    def scaled(self, factor: float, shift: float | Floats = 0.0) -> "Additive":
        """The model whose scores are `factor` times these, plus `shift`."""
        terms = tuple(replace(term, table=term.table * factor) for term in self.terms)
        return Additive(self.intercept * factor + shift, terms)

    def centred(self, x: Floats) -> "Additive":
        """The same scores, with each term averaging zero on `x` and the intercept as baseline."""
        intercept, terms = self.intercept, []
        for term, (_, effect) in zip(self.terms, self.effects(x), strict=True):
            mean = effect.mean(axis=0)
            intercept = intercept + mean
            if term.slope is None:
                terms.append(replace(term, table=term.table - mean))
            else:  # a slope's table cannot hold a constant, so a flat term beside it does
                axes = tuple(Axis(feature, edges=()) for feature in term.features)
                terms += [term, Term(axes, np.tile(-mean, (*(axis.size for axis in axes), 1)))]
        return add([Additive(intercept, tuple(terms))])

    def save(self, path: Path) -> None:
        layout = [
            {"axes": [asdict(a) for a in term.axes], "slope": term.slope and asdict(term.slope)}
            for term in self.terms
        ]
        entries = np.concatenate([self.intercept, *(term.table.ravel() for term in self.terms)])
        text = json.dumps({"scores": len(self.intercept), "terms": layout})
        with path.open("wb") as file:
            np.savez(file, layout=np.bytes_(text), entries=entries)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            layout, entries = json.loads(stored["layout"].item()), stored["entries"]
        intercept, entries = np.split(entries, [layout["scores"]])
        terms = []
        for term in layout["terms"]:
            axes = tuple(
                Axis(a["feature"], None if a["edges"] is None else tuple(a["edges"]), a["cap"])
                for a in term["axes"]
            )
            shape = (*(axis.size for axis in axes), len(intercept))
            table, entries = np.split(entries, [np.prod(shape)])
            terms.append(Term(axes, table.reshape(shape), term["slope"] and Slope(**term["slope"])))
        return cls(intercept, tuple(terms))


class Located:
    """Where the rows of `x` fall in tables, worked out once for each axis and slope."""

    def __init__(self, x: Floats) -> None:
        self.x = x
        self._places: dict[Axis, Indexes] = {}
        self._values: dict[Slope, Floats] = {}

    def cells(self, axes: Iterable[Axis]) -> Indexes:
        """Each row's index in the flattened table."""
        cells = None
        for axis in axes:
            places = self._places.get(axis)
            if places is None:
                places = self._places[axis] = axis.places(self.x)
            cells = places if cells is None else cells * axis.size + places
        return np.zeros(len(self.x), dtype=np.intp) if cells is None else cells

    def values(self, slope: Slope) -> Floats:
        if slope not in self._values:
            self._values[slope] = slope.values(self.x)
        return self._values[slope]


def add(models: Sequence[Additive]) -> Additive:
    """The model whose scores are the sum of theirs. Terms on the same grid become one."""
    merged: dict[tuple[tuple[Axis, ...], Slope | None], Term] = {}
    for term in (term for model in models for term in model.terms):
        grid = (term.axes, term.slope)
        earlier = merged.get(grid)
        merged[grid] = replace(term, table=earlier.table + term.table) if earlier else term
    return Additive(np.sum([model.intercept for model in models], axis=0), tuple(merged.values()))


def average(models: Sequence[Additive]) -> Additive:
    return add(models).scaled(1 / len(models))
