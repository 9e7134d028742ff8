"""Telling Prefect what happened: events for automations, and a summary on the run's page."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from prefect.artifacts import create_table_artifact
from prefect.context import FlowRunContext
from prefect.events import emit_event

from ..spec.errors import safe_message


def notify(event: str, model: str, summary: dict[str, Any], event_id: UUID | None = None) -> None:
    """Emits `stratafit.<event>`. The summary is a table, not Markdown, so names stay text."""
    resource = {"prefect.resource.id": f"stratafit.model.{model}", "prefect.resource.name": model}
    emit_event(f"stratafit.{event}", resource, payload=summary, id=event_id)
    if FlowRunContext.get():
        rows = [{"what": key, "value": str(value)} for key, value in summary.items()]
        create_table_artifact(rows, description=f"stratafit.{event}")


@contextmanager
def notifying_failure(job: str, model: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        notify(f"{job}.failed", model, {"reason": safe_message(error)})
        raise
