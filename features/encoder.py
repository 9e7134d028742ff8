"""The one way from typed columns to the model matrix: in training, scoring and the export."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from ..data.expressions import with_expressions
from ..data.split import Labelled
from ..models.rows import Rows
from ..spec.table import OUTCOME, ROW, ColumnFormat
from ..sql.engine import Connection
from ..sql.table import Table
from .inputs import input_format
from .matrix import scoring_columns, to_rows
from .recipe import Recipe
from .sources import columns, combinations, entities, history, outcome, series, text


class FeatureSource(NamedTuple):
    """It sees the columns that the sources before it have added."""

    learn: Callable[[Recipe, Labelled], Recipe]
    sql: Callable[[Recipe, str, str], str]  # from a relation and a reader to a wider relation


HISTORY = FeatureSource(history.learn, history.sql)
COLUMNS = FeatureSource(columns.learn, columns.sql)
OUTCOME_SCALE = FeatureSource(outcome.learn, outcome.sql)
COMBINATIONS = FeatureSource(combinations.learn, combinations.sql)
ENTITIES = FeatureSource(entities.learn, entities.sql)
SOURCES = (HISTORY, COLUMNS, OUTCOME_SCALE, COMBINATIONS, ENTITIES)


def learn_recipe(
    labelled: Labelled, sources: Sequence[FeatureSource] = SOURCES, given: Recipe | None = None
) -> Recipe:
    """`given` has the events and the texts whose columns `labelled` has got."""
    config, kinds, given = labelled.config, labelled.kinds, given or Recipe()
    recipe = Recipe(
        events=given.events,
        texts=(texts := [one for one in given.texts if one.column not in config.ignore]),
        lookups={one.lookup: given.lookups[one.lookup] for one in texts},
        segment_by={column: kinds[column] for column in config.segment_by},
        time=config.time,
        time_kind=kinds[config.time] if config.time else "number",
        arrival=labelled.arrival,
    )
    for place, source in enumerate(sources):
        so_far = _through(sources[:place], recipe, str(labelled.rows), history.TRAINING_READER)
        rows = _with_lookups(labelled.rows.db, recipe, so_far)
        recipe = source.learn(recipe, replace(labelled, rows=rows))
    needed = recipe.columns
    read = {c for name, e in labelled.expressions.items() if name in needed for c in e.columns}
    # An expression may build on another, which then reads only some of the same columns.
    recipe.expressions = {k: e for k, e in labelled.expressions.items() if set(e.columns) <= read}
    recipe.inputs = {
        name: input_format(name, recipe, labelled)
        for name in labelled.dataset.formats
        if name in needed | read
    } | dict.fromkeys(recipe.event_columns, ColumnFormat(kind="number"))
    return recipe


def learn_forecast_recipe(labelled: Labelled) -> Recipe:
    return learn_recipe(labelled, [FeatureSource(series.learn, columns.sql)])


def matrix_sql(
    recipe: Recipe, typed: str, reader: str = history.SERVED_READER, learnt_from: str | None = None
) -> str:
    """The relation `typed` with the matrix: `_sf_x0`..., `_sf_segment` and `_sf_time`."""
    read = text.scored(recipe, with_expressions(typed, recipe.expressions), reader, learnt_from)
    return _through(SOURCES, recipe, read, reader)


def scoring_matrix(
    recipe: Recipe, typed: Table, holdout: bool = False, learnt_from: str | None = None
) -> Table:
    """As the served model reads the rows, or else the holdout model. `learnt_from` is a condition
    for the rows that this model was fitted on."""
    reader = history.HOLDOUT_READER if holdout else history.SERVED_READER
    return _with_lookups(typed.db, recipe, matrix_sql(recipe, str(typed), reader, learnt_from))


def training_matrix(recipe: Recipe, labelled: Table) -> Table:
    """No feature of a row has seen the row's own outcome."""
    coded = _through(SOURCES, recipe, str(labelled), history.TRAINING_READER)
    return _with_lookups(labelled.db, recipe, coded)


def encode(db: Connection, recipe: Recipe, typed: pa.Table, holdout: bool = False) -> Rows:
    """Typed input columns, and the outcome if any, as the models' rows in the same order."""
    outcome = [OUTCOME] * (OUTCOME in typed.schema.names)
    inputs = typed.select([*recipe.inputs, *outcome]).append_column(ROW, pa.arange(0, len(typed)))
    query = encoding_query(recipe, Table.of_arrow(db, "_sf_inputs", inputs), holdout, outcome)
    return to_rows(recipe, db.sql(query).to_arrow_table())


def encoding_query(
    recipe: Recipe, numbered: Table, holdout: bool = False, also: Sequence[str] = ()
) -> str:
    columns = ", ".join([*scoring_columns(recipe), *also])
    return in_order(recipe, f"select {columns} from {scoring_matrix(recipe, numbered, holdout)}")


def in_order(recipe: Recipe, query: str) -> str:
    """A query of the matrix, with its rows in the order of the input, which a join loses."""
    return query + f" order by {ROW}" * _joins(recipe)


def _through(sources: Sequence[FeatureSource], recipe: Recipe, relation: str, reader: str) -> str:
    for source in sources:
        relation = source.sql(recipe, relation, reader)
    return relation


def _joins(recipe: Recipe) -> bool:
    return bool(recipe.histories or recipe.entity or recipe.texts)


def _with_lookups(db: Connection, recipe: Recipe, relation: str) -> Table:
    """The lookups come with the relation, so that two recipes can be in use at once."""
    if not _joins(recipe):
        return Table(db, relation)
    lookups = ", ".join(
        f"_sf_{name} as (from {Table.of_arrow(db, f'_sf_lookup_{id(rows)}', rows)})"
        for name, rows in recipe.lookups.items()
    )
    return Table(db, f"(with {lookups} from {relation})")
