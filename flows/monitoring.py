"""How a batch compares with a version's training data and its record. It needs no server."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel

from ..bundle.bundle import Bundle
from ..data.batch import Batch, open_batch
from ..expectations.drift import ColumnDrift, measure_drift
from ..gate.accuracy import Accuracy, measure_accuracy
from ..registry.stored import load_bundle
from ..spec.config import Source
from ..spec.errors import InputError
from ..spec.home import Home
from ..spec.results import Segment, TrainResult
from ..spec.table import Alert
from ..sql.engine import Connection, connect


class Monitored(BaseModel):
    name: str
    version: int
    rows: int
    alerts: list[Alert]
    columns: list[ColumnDrift]
    segments: list[ColumnDrift]
    accuracy: Accuracy | None  # where the batch has outcomes


def monitor(name: str, source: Source, version: int | str | None = None) -> Monitored:
    with opened_with_outcomes(name, source, version) as (db, bundle, batch):
        return inspect_batch(db, bundle, batch)


@contextmanager
def opened_with_outcomes(
    name: str, source: Source, version: int | str | None = None
) -> Iterator[tuple[Connection, Bundle, Batch]]:
    home = Home()
    bundle = load_bundle(home, name, version)
    target = bundle.target.column
    formats = bundle.recipe.inputs | {target: bundle.manifest.dataset.formats[target]}
    with home.workspace() as folder, connect(folder) as db:
        batch = open_batch(db, source, formats, bundle.target)
        if not batch.rows:
            raise InputError(f"{source.data} has a header, but no rows.")
        yield db, bundle, batch


def inspect_batch(db: Connection, bundle: Bundle, batch: Batch) -> Monitored:
    drift = measure_drift(db, bundle.manifest, bundle.folder)
    accuracy = measure_accuracy(db, bundle, _tested_segments(bundle)) if batch.has_outcome else None
    return Monitored(
        name=bundle.manifest.config.name,
        version=bundle.version,
        rows=batch.rows,
        alerts=[*drift.alerts, *(accuracy.alerts() if accuracy else []), *batch.alerts],
        columns=drift.columns,
        segments=drift.segments,
        accuracy=accuracy,
    )


def _tested_segments(bundle: Bundle) -> list[Segment]:
    """Their holdout figures, which only the home that trained the version has."""
    stored = Home().result(bundle.manifest.config.name, bundle.version or 0)
    return TrainResult.model_validate_json(stored.read_bytes()).segments if stored.exists() else []
