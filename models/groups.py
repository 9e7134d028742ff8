"""Weighted sums over groups of rows, so that a thousand segments cost about as much as one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from .rows import Floats, Indexes

Measured = dict[str, Floats]  # a value for each group; NaN is undefined


@dataclass(frozen=True)
class Groups:
    index: Indexes
    size: int
    weight: Floats

    @classmethod
    def of(cls, index: np.ndarray, size: int, weight: Floats | None = None) -> Self:
        """A row whose index is outside 0 to size - 1 counts in no group."""
        inside = (index >= 0) & (index < size)
        weights = np.where(inside, 1.0 if weight is None else weight, 0)
        return cls(np.where(inside, index, 0).astype(np.intp), size, weights)

    @cached_property
    def total(self) -> Floats:
        return self.sum(1.0)

    @cached_property
    def rows(self) -> Floats:
        return np.bincount(self.index, self.weight > 0, self.size).astype(float)

    def sum(self, values: np.ndarray | float) -> Floats:
        return np.bincount(self.index, self.weight * values, self.size).astype(float)

    def mean(self, values: np.ndarray) -> Floats:
        return ratio(self.sum(values), self.total)

    def tally(self, classes: np.ndarray, n_classes: int, values: np.ndarray | float = 1) -> Floats:
        """(groups, classes)"""
        cells = self.index * n_classes + classes.astype(np.intp)
        sums = np.bincount(cells, self.weight * values, self.size * n_classes)
        return sums.reshape(self.size, n_classes).astype(float)

    def mean_and_error(self, values: Floats) -> tuple[Floats, Floats]:
        """Each group's mean and its standard error; 0 for a group without rows."""
        mean = np.nan_to_num(self.mean(values))
        scatter = self.sum(self.weight * (values - mean[self.index]) ** 2)
        return mean, np.nan_to_num(ratio(np.sqrt(scatter), self.total))


def places_by_group(index: np.ndarray | None) -> dict[int, Indexes]:
    """In one sort, where a search for each of thousands of groups would read every row again."""
    assert index is not None
    order = index.argsort(kind="stable")
    groups, starts = np.unique(index[order], return_index=True)
    return dict(zip(groups.tolist(), np.split(order, starts[1:]), strict=False))


def ratio(above: np.ndarray, below: np.ndarray) -> Floats:
    """NaN where `below` is not positive."""
    return above / np.where(below > 0, below, np.nan)
