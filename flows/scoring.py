"""Scoring a table with a stored version. It needs no server."""

from pydantic import BaseModel

from ..bundle.scoring import score_typed
from ..data.output import check_destination
from ..spec.config import Job
from ..tasks.score import opened, write_scored


class Scored(BaseModel):
    name: str
    version: int
    rows: int
    rows_with_warning: int
    output: str


def score(
    name: str, job: Job, version: int | str | None = None, accept_data: bool = False
) -> Scored:
    assert job.output
    check_destination(job.output, job, job.output_table)
    with opened(name, version, job, accept_data) as (bundle, batch):
        warned = write_scored(batch, score_typed(batch.typed, bundle, job.explain), job)
    return Scored(
        name=name,
        version=bundle.version,
        rows=batch.rows,
        rows_with_warning=warned,
        output=job.output,
    )
