"""The flow behind `stratafit train`."""

from pathlib import Path
from typing import Any

from ..registry.runs import tracked_run
from ..runtime.connection import self_hosted
from ..spec.config_file import load_config
from ..spec.results import TrainResult
from ..spec.table import Dataset
from ..tasks import data as loading
from ..tasks import notify, outcome, release, report
from ..tasks.step import Run, open_run
from .building import build_challenger
from .checking import prepare


@self_hosted
def retrain(
    config: str | Path | dict[str, Any] | None = None,
    data: str | Path | None = None,
    target: str | None = None,
    accept_data: bool = False,
    force: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Trains a version, and promotes it if it passes the gate. `options` are configuration keys."""
    settings = load_config(config, data=data, target=target, **options)
    with (
        notify.notifying_failure("retrain", settings.name),
        open_run(settings, accept_data, exclusive=True) as run,
    ):
        loading.find_champion(run)
        dataset = loading.ingest(run)
        unchanged = None if force else release.unchanged_result(run, dataset)
        result = unchanged or _new_version(run, dataset)
    notify.notify_retrain(result)
    return result.model_dump(mode="json")


def _new_version(run: Run, dataset: Dataset) -> TrainResult:
    with tracked_run(run.home, run.config, dataset, run.artifacts) as run_id:
        prepared = prepare(run, dataset)
        matrix, challenger = build_challenger(run, prepared)
        verdict = release.judge(run, matrix, challenger)
        version = release.register(run, run_id, challenger, verdict)
        release.log_runs(run, run_id, version, challenger)
        release.publish_tables(run, matrix, challenger)
        action = release.move_alias(run, version, verdict)
        result = outcome.result_of(run, run_id, prepared, challenger, verdict, action)
        report.report(run, challenger, result)
        outcome.keep_result(run, result)
    return result
