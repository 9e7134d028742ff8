"""A DataFrame as the typed table that the feature recipe reads.

Columns are named by their position, so that the user's names never reach SQL.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from ..data.split import Labelled, Split
from ..features.encoder import encoding_query
from ..features.matrix import to_rows
from ..features.recipe import Recipe
from ..models.rows import Rows
from ..spec.config import ColumnSettings, Config, Kind
from ..spec.table import OUTCOME, ColumnFormat, Dataset, Target
from ..sql.engine import Connection, connect, render
from ..sql.plans import Plans
from ..sql.table import Table

NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}
DATES = {"datetime64", "datetime", "date"}

_idle: dict[int, list[Plans]] = defaultdict(list)  # by process: a fork cannot use its parent's


@contextmanager
def database() -> Iterator[Connection]:
    with TemporaryDirectory() as folder, connect(Path(folder)) as db:
        yield db


def encoded(frame: pd.DataFrame, recipe: Recipe) -> Rows:
    """Opening a database and planning the query take longer than a few rows do, so both are kept.

    They are the process's and not the estimator's, which must pickle.
    """

    def plan(inputs: Table) -> tuple[str, Recipe]:  # holding the recipe keeps its id its own
        return plans.prepared(encoding_query(recipe, inputs)), recipe

    idle = _idle[os.getpid()]
    try:
        plans = idle.pop()
    except IndexError:
        plans = Plans()
    with plans.over(typed(frame, recipe.inputs), id(recipe), plan) as (query, _):
        rows = to_rows(recipe, plans.db.sql(query).to_arrow_table())
    idle.append(plans)
    return rows


def kind_of(column: pd.Series, monotone: int) -> Kind:
    held = types.infer_dtype(column, skipna=True)
    if held in DATES:  # a monotonic date is only its days: its month would break the direction
        return "number" if monotone else "date"
    if held in NUMBERS or types.is_timedelta64_dtype(column) or column.isna().all():
        return "number"
    if monotone:
        raise ValueError(f"{column.name!r} is not a number or a date, so it cannot be monotonic.")
    return "category"


def typed(frame: pd.DataFrame, formats: Mapping[str, ColumnFormat]) -> pa.Table:
    return pa.table({at: _typed(frame.iloc[:, int(at)], f.kind) for at, f in formats.items()})


def labelled(
    db: Connection,
    frame: pd.DataFrame,
    y: np.ndarray,
    monotone: Sequence[int],
    keys: dict[str, Any],
) -> Labelled:
    """All rows are training rows. `y` only needs to be a number: no bucket is cut by it."""
    kinds = {str(at): kind_of(frame.iloc[:, at], way) for at, way in enumerate(monotone)}
    formats = {at: ColumnFormat(kind=kind) for at, kind in kinds.items()}
    settings = {
        str(at): ColumnSettings(monotone="increasing" if way > 0 else "decreasing")
        for at, way in enumerate(monotone)
        if way
    }
    given = Table.of_arrow(db, "given", typed(frame, formats).append_column(OUTCOME, pa.array(y)))
    rows = given.create("table", "labelled", render("split/all_training", source=given))
    config = Config(data="X", target="y", columns=settings, **keys)
    target = Target(column="y", task="regression")
    dataset = Dataset(
        rows_read=len(y), rows_used=len(y), fingerprint="", formats=formats, target=target
    )
    split = Split(columns=[*kinds], numbered=True, id=None, time=None)
    return Labelled(config, dataset, given, given, given, rows, {}, kinds, split, [])


def _typed(column: pd.Series, kind: Kind) -> pa.Array:
    if kind == "category":
        # Whole numbers are spelt alike whether or not blanks made them floats.
        if types.is_float_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object).map(_whole_as_text, na_action="ignore")
        return pa.array(column.astype(str), pa.string())
    if kind == "date" or types.infer_dtype(column, skipna=True) in DATES:
        column = pd.to_datetime(column).dt.tz_localize(None).dt.as_unit("us")
        if kind == "date":
            return pa.array(column)
        column = column - pd.Timestamp(0, unit="s")
    if types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return pa.array(values, mask=~np.isfinite(values))


def _whole_as_text(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
