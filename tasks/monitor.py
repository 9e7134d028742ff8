"""How a batch compares with a version's training data and its record."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel

from ..bundle.bundle import Bundle
from ..bundle.events import needed_of_rows, with_events
from ..data.batch import Batch, open_batch
from ..expectations.contract.drift import ColumnDrift, measure_drift
from ..gate.accuracy import Accuracy, measure_accuracy
from ..registry.stored import load_bundle, read_result
from ..spec.config import Source
from ..spec.errors import InputError
from ..spec.home import Home
from ..spec.table import Alert
from ..sql.engine import connect
from .score import as_trained, feeds_for


class Monitored(BaseModel):
    name: str
    version: int
    rows: int
    alerts: list[Alert]
    columns: list[ColumnDrift]
    segments: list[ColumnDrift]
    accuracy: Accuracy | None  # where the batch has outcomes


@contextmanager
def opened_with_outcomes(
    name: str, source: Source, version: int | str | None = None
) -> Iterator[tuple[Bundle, Batch]]:
    home = Home()
    bundle = load_bundle(home, name, version)
    target = bundle.target.column
    formats = needed_of_rows(bundle.recipe) | {target: bundle.manifest.dataset.formats[target]}
    with home.workspace() as folder, connect(folder) as db:
        batch = open_batch(db, as_trained(source, bundle, "drop"), formats, bundle.target)
        if not batch.rows:
            raise InputError(f"{source.data} has a header, but no rows.")
        feeds = feeds_for(db, bundle, source)
        yield bundle, with_events(batch, bundle.recipe, feeds, accept_data=True)


def inspect_batch(bundle: Bundle, batch: Batch) -> Monitored:
    drift = measure_drift(batch.typed, bundle.manifest, bundle.folder)
    trained = read_result(Home(), bundle.name, bundle.version or 0)
    accuracy = measure_accuracy(batch, bundle, trained.segments if trained else [])
    return Monitored(
        name=bundle.name,
        version=bundle.version,
        rows=batch.rows,
        alerts=[*drift.alerts, *(accuracy.alerts() if accuracy else []), *batch.alerts],
        columns=drift.columns,
        segments=drift.segments,
        accuracy=accuracy,
    )
