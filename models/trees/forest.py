"""A fitted random forest, kept as plain arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from ..additive import Additive
from ..rows import Floats
from .nodes import Trees, sum_of_trees

LARGEST = 1e30  # within float32, which the forest splits on


@dataclass(frozen=True)
class Forest:
    """The mean of trees whose values are changes of the scores."""

    trees: Trees
    ranks: Additive  # one term for each category: the numbers that stand for its levels

    def scores(self, x: Floats) -> Floats:
        return sum_of_trees(self._votes(x)) / len(self.trees.roots)

    def departures(self, x: Floats) -> Floats:
        """(rows, trees, scores): how far each tree is from their mean."""
        votes = self._votes(x)
        return votes - sum_of_trees(votes)[:, None] / votes.shape[1]

    def explain(self, x: Floats) -> Iterator[tuple[float, Floats]]:
        """For each score: its baseline, and each feature's share of the rest."""
        trees = self.trees
        leaves = trees.leaves(forest_inputs(x, self.ranks))
        for score, roots in enumerate(trees.values[trees.roots].T):
            yield roots.mean(), trees.contributions(leaves, score, x.shape[1]) / len(roots)

    def save(self, path: Path) -> None:
        arrays = {f.name: getattr(self.trees, f.name) for f in fields(Trees) if f.init}
        np.savez(path.with_suffix(".npz"), **arrays)
        self.ranks.save(path.with_name(f"{path.name}_ranks.npz"))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path.with_suffix(".npz")) as arrays:
            return cls(Trees(**arrays), Additive.load(path.with_name(f"{path.name}_ranks.npz")))

    def _votes(self, x: Floats) -> Floats:
        return self.trees.values.take(self.trees.leaves(forest_inputs(x, self.ranks)), axis=0)


def forest_inputs(x: Floats, ranks: Additive) -> np.ndarray:
    """Categories become their ranks, and a blank the lowest number."""
    inputs = np.fmax(np.minimum(x, LARGEST), -LARGEST).astype(np.float32)
    for (feature,), rank in ranks.effects(x):
        inputs[:, feature] = rank[:, 0]
    return inputs
