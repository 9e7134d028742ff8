"""The labelled rows as a matrix, with the holdout model's rows first and the holdout last.

A table that is too large for one matrix becomes several like parts, and a sample to choose by.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa

from ..data.sources.cells import parquet_table
from ..data.split import drawn
from ..models.parts import Parts
from ..models.predictor import Predictions, Predictor
from ..models.rows import Indexes, Rows
from ..spec.config import Config
from ..sql.engine import ident, literal, scratch
from ..sql.table import Table
from .matrix import BATCH_ROWS, matrix_columns, to_rows
from .recipe import Recipe

HOLDOUT_SAMPLE = 20_000


@dataclass(frozen=True)
class TrainingRows:
    """The sides are views of `everything`, not copies."""

    everything: Rows
    numbers: Indexes  # each row's `_sf_row`
    training_end: int
    holdout_start: int

    @property
    def training(self) -> Rows:
        return self.everything.take(slice(self.training_end))

    @property
    def holdout(self) -> Rows:
        return self.everything.take(slice(self.holdout_start, None))

    @property
    def holdout_numbers(self) -> Indexes:
        return self.numbers[self.holdout_start :]


@dataclass(frozen=True)
class Tested:
    """Holdout rows, without their matrix, and what the holdout model predicts for them."""

    rows: Rows
    numbers: Indexes
    predictions: Predictions

    @classmethod
    def of(cls, model: Predictor, part: TrainingRows) -> "Tested":
        return cls(part.holdout.without_matrix, part.holdout_numbers, model.predict(part.holdout))


def load_rows(matrix: Table, recipe: Recipe, config: Config) -> TrainingRows:
    return _loaded(_coded(matrix, recipe, config), recipe)


def load_parts(
    matrix: Table, recipe: Recipe, config: Config, rows: int, limit: int
) -> tuple[TrainingRows, Parts[TrainingRows]]:
    """A sample of about `limit` at most of the matrix's `rows`, and all of them in such parts."""
    return coded_parts(_coded(matrix, recipe, config), recipe, rows, limit)


def coded_parts(
    coded: Table, recipe: Recipe, rows: int, limit: int
) -> tuple[TrainingRows, Parts[TrainingRows]]:
    """As `load_parts`, of a table that has only the columns of the models' rows."""
    if rows <= limit:
        whole = _loaded(coded, recipe)
        return whole, Parts.whole(whole)
    # A comparison counts the holdout rows of one key as one, so those stay in one part.
    tables = in_parts(coded, -(-rows // limit), "if(_sf_split = 'holdout', _sf_key, _sf_print)")
    parts = Parts.written((_loaded(table, recipe) for table in tables), scratch(coded.db))
    # What a model learns of a customer shows only on all of that customer's rows. Rows that
    # name no customer share one hash, and may be most of the table.
    by = "_sf_print"
    if "_sf_entity" in coded.types:
        by = "if(_sf_entity = md5_number_lower(''), _sf_print, _sf_entity)"
    return _loaded(coded.where(drawn(limit, rows, by)), recipe), parts


def in_parts(table: Table, count: int, by: str = "_sf_key") -> Iterator[Table]:
    """Dealt in one pass by a hash in each row. A part can be read until the next is asked for."""
    if count == 1:
        yield table
        return
    folder = scratch(table.db)
    table.db.execute(
        f"copy (select *, hash({by}) % {count} as _sf_part from {table}) to {literal(folder)} "
        "(format parquet, partition_by _sf_part, compression uncompressed, "
        "dictionary_size_limit 0, row_group_size 16384)"
    )
    typed = ", ".join(
        f"{ident(name)}::{kind} as {ident(name)}" for name, kind in table.types.items()
    )
    for part in range(count):
        files = sorted(folder.glob(f"_sf_part={part}/*"))
        read = [f"select {typed} from {parquet_table(table.db, file)}" for file in files]
        yield Table(table.db, f"({' union all '.join(read)})") if read else table.where("false")
        for file in files:
            file.unlink()


def _coded(matrix: Table, recipe: Recipe, config: Config) -> Table:
    columns = ["_sf_row", "_sf_print", "_sf_split", *matrix_columns(recipe)]
    columns += _training_columns(config) + ["_sf_entity"] * ("_sf_entity" in matrix.types)
    return Table(matrix.db, f"(select {', '.join(columns)} from {matrix})")


def _loaded(matrix: Table, recipe: Recipe) -> TrainingRows:
    order = matrix.select("_sf_row, enum_code(_sf_split) as side").order("_sf_row").fetchnumpy()
    numbers, sides = np.asarray(order["_sf_row"], dtype=np.intp), np.asarray(order["side"])
    by_side = np.argsort(sides, kind="stable")
    place = np.empty(len(numbers), dtype=np.intp)
    place[by_side] = np.arange(len(numbers))

    columns = matrix.select("* exclude (_sf_print, _sf_split)")
    arrays: dict[str, np.ndarray] = {}
    for batch in columns.to_arrow_reader(BATCH_ROWS):
        part = to_rows(recipe, batch)
        places = place[numbers.searchsorted(batch["_sf_row"].to_numpy())]
        for field in fields(part):
            if (values := getattr(part, field.name)) is None:
                continue
            if field.name not in arrays:
                shape = (len(numbers), *values.shape[1:])
                arrays[field.name] = np.empty(shape, values.dtype, order="F")
            arrays[field.name].T[..., places] = values.T

    everything = Rows(**arrays) if arrays else to_rows(recipe, columns.to_arrow_table())
    training, gap, _ = np.bincount(sides, minlength=3)
    return TrainingRows(everything, numbers[by_side], training, training + gap)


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
