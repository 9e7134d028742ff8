"""The flows that `stratafit serve` deploys. Each run reads the configuration file afresh."""

import inspect
import sys
from collections.abc import Callable
from datetime import datetime
from typing import Any

from prefect import Flow, runtime

from ..runtime.schedules import job_of
from ..spec.config import Config
from ..spec.config_file import load_config
from ..spec.home import Home
from ..tasks.jobs import Summary, forecast_batch, monitor_batch, score_batch
from ..tasks.notify import notify, notifying_failure
from . import retraining
from .recovering import recover


def _deployable(function: Callable[..., Summary]) -> Flow:
    return Flow(
        function,
        validate_parameters=False,
        persist_result=False,
        on_completion=[_announce],
        on_failure=[_announce],
        on_crashed=[lambda flow, flow_run, state: recover()],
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
    return _run_job("score", config, lambda name, job: score_batch(name, job, accept_data))


@_deployable
def forecast(config: str, accept_data: bool = False) -> Summary:
    """Writes the champion's forecast of the coming periods, as [schedule.forecast] says."""
    return _run_job("forecast", config, lambda name, job: forecast_batch(name, job, accept_data))


@_deployable
def monitor(config: str) -> Summary:
    """Measures drift and accuracy on the data of [schedule.monitor]."""
    return _run_job("monitor", config, monitor_batch)


FLOWS = {flow.name: flow for flow in (retrain, score, forecast, monitor)}


def _settings(flow: str, config: Any, **options: Any) -> Config:
    """A broken file gives no model's name, but its deployment does."""
    with notifying_failure(flow, runtime.deployment.name or "unknown"):
        return load_config(config, **options)


def _run_job(flow: str, config: str, work: Callable[[str, Any], tuple[str, Summary]]) -> Summary:
    """`work` gives the event's name and the summary."""
    settings = _settings(flow, config)
    name = settings.name
    with notifying_failure(flow, name), Home().lock(f"{flow}-{name}"):
        event, summary = work(name, job_of(settings, flow))
    notify(f"{flow}.{event}", name, summary)
    return summary
