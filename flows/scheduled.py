"""The flows that `serve` and `deploy` offer. Each run reads the configuration file afresh."""

import sys
from collections.abc import Callable
from datetime import datetime
from typing import Any

from prefect import Flow, get_client, runtime

from ..runtime.schedules import job_of
from ..spec.config import Algorithm, Config
from ..spec.config_file import load_config
from ..spec.home import Home
from ..tasks.jobs import Summary, forecast_batch, monitor_batch, score_batch
from ..tasks.notify import notify, notify_cancel, notifying_failure
from ..tasks.run_page import note, with_page
from . import retraining
from .recovering import recover


def _deployable(function: Callable[..., Summary]) -> Flow:
    return Flow(
        with_page(function),
        validate_parameters=False,
        persist_result=False,
        on_completion=[_announce],
        on_failure=[_announce],
        on_cancellation=[_tell_of_cancel],
        on_crashed=[lambda flow, flow_run, state: recover()],
    )


def _announce(flow: Any, flow_run: Any, state: Any) -> None:
    """One line for each run, in the output of `serve`."""
    when, name = f"{datetime.now().astimezone():%Y-%m-%d %H:%M:%S}", runtime.deployment.name
    print(f"{when}  {flow.name}/{name}  {state.name}: {state.message}", file=sys.stderr, flush=True)


def _tell_of_cancel(flow: Any, flow_run: Any, state: Any) -> None:
    """It may have come before the flow's own code began."""
    if flow_run.deployment_id:
        with get_client(sync_client=True) as client:
            model = client.read_deployment(flow_run.deployment_id).name
        notify_cancel(flow.name, model, flow_run.id)


@_deployable
def retrain(
    config: str,
    accept_data: bool = False,
    force: bool = False,
    data: str | None = None,
    algorithm: Algorithm | list[Algorithm] | None = None,
    segment_by: list[str] | str | None = None,
    ignore: list[str] | str | None = None,
    keep: list[str] | str | None = None,
    seed: int | None = None,
    gate: dict[str, Any] | None = None,
    settings: dict[str, Any] | None = None,
) -> Summary:
    """Trains a version, and promotes it if it passes the gate. A field wins over the file.

    Args:
        config: The path of the model's TOML file.
        accept_data: Take the data as it is, although it differs from the champion's.
        force: Train although the data and the configuration have not changed.
        data: Another file, folder or database URL to train on. Never write a password here.
        algorithm: The candidates. Default: those of the file, or all.
        segment_by: The columns whose values may each get a model. An empty list means none.
        ignore: The columns to leave out, in place of the file's.
        keep: The columns to use although they are suspect, in place of the file's.
        seed: Of the models. The holdout never moves.
        gate: Keys of the file's [gate] to change, such as {"rolling_window": true}.
        settings: Any other keys of the file to change, such as {"metric": "mae"}.
    """
    fields: dict = {
        "data": data or None,
        "algorithm": algorithm,
        "segment_by": segment_by,
        "seed": seed,
    }
    fields |= {"ignore": ignore, "keep": keep, "gate": gate}
    given = {key: value for key, value in fields.items() if value is not None}
    whole = _settings("retrain", config, **(settings or {}) | given).model_dump()
    return retraining.retrain.fn(whole, accept_data=accept_data, force=force)


@_deployable
def score(config: str, accept_data: bool = False) -> Summary:
    """Scores the data of [schedule.score] with the champion.

    Args:
        config: The path of the model's TOML file.
        accept_data: Go on although a main driver looks broken.
    """
    return _run_job("score", config, lambda name, job: score_batch(name, job, accept_data))


@_deployable
def forecast(config: str, accept_data: bool = False) -> Summary:
    """Writes the champion's forecast of the coming periods, as [schedule.forecast] says.

    Args:
        config: The path of the model's TOML file.
        accept_data: Go on although a main driver looks broken.
    """
    return _run_job("forecast", config, lambda name, job: forecast_batch(name, job, accept_data))


@_deployable
def monitor(config: str) -> Summary:
    """Measures drift and accuracy on the data of [schedule.monitor].

    Args:
        config: The path of the model's TOML file.
    """
    return _run_job("monitor", config, monitor_batch)


FLOWS = {flow.name: flow for flow in (retrain, score, forecast, monitor)}


def _settings(flow: str, config: Any, **options: Any) -> Config:
    """A broken file gives no model's name, but its deployment does."""
    with notifying_failure(flow, runtime.deployment.name or "unknown"):
        return load_config(config, **options)


def _run_job(flow: str, config: str, work: Callable[[str, Any], tuple[str, Summary]]) -> Summary:
    """`work` gives the event's name and the summary."""
    settings = _settings(flow, config)
    note(model=(name := settings.name))
    with notifying_failure(flow, name), Home().lock(f"{flow}-{name}"):
        job = job_of(settings, flow)
        event, summary = work(name, job.model_copy(update={"events": settings.events | job.events}))
    notify(f"{flow}.{event}", name, summary)
    note(outcome=event, reason=summary["reason"], version=summary["version"])
    return summary
