"""The tables that a run leaves for people to query, and the snapshot that can repeat it."""

from pathlib import Path

import pyarrow as pa

from ..features.training_rows import TrainingRows, labelled_source
from ..spec.features import LEVEL_CAP
from ..spec.home import replacing
from ..sql.engine import Connection, literal, render
from .bundle import Bundle
from .scoring import predicted_columns


def write_snapshot(db: Connection, path: Path) -> None:
    """The file is named by the data's fingerprint, so versions of the same data share it."""
    if not path.exists():
        with replacing(path) as draft:
            db.execute(f"copy (select * exclude (_sf_row) from raw) to {literal(draft)}")


def write_warehouse(db: Connection, path: Path, bundle: Bundle, rows: TrainingRows) -> None:
    """A new file takes the old one's place, so a user who has it open never blocks a run."""
    recipe, target = bundle.recipe, bundle.target
    assert rows.holdout.y is not None
    actual = (
        pa.array(target.classes).take(rows.holdout.y.astype(int))
        if target.classes
        else rows.holdout.y
    )
    predicted = predicted_columns(target, bundle.holdout_model.predict(rows.holdout))
    db.register(
        "_sf_predictions",
        pa.table({"_sf_row": rows.holdout_numbers, "actual": actual, **predicted}),
    )
    matrix = recipe.coded_sql(labelled_source(recipe))
    tables = {
        "raw": "from raw",
        "features": render(
            "features/table", recipe=recipe, matrix=matrix, target=target.column, cap=LEVEL_CAP
        ),
        "predictions": f"select *, {bundle.version} as model_version from _sf_predictions",
    }
    with replacing(path) as draft:
        db.execute(f"attach {literal(draft)} as _sf_warehouse")
        for name, query in tables.items():
            db.execute(f"create table _sf_warehouse.{name} as {query}")
        db.execute("detach _sf_warehouse")
