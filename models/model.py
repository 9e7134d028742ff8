"""The one form of every algorithm's model: lookup tables, plus weighted ensembles of trees.

A glass box or a GLM has no ensembles. A blend is the sum of its weighted members.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from .additive import Additive, add
from .family import Family
from .rows import Floats, Indexes
from .trees.booster import Booster
from .trees.forest import Forest
from .trees.nodes import deviation_of_trees

TREE_ROWS = 8192  # trees need (rows, trees) of memory

Share = tuple[tuple[int, ...], Floats]  # a term's features (none: the baseline), and (rows, scores)


@dataclass(frozen=True)
class Model:
    additive: Additive
    ensembles: tuple[tuple[float, Booster | Forest], ...] = ()

    def scores(self, x: Floats) -> Floats:
        """(rows, scores)"""
        total = self.additive.scores(x)
        for weight, ensemble in self.ensembles:
            for part in batches(len(x), TREE_ROWS):
                total[part] += weight * ensemble.scores(x[part])
        return total

    def spread(self, x: Floats, scores: Floats, family: Family, chosen: Indexes) -> Floats:
        """The standard deviation of each row's `chosen` mean, were each tree the whole forest.

        `scores` are the served ones, which may hold more than this model's.
        """
        total = np.zeros(len(x))
        for weight, ensemble in self.ensembles:
            if isinstance(ensemble, Forest):
                for part in batches(len(x), TREE_ROWS // 8):
                    own = scores[part, None] + weight * ensemble.departures(x[part])
                    # Column-major: the largest of a few classes is slow to find along a row.
                    means = family.mean(np.asfortranarray(own.reshape(-1, family.n_scores)))
                    means = means.reshape(own.shape)[np.arange(len(own)), :, chosen[part]]
                    total[part] += deviation_of_trees(means)
        return total

    @property
    def terms(self) -> set[tuple[int, ...]]:
        return {term.features for term in self.additive.terms} | set(self._split_terms())

    def shares(self, x: Floats) -> Iterator[Share]:
        """Parts that add up to the scores. A term may come more than once."""
        yield (), self.additive.intercept
        yield from self.additive.effects(x)
        if not self.ensembles:
            return
        baseline = np.zeros((len(x), len(self.additive.intercept)))
        paths = np.zeros((baseline.shape[1], *x.shape))
        for weight, ensemble in self.ensembles:
            for part in batches(len(x), TREE_ROWS // 4):
                for score, (root, contributions) in enumerate(ensemble.explain(x[part])):
                    baseline[part, score] += weight * root
                    paths[score, part] += weight * contributions
        yield (), baseline
        for term in self._split_terms():
            yield term, paths[:, :, term[0]].T

    def save(self, folder: Path) -> None:
        folder.mkdir()
        self.additive.save(folder / "tables.npz")
        listed = [[type(ensemble).__name__, weight] for weight, ensemble in self.ensembles]
        (folder / "ensembles.json").write_text(json.dumps(listed), encoding="utf-8")
        for index, (_, ensemble) in enumerate(self.ensembles):
            ensemble.save(folder / f"ensemble_{index}")

    @classmethod
    def load(cls, folder: Path) -> Self:
        additive = Additive.load(folder / "tables.npz")
        listed = json.loads((folder / "ensembles.json").read_text(encoding="utf-8"))

        def ensemble(kind: str, path: Path) -> Booster | Forest:
            if kind == "Forest":
                return Forest.load(path)
            return Booster.load(path, len(additive.intercept))

        ensembles = tuple(
            (weight, ensemble(kind, folder / f"ensemble_{index}"))
            for index, (kind, weight) in enumerate(listed)
        )
        return cls(additive, ensembles)

    def _split_terms(self) -> list[tuple[int, ...]]:
        split = [np.unique(e.trees.feature[e.trees.splits]) for _, e in self.ensembles]
        return [(feature,) for feature in sorted({int(f) for used in split for f in used})]


def weighted_sum(members: Sequence[tuple[float, Model]], shift: Floats) -> Model:
    tables = [model.additive.scaled(weight) for weight, model in members]
    ensembles = tuple(
        (weight * own, ensemble) for weight, model in members for own, ensemble in model.ensembles
    )
    return Model(add([Additive(shift, ()), *tables]), ensembles)


def batches(length: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, length, size))
