"""Telling Prefect what happened: events for automations, and a summary on the run's page."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect.artifacts import create_table_artifact
from prefect.events import emit_event

from ..spec.errors import StratafitError
from ..spec.results import TrainResult


def notify(event: str, model: str, summary: dict[str, Any]) -> None:
    """Emits `stratafit.<event>`. The summary is a table, not Markdown, so names stay text."""
    resource = {"prefect.resource.id": f"stratafit.model.{model}", "prefect.resource.name": model}
    emit_event(f"stratafit.{event}", resource, payload=summary)
    rows = [{"what": key, "value": str(value)} for key, value in summary.items()]
    create_table_artifact(rows, description=f"stratafit.{event}")


@contextmanager
def notifying_failure(job: str, model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Only our own messages are known to be free of credentials.
        reason = str(error) if isinstance(error, StratafitError) else type(error).__name__
        notify(f"{job}.failed", model, {"reason": reason})
        raise


def notify_retrain(result: TrainResult) -> None:
    outcome = "promoted" if result.promoted else "pending" if result.verdict.promote else "refused"
    summary = {
        "version": result.version,
        "reason": result.reason,
        "algorithm": result.algorithm,
        result.metric: result.metrics.get(result.metric),
        "rows": result.rows_used,
        "alerts": len(result.alerts),
        "report": result.report,
    }
    notify(f"retrain.{'skipped' if result.skipped else outcome}", result.name, summary)
