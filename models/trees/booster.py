"""A fitted LightGBM model, kept as its own text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..rows import Floats, Indexes
from .nodes import Trees, sum_of_trees

# Below this many rows x characters of text, walking the trees is quicker than importing LightGBM.
WALK_LIMIT = 2e9
QUIET = {"num_threads": 1, "verbosity": -1}
CATEGORY_SPLIT, BLANKS_LEFT, HAS_BLANKS = 1, 2, 8  # the bits of LightGBM's `decision_type`


@dataclass(frozen=True)
class Booster:
    """Tree t adds to score t % n_scores."""

    text: str
    n_scores: int

    def scores(self, x: Floats) -> Floats:
        if self._worth_lightgbm(x):
            raw = self._lightgbm.predict(x, raw_score=True, **QUIET)
            return raw.reshape(len(x), self.n_scores)
        values = self.trees.values[self.trees.leaves(x), 0]
        return sum_of_trees(values.reshape(len(x), -1, self.n_scores))

    def explain(self, x: Floats) -> Iterator[tuple[float, Floats]]:
        """For each score: its baseline, and each feature's share of the rest."""
        leaves = self._leaves(x)
        for score in range(self.n_scores):
            own = slice(score, None, self.n_scores)
            baseline = self.trees.values[self.trees.roots[own], 0].sum()
            yield baseline, self.trees.contributions(leaves[:, own], 0, x.shape[1])

    def save(self, path: Path) -> None:
        path.with_suffix(".txt").write_text(self.text, encoding="utf-8")

    @classmethod
    def load(cls, path: Path, n_scores: int) -> Self:
        return cls(path.with_suffix(".txt").read_text(encoding="utf-8"), n_scores)

    @cached_property
    def trees(self) -> Trees:
        return _parse(self.text)

    @cached_property
    def gains(self) -> Floats:
        """The fall in the loss from each of the trees' `splits`."""
        return np.array(" ".join(re.findall("split_gain=(.*)", self.text)).split(), float)

    @cached_property
    def _lightgbm(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    def _worth_lightgbm(self, x: Floats) -> bool:
        return len(x) * len(self.text) > WALK_LIMIT

    def _leaves(self, x: Floats) -> Indexes:
        if not self._worth_lightgbm(x):
            return self.trees.leaves(x)
        roots = self.trees.roots
        sizes = np.diff(roots, append=len(self.trees.feature))
        leaves = self._lightgbm.predict(x, pred_leaf=True, **QUIET).reshape(len(x), -1)
        return leaves + (roots + sizes // 2)


def _parse(text: str) -> Trees:
    """In each tree the splits come first, then the leaves, both in LightGBM's order."""
    blocks = text.partition("end of trees")[0].split("\nTree=")[1:]
    trees = [dict(line.split("=") for line in block.split("\n")[1:] if line) for block in blocks]

    def joined(key: str, dtype: type = np.intp) -> Any:
        return np.array(" ".join(tree.get(key, "") for tree in trees).split(), dtype=dtype)

    n_splits = joined("num_leaves") - 1
    sizes = 2 * n_splits + 1
    roots = sizes.cumsum() - sizes
    tree_of = np.repeat(np.arange(len(trees)), sizes)
    nodes = np.arange(len(tree_of))
    is_split = nodes - roots[tree_of] < n_splits[tree_of]

    def at_splits(values: Any) -> Any:
        spread = np.zeros(len(nodes), values.dtype)
        spread[is_split] = values
        return spread

    def child(key: str) -> Indexes:
        given = at_splits(joined(key))
        within = np.where(given < 0, n_splits[tree_of] + ~given, given)
        return np.where(is_split, roots[tree_of] + within, nodes)

    values = at_splits(joined("internal_value", float))
    values[~is_split] = joined("leaf_value", float)
    kind, threshold = at_splits(joined("decision_type")), at_splits(joined("threshold", float))
    # Each tree's boundaries start again at 0, and its sets are in the order of their splits.
    set_sizes = np.diff(joined("cat_boundaries"))
    n_words = np.zeros(len(nodes), dtype=np.intp)
    n_words[kind & CATEGORY_SPLIT > 0] = set_sizes[set_sizes > 0]
    return Trees(
        roots=roots,
        feature=at_splits(joined("split_feature")),
        threshold=threshold,
        children=np.column_stack([child("left_child"), child("right_child")]),
        # Where training had no blank, LightGBM reads one as 0.
        blank_right=np.where(kind & HAS_BLANKS, kind & BLANKS_LEFT == 0, threshold < 0),
        values=values[:, None],
        first_word=n_words.cumsum() - n_words,
        n_words=n_words,
        words=joined("cat_threshold", np.uint32),
    )
