"""The tables that a run leaves for people to query, and the snapshot that can repeat it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from ..data.split import Labelled
from ..features.encoder import training_matrix
from ..features.panel import PanelRows
from ..features.training_rows import Tested
from ..models.forecasting.backtest import Stretch
from ..models.predictor import Predictions
from ..spec.features import LEVEL_CAP
from ..spec.home import replacing
from ..sql.engine import literal, render
from ..sql.table import Table
from .bundle import Bundle
from .coming import time_values
from .scoring import predicted_columns


def write_snapshot(raw: Table, path: Path) -> None:
    """The file is named by the data's fingerprint, so versions of the same data share it."""
    if not path.exists():
        with replacing(path) as draft:
            Table(raw.db, f"(select * exclude (_sf_row) from {raw})").write_parquet(draft)


def holdout_tables(bundle: Bundle, tested: Iterable[Tested]) -> Iterator[pa.Table]:
    target = bundle.target
    for part in tested:
        y = part.rows.outcome
        actual = pa.array(target.classes).take(y.astype(int)) if target.classes else y
        predicted = predicted_columns(target, part.predictions)
        yield pa.table({"_sf_row": part.numbers, "actual": actual, **predicted})


def backtest_table(bundle: Bundle, rows: PanelRows, later: Stretch) -> pa.Table:
    """A row may be there once for each origin. An absent zero has no `_sf_row`."""
    cells, (middle, low, high) = later.cells, later.forecasts[bundle.manifest.algorithm]
    numbers = rows.numbers[cells.period, cells.series]
    predictions = Predictions(middle[:, None], middle, low=low, high=high)
    columns = {
        "_sf_row": pa.array(numbers, mask=numbers < 0),
        "series": pa.array(bundle.recipe.segment_labels).take(cells.series),
        "origin": time_values(bundle.recipe, cells.origin - 1),
        "ahead": cells.distance,
        "actual": later.actual,
    }
    return pa.table(columns | predicted_columns(bundle.target, predictions))


def write_warehouse(
    path: Path, labelled: Labelled, bundle: Bundle, predictions: Iterable[pa.Table]
) -> None:
    """A new file takes the old one's place, so a user who has it open never blocks a run."""
    db, recipe, target = labelled.rows.db, bundle.recipe, bundle.target
    matrix = training_matrix(recipe, labelled.rows)
    tables = {
        "raw": f"from {labelled.raw}",
        "features": render(
            "features/table", recipe=recipe, source=matrix, target=target.column, cap=LEVEL_CAP
        ),
    }
    with replacing(path) as draft:
        db.execute(f"attach {literal(draft)} as _sf_warehouse (storage_version 'v1.0.0')")
        try:
            for name, query in tables.items():
                db.execute(f"create table _sf_warehouse.{name} as {query}")
            write = "create table _sf_warehouse.predictions as"
            for part in predictions:
                rows = Table.of_arrow(db, "_sf_predictions", part)
                db.execute(f"{write} select *, {bundle.version} as model_version from {rows}")
                write = "insert into _sf_warehouse.predictions"
        finally:
            db.execute("detach _sf_warehouse")
        # DuckDB would replay a killed session's changes to the old file into the new one.
        for log in (".wal", ".wal.checkpoint", ".wal.recovery"):
            path.with_name(path.name + log).unlink(missing_ok=True)
