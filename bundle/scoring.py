"""Scoring raw rows: the columns that a version adds to them, batch by batch."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..data.batch import Batch
from ..data.sheets.layout import distinct_names
from ..features.encoder import in_order, scoring_matrix
from ..features.matrix import BATCH_ROWS, scoring_columns, to_rows
from ..features.recipe import Recipe
from ..models.jobs import ahead
from ..models.predictor import Predictions
from ..spec.environment import cores
from ..spec.features import TIMES
from ..spec.table import Target
from ..sql.engine import Connection, render
from ..sql.table import Table
from .bundle import Bundle

CELLS_PER_BATCH = 4_000_000


def predicted_columns(target: Target, predictions: Predictions) -> dict[str, pa.Array]:
    columns: dict[str, Any] = {"prediction": predictions.values}
    if predictions.probabilities is None:
        columns["prediction_low"], columns["prediction_high"] = predictions.low, predictions.high
    else:
        columns["prediction"] = pa.array(target.classes).take(predictions.values.astype(int))
        for index, label in enumerate(target.classes):
            columns[f"probability_{label}"] = predictions.probabilities[:, index]
    if predictions.spread is not None:
        columns["prediction_spread"] = predictions.spread
    return {name: pa.array(values, from_pandas=True) for name, values in columns.items()}


def score_typed(typed: Table, bundle: Bundle, explain: bool = False) -> Iterator[pa.RecordBatch]:
    """The added columns for `typed`, in its order. There is always a first batch."""
    return score_query(typed.db, scoring_query(typed, bundle.recipe), bundle, explain)


def scoring_query(typed: Table, recipe: Recipe) -> str:
    """For the matrix and the warning of each row."""
    columns, warning = ", ".join(scoring_columns(recipe)), render("features/warning", recipe=recipe)
    query = f"select {columns}, {warning} as _sf_warning from {scoring_matrix(recipe, typed)}"
    return in_order(recipe, query)


def score_query(
    db: Connection, query: str, bundle: Bundle, explain: bool
) -> Iterator[pa.RecordBatch]:
    bundle.predictor  # noqa: B018 (loaded once, before the threads need it)
    matrices = query_batches(db, query, batch_rows(bundle, explain))
    return ahead(lambda matrix: _added_columns(bundle, matrix, explain), matrices, cores())


def beside_input(batch: Batch, added: Iterable[pa.RecordBatch]) -> pa.RecordBatchReader:
    """Every row of the batch, as it was written, and then the added columns."""

    def joined(cells: pa.RecordBatch, ours: pa.RecordBatch) -> pa.RecordBatch:
        names = [*input_names(batch.header, ours.schema.names), *ours.schema.names]
        return pa.RecordBatch.from_arrays([*cells.columns, *ours.columns], names=names)

    rows = itertools.starmap(joined, in_step(batch.raw.db.cursor(), batch.written(), added))
    head = next(rows)
    return pa.RecordBatchReader.from_batches(head.schema, itertools.chain([head], rows))


def in_step(
    db: Connection, query: str, added: Iterable[pa.RecordBatch]
) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
    """Each added batch, after the same rows of `query`. A sorted query's batches are uneven."""
    added = iter(added)
    first = next(added)
    source = query_batches(db, query, max(len(first), 1))
    waiting = next(source)
    for batch in itertools.chain([first], added):
        while len(waiting) < len(batch):
            waiting = pa.concat_batches([waiting, next(source)])
        yield waiting[: len(batch)], batch
        waiting = waiting[len(batch) :]
    assert not len(waiting) and next(source, None) is None, "rows were lost"


def _added_columns(bundle: Bundle, matrix: pa.RecordBatch, explain: bool) -> pa.RecordBatch:
    rows, warning, explained = to_rows(bundle.recipe, matrix), matrix["_sf_warning"], {}
    if bundle.recipe.forecast:
        warning = bundle.forecast.warnings(rows, warning)
    if explain:
        from .explain import served_contributions
        from .reasons import reasons

        parts = served_contributions(bundle, rows)
        predictions, explained = parts.predictions, {"baseline": parts.baseline}
        # A column of the data may have the very name of a pair.
        for index, name in enumerate(distinct_names([TIMES.join(term) for term in parts.terms])):
            explained[f"contribution_{name}"] = parts.values[:, index]
        for rank, text in enumerate(reasons(bundle, rows, parts), 1):
            explained[f"reason_{rank}"] = text
    else:
        predictions = bundle.predictor.predict(rows)
    version = pa.array(np.full(len(rows), bundle.version), pa.int64())
    ours = {"model_version": version, "warning": warning, **explained}
    return pa.RecordBatch.from_pydict(predicted_columns(bundle.target, predictions) | ours)


def batch_rows(bundle: Bundle, explain: bool = False) -> int:
    width = len(bundle.recipe.features) * (4 if explain else 1) + 2 * len(bundle.target.classes)
    return min(BATCH_ROWS, max(1024, CELLS_PER_BATCH // max(width, 1)))


def query_batches(db: Connection, query: str, size: int) -> Iterator[pa.RecordBatch]:
    reader = db.sql(query).to_arrow_reader(size)
    yield next(reader, pa.RecordBatch.from_pylist([], schema=reader.schema))
    yield from reader


def input_names(header: Sequence[str], ours: Sequence[str]) -> list[str]:
    """Our names are fixed, so an input column that has one steps aside: `prediction_input`."""
    reserved = {name.casefold() for name in ours}
    taken = reserved | {name.casefold() for name in header}
    names = []
    for name in header:
        if name.casefold() in reserved:
            while name.casefold() in taken:
                name += "_input"
        names.append(name)
    return names
