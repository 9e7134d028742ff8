"""A frame taken as far as its feature recipe, through the real steps."""

import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from labelled_tables import labelled

from stratafit.expectations.checks import Validation
from stratafit.expectations.screening.screen import screen
from stratafit.features.encoder import scoring_matrix, training_matrix
from stratafit.spec.features import LEVEL_CAP
from stratafit.sql.engine import render
from stratafit.sql.table import Table
from stratafit.tasks.features import Features, derive_features, widen
from stratafit.tasks.validate import Checked


@dataclass
class Featured:
    features: Features

    @property
    def matrix(self):
        return training_matrix(self.recipe, self.features.labelled.rows)

    @property
    def recipe(self):
        return self.features.recipe

    def feature(self, name):
        return self.recipe.features[self.recipe.index(name)]

    def query(self, sql):
        return self.matrix.db.sql(f"from ({sql}) order by _sf_row").df()

    def labelled(self):
        """The rows that training reads, with their side and their history features."""
        return self.query(f"from {self.matrix}")

    def table(self):
        """The features as the warehouse shows them."""
        values = {"recipe": self.recipe, "source": self.matrix, "target": "y", "cap": LEVEL_CAP}
        return self.query(render("features/table", **values))

    def scored(self, frame):
        """The matrix that scoring makes of typed rows."""
        rows = frame.assign(_sf_row=range(len(frame)))
        typed = Table.of_arrow(self.matrix.db, "new_rows", rows)
        return self.query(f"from {scoring_matrix(self.recipe, typed)}")


@contextmanager
def featured(frame, **settings):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_parquet(path := Path(folder, "table.parquet"))
        table = labelled(path, **{"find_combinations": False, **settings})
        found = screen(table, None)
        checked = Checked(replace(table, excluded=found.excluded), found, Validation())
        yield Featured(derive_features(widen(checked, None, False)))
