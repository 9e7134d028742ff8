"""From the recipe's query to the arrays that the models take."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..models.family import NUMBER_FAMILIES
from ..models.rows import Problem, Rows
from ..spec.environment import cores
from ..spec.table import Target
from .recipe import Recipe

BATCH_ROWS = 122_880  # one DuckDB row group


def matrix_columns(recipe: Recipe) -> list[str]:
    codes = [f"_sf_x{index}" for index in range(len(recipe.features))]
    context = {
        "_sf_segment": recipe.segment_by,
        "_sf_time": recipe.time,
        "_sf_offset": recipe.exposure,
        "_sf_newcomer": recipe.entity,
    }
    return codes + [name for name, is_used in context.items() if is_used]


def scoring_columns(recipe: Recipe) -> list[str]:
    """Also what reasons need."""
    return [*matrix_columns(recipe), *(text.mention_column for text in recipe.texts)]


def to_rows(recipe: Recipe, table: pa.Table | pa.RecordBatch) -> Rows:
    """`table` has the `matrix_columns`, and `_sf_outcome` where it is known."""

    def column(name: str) -> Any:
        return table[name].to_numpy(zero_copy_only=False) if name in table.schema.names else None

    x = np.empty((table.num_rows, len(recipe.features)), order="F")
    for index in range(x.shape[1]):
        x[:, index] = column(f"_sf_x{index}")
    outcome, offset = column("_sf_outcome"), column("_sf_offset")
    mentions = [one for text in recipe.texts if (one := column(text.mention_column)) is not None]
    return Rows(
        x=x,
        y=None if outcome is None else outcome.astype(float),
        weight=column("_sf_weight"),
        segment=column("_sf_segment"),
        time=column("_sf_time"),
        known=column("_sf_known"),
        key=column("_sf_key"),
        entity=column("_sf_entity"),
        newcomer=column("_sf_newcomer"),
        trainable=column("_sf_trainable"),
        mentions=np.column_stack(mentions) if mentions else None,
        offset=None if offset is None else offset[:, None],
    )


def problem_of(recipe: Recipe, target: Target, seed: int) -> Problem:
    family = None if target.classes else NUMBER_FAMILIES[recipe.family]
    names = [feature.name for feature in recipe.features]
    arrival = names.index(recipe.arrival) if recipe.arrival in names else None
    classes = len(target.classes)
    return Problem(recipe.features, target.task, classes, seed, cores(), family, arrival=arrival)
