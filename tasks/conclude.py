"""Concluding a retrain, whatever became of it: the files, MLflow and Prefect get one ending.

The run does that itself if it can. If it dies, the next command does, from its journal.
"""

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import uuid5

from prefect import runtime, states

from ..registry import aliases, runs
from ..registry.attempts import CANCELLED, Attempt, Ending, read_attempts
from ..registry.stored import read_result, write_result
from ..reports.page import restate
from ..runtime.flow_runs import (
    crash_unfinished_tasks,
    force_state,
    is_cancelled,
    state_of,
    uninterrupted,
)
from ..spec.errors import safe_message
from ..spec.home import Home
from ..spec.results import TrainResult
from .notify import cancel_id, notify, notifying_failure
from .release import released
from .run_page import note, state_name

Steps = Callable[[Attempt, Path], Ending | TrainResult]  # a result is that of a skipped run
log = logging.getLogger("stratafit")


def attempted(name: str, steps: Steps) -> TrainResult:
    """Runs `steps` in the model's workspace. A stop after the release comes too late to count."""
    note(model=name)
    with ExitStack() as shield, ExitStack() as stack:
        with notifying_failure("retrain", name):
            folder = stack.enter_context(Home().workspace(name))
            conclude_earlier(name)
            attempt = Attempt(name=name, flow_run_id=runtime.flow_run.id).saved()
        try:
            try:
                outcome = steps(attempt, folder)
            finally:
                shield.enter_context(uninterrupted())
        except BaseException as error:
            with notifying_failure("retrain", name):
                outcome = _ending_after(attempt.reloaded(), error)
            if not outcome.is_finished:
                _conclude(attempt, outcome)
                raise
        if isinstance(outcome, TrainResult):
            ending = Ending(outcome="skipped", reason=outcome.reason)
            result = _conclude(attempt, ending, outcome)
        else:
            ending, result = outcome, _conclude(attempt, outcome)
    assert result, "a finished run has a result"
    note(outcome=ending.outcome, reason=ending.reason, version=result.version)
    note(alerts=[one.message for one in result.alerts], report=result.report)
    note(mlflow_run=result.run_id)
    return result


def conclude_earlier(name: str) -> None:
    """Under the model's run lock, so that none of its attempts is alive."""
    for attempt in read_attempts(Home(), name):
        ending = attempt.ending or _ending_after(attempt, None)
        if not attempt.is_concluded:
            log.info("Concluding an earlier run")
            _conclude(attempt, ending)
        _correct_state(attempt, ending)
        if attempt.reloaded().is_concluded:
            attempt.file.unlink(missing_ok=True)


def _correct_state(attempt: Attempt, ending: Ending) -> None:
    """Prefect knows nothing of a kill, nor that a cancel or a crash came too late."""
    if not (attempt.flow_run_id and (state := state_of(attempt.flow_run_id))):
        return
    stopped = states.Cancelled if ending == CANCELLED else states.Crashed
    right: states.State = stopped(message=ending.reason)
    if ending.is_finished:
        right = states.Completed(name=state_name(ending.outcome), message=ending.reason)
    if state.type != right.type and not (ending.outcome == "failed" and state.is_failed()):
        force_state(attempt.flow_run_id, right)
    if not attempt.is_concluded:
        crash_unfinished_tasks(attempt.flow_run_id)


def _ending_after(attempt: Attempt, error: BaseException | None) -> Ending:
    """Of a run that stopped, or died without an `error`."""
    result = read_result(Home(), attempt.name, attempt.version) if attempt.version else None
    if result and (ending := released(result)):
        return ending
    if is_cancelled(attempt.flow_run_id):
        return CANCELLED
    if isinstance(error, Exception):
        return Ending(outcome="failed", reason=safe_message(error), status="FAILED")
    reason = f"The run was {'interrupted' if error else 'killed'}."
    return Ending(outcome="failed", reason=reason, status="KILLED")


def _conclude(
    attempt: Attempt, ending: Ending, result: TrainResult | None = None
) -> TrainResult | None:
    """What cannot be written now is left to the next command, and does not change the ending."""
    home, attempt = Home(), attempt.reloaded()
    if attempt.version and (result := read_result(home, attempt.name, attempt.version)):
        result.promoted, result.reason = ending.outcome == "promoted", ending.reason
    try:
        attempt = attempt.saved(ending=ending)
        _record(home, attempt, ending, result if attempt.version else None)
        attempt = attempt.model_copy(update={"is_concluded": True})
    except Exception as error:
        log.warning("The next command will complete this run's records. %s", safe_message(error))
    if attempt.flow_run_id:
        if ending.is_finished and is_cancelled(attempt.flow_run_id):
            force_state(attempt.flow_run_id, states.Running(message="The cancel came too late."))
        # Prefect stores an event once, however often it is sent with one id.
        event_id = uuid5(attempt.id, ending.outcome)
        if ending == CANCELLED:
            event_id = cancel_id(attempt.flow_run_id)
        notify(f"retrain.{ending.outcome}", attempt.name, _summary(ending, result), event_id)
        if result and result.verdict.change and ending.outcome in ("promoted", "pending"):
            notify("change.confirmed", attempt.name, _change(result), uuid5(attempt.id, "change"))
    with suppress(OSError):  # a full disk
        attempt.saved()
    return result


def _record(home: Home, attempt: Attempt, ending: Ending, result: TrainResult | None) -> None:
    if result:
        write_result(home, result)
        restate(home.report(result.name, result.version), result)
    if result and result.promoted:  # the alias has moved, but its history may not say so yet
        beaten = result.verdict.champion
        aliases.promote_over(home, result.name, result.version, beaten, result.reason)
    runs.end_run(attempt, ending, result)


def _summary(ending: Ending, result: TrainResult | None) -> dict:
    if not result:
        return {"reason": ending.reason}
    return {
        "version": result.version,
        "reason": ending.reason,
        "algorithm": result.algorithm,
        result.metric: result.metrics.get(result.metric),
        "rows": result.rows_used,
        "alerts": len(result.alerts),
        "report": result.report,
    }


def _change(result: TrainResult) -> dict:
    """A price rise and a change of currency look alike, so a person should hear of either."""
    change = result.verdict.change
    assert change
    sizes = {"factor": round(change.factor, 4), "size": round(change.factor - 1, 4)}
    return {"version": result.version, "reason": change.message, **sizes, "rows": change.rows}
