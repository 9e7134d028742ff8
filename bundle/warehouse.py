"""The tables that a run leaves for people to query, and the snapshot that can repeat it."""

from pathlib import Path

import pyarrow as pa

from ..data.split import Labelled
from ..features.encoder import training_matrix
from ..features.training_rows import TrainingRows
from ..spec.features import LEVEL_CAP
from ..spec.home import replacing
from ..sql.engine import literal, render
from ..sql.table import Table
from .bundle import Bundle
from .scoring import predicted_columns


def write_snapshot(raw: Table, path: Path) -> None:
    """The file is named by the data's fingerprint, so versions of the same data share it."""
    if not path.exists():
        with replacing(path) as draft:
            Table(raw.db, f"(select * exclude (_sf_row) from {raw})").write_parquet(draft)


def write_warehouse(path: Path, labelled: Labelled, bundle: Bundle, rows: TrainingRows) -> None:
    """A new file takes the old one's place, so a user who has it open never blocks a run."""
    db, recipe, target = labelled.rows.db, bundle.recipe, bundle.target
    assert rows.holdout.y is not None
    actual = (
        pa.array(target.classes).take(rows.holdout.y.astype(int))
        if target.classes
        else rows.holdout.y
    )
    predicted = predicted_columns(target, bundle.holdout_model.predict(rows.holdout))
    predictions = pa.table({"_sf_row": rows.holdout_numbers, "actual": actual, **predicted})
    matrix = training_matrix(recipe, labelled.rows)
    tables = {
        "raw": f"from {labelled.raw}",
        "features": render(
            "features/table", recipe=recipe, source=matrix, target=target.column, cap=LEVEL_CAP
        ),
        "predictions": f"select *, {bundle.version} as model_version from "
        f"{Table.of_arrow(db, '_sf_predictions', predictions)}",
    }
    with replacing(path) as draft:
        db.execute(f"attach {literal(draft)} as _sf_warehouse")
        try:
            for name, query in tables.items():
                db.execute(f"create table _sf_warehouse.{name} as {query}")
        finally:
            db.execute("detach _sf_warehouse")
