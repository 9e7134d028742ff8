"""Scoring a table with a stored version. It needs no server."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from ..bundle.bundle import Bundle
from ..bundle.scoring import beside_input, score_typed
from ..data.batch import Batch, open_batch
from ..data.output import check_destination, safe_text, write_rows
from ..expectations.batch_guard import guard_batch
from ..registry.stored import load_bundle
from ..spec.config import Job, Source
from ..spec.config_file import is_address
from ..spec.errors import ValidationError
from ..spec.home import Home
from ..sql.engine import Connection, connect

log = logging.getLogger("stratafit")


class Scored(BaseModel):
    name: str
    version: int
    rows: int
    rows_with_warning: int = 0
    output: str


@contextmanager
def opened(
    name: str, version: int | str | None, source: Source, accept_data: bool
) -> Iterator[tuple[Connection, Bundle, Batch]]:
    """A version, and the rows of `source` as it reads them: the tables `raw` and `typed`."""
    home = Home()
    bundle = load_bundle(home, name, version)
    with home.workspace() as folder, connect(folder) as db:
        batch = open_batch(db, source, bundle.recipe.inputs)
        for alert in batch.alerts:
            log.warning(alert.message)
        if not accept_data and (reason := guard_batch(db, bundle.manifest, batch.rows)):
            raise ValidationError(reason)
        yield db, bundle, batch


def score(
    name: str, job: Job, version: int | str | None = None, accept_data: bool = False
) -> Scored:
    assert job.output
    check_destination(job.output, job, job.output_table)
    with opened(name, version, job, accept_data) as (db, bundle, batch):
        done = Scored(name=name, version=bundle.version, rows=batch.rows, output=job.output)

        def finished(added: pa.RecordBatch) -> pa.RecordBatch:
            done.rows_with_warning += pc.sum(pc.not_equal(added["warning"], "")).as_py() or 0
            return for_destination(added, done.output)

        added = map(finished, score_typed(db, bundle, job.explain))
        write_rows(beside_input(db, batch.header, added), job.output, job, job.output_table)
    return done


def for_destination(added: pa.RecordBatch, destination: str) -> pa.RecordBatch:
    """A table that is appended to needs the time; a CSV file must hold no formula of ours."""
    if is_address(destination):
        return added.append_column("scored_at", pa.repeat(datetime.now(UTC), added.num_rows))
    if destination.lower().endswith(".parquet"):
        return added
    columns = [safe_text(c) if pa.types.is_string(c.type) else c for c in added.columns]
    return pa.RecordBatch.from_arrays(columns, names=added.schema.names)
