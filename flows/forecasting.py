"""Forecasting the coming periods with a stored version. It needs no server."""

from pydantic import BaseModel

from ..bundle.scoring import score_typed
from ..data.output import check_destination
from ..registry.stored import load_bundle
from ..spec.config import ForecastJob
from ..spec.home import Home
from ..tasks.score import coming, write_scored


class Forecasted(BaseModel):
    name: str
    version: int
    rows: int
    rows_with_warning: int
    periods: list[str]
    unused_plan_rows: int  # they are for other periods
    output: str


def forecast(
    name: str, job: ForecastJob, version: int | str | None = None, accept_data: bool = False
) -> Forecasted:
    assert job.output
    check_destination(job.output, job if job.data else None, job.output_table)
    bundle = load_bundle(Home(), name, version)
    with coming(bundle, job, accept_data) as rows:
        warned = write_scored(rows.batch, score_typed(rows.batch.typed, bundle, job.explain), job)
    return Forecasted(
        name=name,
        version=bundle.version,
        rows=rows.batch.rows,
        rows_with_warning=warned,
        periods=rows.periods,
        unused_plan_rows=rows.unused,
        output=job.output,
    )
