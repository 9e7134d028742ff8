"""The work of the scheduled jobs. Each gives its event's name and a summary."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from prefect.deployments import run_deployment

from ..bundle.bundle import Bundle
from ..bundle.scoring import beside_input, score_typed
from ..data.batch import Batch
from ..data.output import file_stamp, for_destination, write_rows
from ..data.sources.cells import counted
from ..data.sources.locations import is_database
from ..registry.stored import load_bundle
from ..runtime.deployments import is_paused
from ..spec.config import ForecastJob, Job
from ..spec.home import Home
from . import receipts
from .monitor import inspect_batch, opened_with_outcomes
from .run_page import note
from .score import coming, opened, write_scored
from .step import step

Summary = dict[str, Any]
_UNCHANGED = "Skipped: the data, the job and the champion are those of an earlier run."


@step("Scoring")
def score_batch(name: str, job: Job, accept_data: bool) -> tuple[str, Summary]:
    with opened(name, None, job, accept_data) as (bundle, batch):
        return _delivered(bundle, batch, job, "Scored")


@step("Forecasting")
def forecast_batch(name: str, job: ForecastJob, accept_data: bool) -> tuple[str, Summary]:
    bundle = load_bundle(Home(), name)
    with coming(bundle, job, accept_data) as rows:
        return _delivered(bundle, rows.batch, job, "Forecast")


def _delivered(bundle: Bundle, batch: Batch, job: Job, verb: str) -> tuple[str, Summary]:
    output = job.output or ""
    summary = {"version": bundle.version, "rows": batch.rows, "output": job.output_table or output}
    written = (_appended if is_database(output) else _replaced)(bundle, batch, job, output)
    if written is None:
        return "skipped", summary | {"reason": _UNCHANGED}
    reason = f"{verb} {counted(written, 'row')} with version {bundle.version}."
    if written < batch.rows:
        reason += f" The table had the other {batch.rows - written:,}."
    return "done", summary | {"rows": written, "reason": reason}


def _replaced(bundle: Bundle, batch: Batch, job: Job, output: str) -> int | None:
    receipt = receipts.receipt_for(batch.raw, bundle, job)
    if receipt.exists() and receipt.read_text() == file_stamp(output):
        return None
    write_scored(batch, score_typed(batch.typed, bundle, job.explain), job)
    receipts.sign(receipt, file_stamp(output))
    return batch.rows


def _appended(bundle: Bundle, batch: Batch, job: Job, output: str) -> int | None:
    is_new, now = receipts.claim_rows(batch.raw, bundle, job)
    if batch.rows and not is_new.true_count:
        return None
    added = score_typed(batch.typed, bundle, job.explain)
    rows = beside_input(batch, (for_destination(columns, output, now) for columns in added))
    new = pa.RecordBatchReader.from_batches(rows.schema, _only(rows, is_new))
    write_rows(new, output, job if job.data else None, job.output_table)
    return is_new.true_count


def _only(batches: pa.RecordBatchReader, chosen: pa.Array) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield batch.filter(chosen[: len(batch)])
        chosen = chosen[len(batch) :]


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
