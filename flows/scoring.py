"""Scoring a table with a stored version. It needs no server."""

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from ..bundle.scoring import beside_input, score_typed
from ..data.output import check_destination, for_destination, write_rows
from ..spec.config import Job
from ..tasks.score import opened


class Scored(BaseModel):
    name: str
    version: int
    rows: int
    rows_with_warning: int = 0
    output: str


def score(
    name: str, job: Job, version: int | str | None = None, accept_data: bool = False
) -> Scored:
    assert job.output
    check_destination(job.output, job, job.output_table)
    with opened(name, version, job, accept_data) as (bundle, batch):
        done = Scored(name=name, version=bundle.version, rows=batch.rows, output=job.output)

        def finished(added: pa.RecordBatch) -> pa.RecordBatch:
            done.rows_with_warning += pc.sum(pc.not_equal(added["warning"], "")).as_py() or 0
            return for_destination(added, done.output)

        added = map(finished, score_typed(batch.typed, bundle, job.explain))
        write_rows(beside_input(batch, added), job.output, job, job.output_table)
    return done
