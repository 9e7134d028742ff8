"""The same training rows as each changed configuration would give them to the models."""

import math
from dataclasses import replace

import numpy as np

from ...data.split import Labelled, training_sample
from ...features import encoder
from ...features.matrix import problem_of
from ...features.recipe import Recipe
from ...features.sources import combinations
from ...features.training_rows import load_rows
from ...models.rows import Problem, Rows
from ...spec.config import Config
from ...sql.engine import ident, render
from ...sql.table import Table

# A table is sampled to a fifth of its rows, within these bounds on rows x features.
FEWEST_CELLS, MOST_CELLS = 120_000, 1_000_000
FEWEST_ROWS = 2_000


class TrialRows:
    def __init__(self, labelled: Labelled, recipe: Recipe) -> None:
        """`recipe` is that of the configuration as it is."""
        self.config, self.dataset, self.kinds = labelled.config, labelled.dataset, labelled.kinds
        self._labelled, self._recipe = labelled, recipe
        self._training = labelled.rows.where("_sf_split = 'train'")  # no trial sees the holdout
        problem = problem_of(recipe, self.dataset.target, self.config.seed)
        self.width = max(len(problem.features), 10) * math.sqrt(problem.n_scores)
        cells = np.clip(self._training.count() / 5 * self.width, FEWEST_CELLS, MOST_CELLS)
        self._limit = max(int(cells / self.width), FEWEST_ROWS)

    def under(self, config: Config) -> tuple[Rows, Problem]:
        """Through the SQL that `train` uses. Only the search for combinations is not repeated."""
        target, missing = self.dataset.target, self._newly_missing(config)
        no_outcome = missing.pop(target.column, None)
        changes = {"expressions": self._labelled.expressions, "filters": config.filters}
        trial = render("improve/trial", source=self._training, missing=missing, **changes)
        changed = Table(self._training.db, f"({trial})")
        found_before = encoder.COMBINATIONS._replace(learn=self._combinations)
        sources = [found_before if s is encoder.COMBINATIONS else s for s in encoder.SOURCES]
        labelled = replace(self._labelled, config=config, rows=changed)
        recipe = encoder.learn_recipe(labelled, sources, self._recipe)
        matrix = encoder.training_matrix(recipe, training_sample(changed, self._limit))
        rows = load_rows(matrix, recipe, config).training
        if no_outcome:  # such rows keep their place, and count for nothing
            rows = replace(rows, weight=rows.unit_weights * ~np.isin(rows.outcome, no_outcome))
        return rows, problem_of(recipe, target, config.seed)

    def groups(self, columns: list[str]) -> np.ndarray:
        """For each row, a number that it shares with the rows that are equal in `columns`."""
        key = f"hash({', '.join(map(ident, columns))})"
        keys = training_sample(self._training, self._limit).select(f"{key}, _sf_row")
        return np.asarray(keys.order("_sf_row").to_arrow_table().column(0))

    def _newly_missing(self, config: Config) -> dict[str, list[float]]:
        added = {
            name: [float(v) for v in column.missing if v not in self.config.settings(name).missing]
            for name, column in config.columns.items()
        }
        return {name: values for name, values in added.items() if values}

    def _combinations(self, recipe: Recipe, labelled: Labelled) -> Recipe:
        """Those found before whose parts are still coded as they were."""
        before, now = (
            {(f.name, f.kind, *f.cuts) for f in r.features} for r in (self._recipe, recipe)
        )
        alike = {name for name, *_ in before & now}
        found = [f.axes for f in self._recipe.features if f.axes and alike.issuperset(f.parts)]
        return combinations.learn(recipe, labelled, found)
