"""A frame taken as far as its feature recipe, through the real steps."""

from contextlib import contextmanager
from dataclasses import dataclass

from stratafit.expectations.screening import screen
from stratafit.features.training_rows import labelled_source
from stratafit.spec.config_file import load_config
from stratafit.spec.features import LEVEL_CAP
from stratafit.sql.engine import render
from stratafit.tasks import data, features
from stratafit.tasks.step import Run, open_run


@dataclass
class Featured:
    run: Run
    prepared: features.Prepared

    @property
    def recipe(self):
        return self.prepared.recipe

    def feature(self, name):
        return self.recipe.features[self.recipe.index(name)]

    def query(self, sql):
        return self.run.db.sql(f"from ({sql}) order by _sf_row").df()

    def labelled(self):
        """The rows that training reads, with their side and their history features."""
        return self.query(f"from {labelled_source(self.recipe)}")

    def table(self):
        """The features as the warehouse shows them."""
        matrix = self.recipe.coded_sql(labelled_source(self.recipe))
        values = {"recipe": self.recipe, "matrix": matrix, "target": "y", "cap": LEVEL_CAP}
        return self.query(render("features/table", **values))

    def scored(self, frame):
        """The matrix that scoring makes of typed rows."""
        self.run.db.register("new_rows", frame.assign(_sf_row=range(len(frame))))
        return self.query(self.recipe.matrix_sql("new_rows"))


@contextmanager
def featured(frame, **settings):
    config = load_config(
        {"data": "table.parquet", "target": "y", "find_combinations": False, **settings}
    )
    with open_run(config) as run:
        run.config.data = str(run.folder / "table.parquet")
        frame.to_parquet(run.config.data)
        table = data.split_rows(run, data.ingest(run))
        found = screen(run.db, run.config, table.dataset, table.kinds, table.expressions, None)
        prepared = features.derive_features(run, table, found)
        yield Featured(run, features.find_combinations(run, prepared))
