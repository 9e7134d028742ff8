"""The labelled rows as one matrix, with the holdout model's rows first and the holdout last."""

from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa

from ..models.rows import Indexes, Rows
from ..spec.config import Config
from ..sql.engine import ident
from ..sql.table import Table
from .matrix import BATCH_ROWS, matrix_columns, to_rows
from .recipe import Recipe

HOLDOUT_SAMPLE = 20_000


@dataclass(frozen=True)
class TrainingRows:
    """The sides are views of `everything`, not copies."""

    everything: Rows
    training: Rows
    holdout: Rows
    numbers: Indexes  # each row's `_sf_row`

    @property
    def holdout_numbers(self) -> Indexes:
        return self.numbers[len(self.everything) - len(self.holdout) :]


def load_rows(matrix: Table, recipe: Recipe, config: Config) -> TrainingRows:
    order = matrix.select("_sf_row, enum_code(_sf_split) as side").order("_sf_row").fetchnumpy()
    numbers, sides = np.asarray(order["_sf_row"], dtype=np.intp), np.asarray(order["side"])
    by_side = np.argsort(sides, kind="stable")
    place = np.zeros(numbers.max(initial=0) + 1, dtype=np.intp)
    place[numbers[by_side]] = np.arange(len(numbers))

    columns = ", ".join(["_sf_row", *matrix_columns(recipe), *_training_columns(config)])
    columns += ", _sf_entity" * ("_sf_entity" in matrix.types)
    arrays: dict[str, np.ndarray] = {}
    for batch in matrix.select(columns).to_arrow_reader(BATCH_ROWS):
        part, places = to_rows(recipe, batch), place[batch["_sf_row"].to_numpy()]
        for field in fields(part):
            if (values := getattr(part, field.name)) is None:
                continue
            if field.name not in arrays:
                shape = (len(numbers), *values.shape[1:])
                arrays[field.name] = np.empty(shape, values.dtype, order="F")
            arrays[field.name].T[..., places] = values.T

    everything = Rows(**arrays)
    training, gap, _ = np.bincount(sides, minlength=3)
    return TrainingRows(
        everything,
        everything.take(slice(training)),
        everything.take(slice(training + gap, None)),
        numbers[by_side],
    )


def _training_columns(config: Config) -> list[str]:
    # The key's remainder picked the holdout, so the models get what is left of it.
    columns = ["_sf_outcome", "(_sf_key // 5)::ubigint as _sf_key"]
    if config.weight:
        columns.append(f"{ident(config.weight)} as _sf_weight")
    if config.outcome_time or config.horizon:
        columns.append("_sf_known")
    if config.filters:
        columns.append("_sf_trainable")
    return columns


def holdout_sample(labelled: Table, recipe: Recipe) -> pa.Table:
    """The typed inputs and the outcome of some holdout rows, in no meaningful order."""
    columns = ", ".join(map(ident, [*recipe.inputs, "_sf_outcome"]))
    return labelled.db.sql(
        f"select {columns} from {labelled} where _sf_split = 'holdout' "
        f"order by _sf_print, _sf_row limit {HOLDOUT_SAMPLE}"
    ).to_arrow_table()
