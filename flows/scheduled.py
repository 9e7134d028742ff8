"""The flows that `stratafit serve` deploys. Each run reads the configuration file afresh."""

import inspect
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

import pyarrow as pa
from prefect import Flow, runtime
from prefect.deployments import run_deployment

from ..bundle.scoring import beside_input, score_typed
from ..data.output import write_rows
from ..data.sources.locations import is_url
from ..runtime.schedules import job_of
from ..spec.config import Config, Job
from ..spec.config_file import load_config
from ..spec.home import Home
from ..tasks import receipts
from ..tasks.notify import notify, notifying_failure
from ..tasks.step import call_as_task
from . import retraining
from .monitoring import inspect_batch, opened_with_outcomes
from .scoring import for_destination, opened

Summary = dict[str, Any]

_UNCHANGED = "Skipped: the data, the job and the champion are those of an earlier run."


def _deployable(function: Callable[..., Summary]) -> Flow:
    return Flow(
        function,
        validate_parameters=False,
        persist_result=False,
        on_completion=[_announce],
        on_failure=[_announce],
    )


def _announce(flow: Any, flow_run: Any, state: Any) -> None:
    """One line for each run, in the output of `serve`."""
    result = state.result(raise_on_failure=False)
    outcome = result["reason"] if state.is_completed() else f"Failed: {result}"
    if state.is_completed() and "promoted" in result and not result["skipped"]:
        outcome = (
            f"Version {result['version']} is {'not ' * (not result['promoted'])}promoted. {outcome}"
        )
    when = f"{datetime.now().astimezone():%Y-%m-%d %H:%M:%S}"
    print(f"{when}  {flow.name}/{runtime.deployment.name}  {outcome}", file=sys.stderr, flush=True)


def _with_every_setting(function: Callable[..., Summary]) -> Callable[..., Summary]:
    """Prefect's UI and `-p seed=3` take only parameters that the signature names."""
    named = inspect.signature(retraining.retrain.fn).parameters
    own = [one for one in named.values() if one.kind != one.VAR_KEYWORD]
    settings = [
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Any)
        for key in Config.model_fields
        if key not in named
    ]
    function.__signature__ = inspect.Signature(own + settings)  # type: ignore[attr-defined]
    return function


@_deployable
@_with_every_setting
def retrain(
    config: Any = None, accept_data: bool = False, force: bool = False, **options: Any
) -> Summary:
    """Trains a version, and promotes it if it passes the gate. A parameter wins over the file."""
    settings = _settings("retrain", config, **options).model_dump()
    return retraining.retrain.fn(settings, accept_data=accept_data, force=force)


@_deployable
def score(config: str, accept_data: bool = False) -> Summary:
    """Scores the data of [schedule.score] with the champion."""
    return _run_job("score", config, partial(_score, accept_data=accept_data))


@_deployable
def monitor(config: str) -> Summary:
    """Measures drift and accuracy on the data of [schedule.monitor]."""
    return _run_job("monitor", config, _monitor)


FLOWS = {flow.name: flow for flow in (retrain, score, monitor)}


def _settings(flow: str, config: Any, **options: Any) -> Config:
    """A broken file gives no model's name, but its deployment does."""
    with notifying_failure(flow, runtime.deployment.name or "unknown"):
        return load_config(config, **options)


def _run_job(flow: str, config: str, work: Callable[[str, Job], tuple[str, Summary]]) -> Summary:
    """`work` gives the event's name and the summary."""
    settings = _settings(flow, config)
    name = settings.name
    with notifying_failure(flow, name), Home().lock(f"{flow}-{name}"):
        event, summary = call_as_task(flow, lambda: work(name, job_of(settings, flow)), retry=True)
    notify(f"{flow}.{event}", name, summary)
    return summary


def _score(name: str, job: Job, accept_data: bool) -> tuple[str, Summary]:
    output, table = job.output or "", job.output_table
    with opened(name, None, job, accept_data) as (db, bundle, batch):
        summary = {"version": bundle.version, "rows": batch.rows, "output": table or output}
        receipt = receipts.receipt_for(db, bundle, job)
        if receipts.is_delivered(receipt, output, table):
            return "skipped", summary | {"reason": _UNCHANGED}
        added = score_typed(db, bundle, job.explain)
        if is_url(output):
            # All the rows get one time, noted first, by which a later run finds them.
            now = datetime.now(UTC).replace(microsecond=0)
            receipts.sign(receipt, now.isoformat())
            rows = (a.append_column("scored_at", pa.repeat(now, a.num_rows)) for a in added)
            write_rows(beside_input(db, batch.header, rows), output, job, table)
        else:
            rows = (for_destination(a, output) for a in added)
            write_rows(beside_input(db, batch.header, rows), output, job)
            receipts.sign(receipt, receipts.file_stamp(output))
    reason = f"Scored {batch.rows:,} rows with version {bundle.version}."
    return "done", summary | {"reason": reason}


def _monitor(name: str, job: Job) -> tuple[str, Summary]:
    with opened_with_outcomes(name, job) as (db, bundle, batch):
        summary: Summary = {"version": bundle.version, "rows": batch.rows}
        receipt = receipts.receipt_for(db, bundle, job)
        if receipt.exists():
            return "skipped", summary | {"reason": _UNCHANGED}
        found = inspect_batch(db, bundle, batch)
    summary["reason"] = " ".join(alert.message for alert in found.alerts[:10]) or "No drift."
    summary["alerts"] = len(found.alerts)
    if found.accuracy:
        summary[found.accuracy.loss] = found.accuracy.overall.error
    has_drifted = any(alert.kind in ("drift", "quality") for alert in found.alerts)
    if has_drifted and job.retrain_on_drift:
        started: Any = run_deployment(f"retrain/{name}", timeout=0, as_subflow=False)
        summary["retrain"] = str(started.id)
    receipts.sign(receipt)
    return "drift" if has_drifted else "done", summary
