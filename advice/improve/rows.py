"""The same training rows as each changed configuration would give them to the models."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ...data.expressions import Expression
from ...features.columns import column_kinds, learn_recipe
from ...features.combinations import add_combinations
from ...features.history import learn_histories
from ...features.matrix import problem_of
from ...features.recipe import Recipe
from ...features.training_rows import load_rows, training_sample
from ...models.rows import Problem, Rows
from ...spec.config import Config
from ...spec.features import Part
from ...spec.table import Dataset
from ...sql.engine import Connection, ident, render, scalar

# A table is sampled to a fifth of its rows, within these bounds on rows x features.
FEWEST_CELLS, MOST_CELLS = 120_000, 1_000_000
FEWEST_ROWS = 2_000


@dataclass
class TrialRows:
    db: Connection
    config: Config
    dataset: Dataset
    expressions: dict[str, Expression]
    excluded: Collection[str]
    recipe: Recipe  # of `config`

    def __post_init__(self) -> None:
        # No trial can see the holdout, since it is no longer there.
        self.db.execute(
            "delete from labelled where _sf_split != 'train';"
            "alter table labelled rename to _sf_training;"
            "create view labelled as from _sf_training"
        )
        self.kinds = column_kinds(self.dataset, self.expressions)
        problem = problem_of(self.recipe, self.dataset.target, self.config)
        self.width = max(len(problem.features), 10) * math.sqrt(problem.n_scores)
        fifth = scalar(self.db, "select count(*) from labelled") / 5
        limit = np.clip(fifth, FEWEST_CELLS / self.width, MOST_CELLS / self.width)
        self.sample = training_sample(self.db, max(int(limit), FEWEST_ROWS))

    def under(self, config: Config) -> tuple[Rows, Problem]:
        """Through the SQL that `train` uses. Only the search for combinations is not repeated."""
        db, target = self.db, self.dataset.target
        missing = self._newly_missing(config)
        no_outcome = missing.pop(target.column, None)
        view = render(
            "improve/trial", missing=missing, expressions=self.expressions, filters=config.filters
        )
        db.execute(f"create or replace view labelled as {view}")
        histories, _ = learn_histories(db, config, self.kinds, target)
        excluded = {*self.excluded, *config.ignore}
        recipe = learn_recipe(db, config, self.dataset, self.expressions, histories, excluded)
        recipe = add_combinations(db, recipe, config, target, self._combinations_for(recipe))
        rows = load_rows(db, recipe, config, self.sample).training
        if no_outcome:  # such rows keep their place, and count for nothing
            rows = replace(rows, weight=rows.unit_weights * ~np.isin(rows.outcome, no_outcome))
        return rows, problem_of(recipe, target, config)

    def groups(self, columns: list[str]) -> np.ndarray:
        """For each row, a number that it shares with the rows that are equal in `columns`."""
        key = f"hash({', '.join(map(ident, columns))})"
        query = f"select {key} from _sf_training where {self.sample} order by _sf_row"
        return np.asarray(self.db.sql(query).to_arrow_table().column(0))

    def _newly_missing(self, config: Config) -> dict[str, list[float]]:
        added = {
            name: [float(v) for v in column.missing if v not in self.config.settings(name).missing]
            for name, column in config.columns.items()
        }
        return {name: values for name, values in added.items() if values}

    def _combinations_for(self, recipe: Recipe) -> list[list[Part]]:
        """Those found before whose parts are still coded as they were."""
        before, now = (
            {(f.name, f.kind, *f.cuts) for f in r.features} for r in (self.recipe, recipe)
        )
        alike = {name for name, *_ in before & now}
        return [f.axes for f in self.recipe.features if f.axes and alike.issuperset(f.parts)]
