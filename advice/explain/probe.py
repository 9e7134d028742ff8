"""Asking the holdout model what it would predict if one column of the rows were different."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from ...bundle.bundle import Bundle
from ...models.predictor import Predictions
from ...models.rows import Floats, Rows
from ...sql.engine import Connection


@dataclass(frozen=True)
class Probe:
    db: Connection
    bundle: Bundle

    @property
    def width(self) -> int:
        """Roughly what one row costs to predict."""
        recipe, problem = self.bundle.recipe, self.bundle.problem
        columns = max(len(recipe.features), len(recipe.inputs), 20)
        trees = 2 if self.bundle.holdout_model.model.ensembles else 1
        return columns * (1 + problem.n_scores // 4) * trees

    def predict(self, variants: Sequence[pa.Table]) -> Predictions:
        """One after the other. They pass through the feature SQL, so derived features follow."""
        stacked = pa.concat_tables(variants).combine_chunks()
        return self.predict_coded(self.bundle.encode(self.db, stacked, holdout=True))

    def predict_coded(self, rows: Rows) -> Predictions:
        """Without the interval and the spread, which would double a forest's work."""
        model = replace(self.bundle.holdout_model, widths=None, threshold=None)
        return model.predictions_from(model.scores(rows), rows)


def with_column(table: pa.Table, column: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(column), column, values)


def expected(predictions: Predictions) -> Floats:
    """(rows, outputs): the number, the positive class's probability, or that of each class."""
    if predictions.probabilities is None:
        return predictions.values[:, None]
    binary = predictions.probabilities.shape[1] == 2
    return predictions.probabilities[:, int(binary) :]
