"""The work of the scheduled jobs. Each gives its event's name and a summary."""

from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from prefect.deployments import run_deployment

from ..bundle.bundle import Bundle
from ..bundle.scoring import beside_input, score_typed
from ..data.batch import Batch
from ..data.output import for_destination, write_rows
from ..data.sources.locations import is_url
from ..runtime.deployments import is_paused
from ..spec.config import ForecastJob, Job
from . import receipts
from .monitor import inspect_batch, opened_with_outcomes
from .run_page import note
from .score import coming, opened
from .step import step

Summary = dict[str, Any]
_UNCHANGED = "Skipped: the data, the job and the champion are those of an earlier run."


@step("Scoring")
def score_batch(name: str, job: Job, accept_data: bool) -> tuple[str, Summary]:
    with opened(name, None, job, accept_data) as (bundle, batch):
        return _delivered(bundle, batch, job, "Scored")


@step("Forecasting")
def forecast_batch(name: str, job: ForecastJob, accept_data: bool) -> tuple[str, Summary]:
    with coming(name, None, job, accept_data) as (bundle, rows):
        return _delivered(bundle, rows.batch, job, "Forecast")


def _delivered(bundle: Bundle, batch: Batch, job: Job, verb: str) -> tuple[str, Summary]:
    output, table, source = job.output or "", job.output_table, job if job.data else None
    summary = {"version": bundle.version, "rows": batch.rows, "output": table or output}
    receipt = receipts.receipt_for(batch.raw, bundle, job)
    if receipts.is_delivered(receipt, output, table):
        return "skipped", summary | {"reason": _UNCHANGED}
    added = score_typed(batch.typed, bundle, job.explain)
    if is_url(output):
        # All the rows get one time, noted first, by which a later run finds them.
        now = datetime.now(UTC).replace(microsecond=0)
        receipts.sign(receipt, now.isoformat())
        rows = (a.append_column("scored_at", pa.repeat(now, a.num_rows)) for a in added)
        write_rows(beside_input(batch, rows), output, source, table)
    else:
        rows = (for_destination(a, output) for a in added)
        write_rows(beside_input(batch, rows), output, source)
        receipts.sign(receipt, receipts.file_stamp(output))
    reason = f"{verb} {batch.rows:,} rows with version {bundle.version}."
    return "done", summary | {"reason": reason}


@step("Monitoring")
def monitor_batch(name: str, job: Job) -> tuple[str, Summary]:
    with opened_with_outcomes(name, job) as (bundle, batch):
        summary: Summary = {"version": bundle.version, "rows": batch.rows}
        receipt = receipts.receipt_for(batch.raw, bundle, job)
        if receipt.exists():
            return "skipped", summary | {"reason": _UNCHANGED}
        found = inspect_batch(bundle, batch)
    summary["reason"] = " ".join(alert.message for alert in found.alerts[:10]) or "No drift."
    summary["alerts"] = len(found.alerts)
    if found.accuracy:
        summary[found.accuracy.loss] = found.accuracy.overall.error
    has_drifted = any(alert.kind in ("drift", "quality") for alert in found.alerts)
    note(alerts=[alert.message for alert in found.alerts])
    if has_drifted and job.retrain_on_drift and is_paused(f"retrain/{name}"):
        summary["reason"] += " The retrain is paused, so it was not started."
    elif has_drifted and job.retrain_on_drift:
        started: Any = run_deployment(f"retrain/{name}", timeout=0, as_subflow=False)
        summary["retrain"] = str(started.id)
    receipts.sign(receipt)
    return "drift" if has_drifted else "done", summary
