"""Telling Prefect what happened: events for automations."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID, uuid5

from prefect import runtime
from prefect.events import emit_event

from ..registry.attempts import CANCELLED
from ..runtime.flow_runs import is_cancelled
from ..spec.errors import safe_message


def notify(event: str, model: str, summary: dict[str, Any], event_id: UUID | None = None) -> None:
    """Emits `stratafit.<event>`."""
    resource = {"prefect.resource.id": f"stratafit.model.{model}", "prefect.resource.name": model}
    emit_event(f"stratafit.{event}", resource, payload=summary, id=event_id)


def notify_cancel(job: str, model: str, flow_run_id: UUID | str) -> None:
    notify(f"{job}.cancelled", model, {"reason": CANCELLED.reason}, cancel_id(flow_run_id))


def cancel_id(flow_run_id: UUID | str) -> UUID:
    """The run and its hook may both tell of a cancel, and Prefect stores one event for one id."""
    return uuid5(UUID(str(flow_run_id)), "cancelled")


@contextmanager
def notifying_failure(job: str, model: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if is_cancelled(runtime.flow_run.id):
            notify_cancel(job, model, runtime.flow_run.id)
        else:
            notify(f"{job}.failed", model, {"reason": safe_message(error)})
        raise
