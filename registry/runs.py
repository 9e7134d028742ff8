"""Logging a retrain to MLflow: one parent run, with a child for each algorithm and segment."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mlflow import MlflowClient, entities

from ..spec.config import Config
from ..spec.errors import StratafitError
from ..spec.home import Home
from ..spec.results import Evaluation, Figures, TrainResult
from ..spec.table import Dataset
from .catalog import read_catalog
from .store import reaching, tracking_client

MAX_SEGMENT_RUNS = 50  # the artifact segments.json holds them all


@contextmanager
def tracked_run(home: Home, config: Config, dataset: Dataset, artifacts: Path) -> Iterator[str]:
    """The parent run's id. A run that stops keeps the artifacts it had, and says why it stopped."""
    with reaching(home):
        client = tracking_client(home)
        experiment = _experiment(client, home, config.name)
        run_id = client.create_run(
            experiment, tags={"kind": "retrain"}, run_name="retrain"
        ).info.run_id
        try:
            _log_inputs(client, home, run_id, config, dataset)
            yield run_id
            client.log_artifacts(run_id, str(artifacts))
            client.set_terminated(run_id)
        except BaseException as error:
            reason = str(error) if isinstance(error, StratafitError) else type(error).__name__
            with suppress(Exception):  # the first failure is the one to report
                client.set_terminated(run_id, "FAILED")
                log(client, run_id, tags={"mlflow.runName": "stopped", "reason": reason})
                client.log_artifacts(run_id, str(artifacts))
            raise


def log_evaluation(home: Home, run_id: str, version: int, evaluation: Evaluation) -> None:
    """Every run names its holdout figures alike, so that the compare view lines them up."""
    client = tracking_client(home)
    experiment = client.get_run(run_id).info.experiment_id

    def child(kind: str, label: str, params: Mapping[str, Any], **figures: Any) -> None:
        tags = {"mlflow.parentRunId": run_id, "kind": kind, "version": str(version)}
        run = client.create_run(experiment, tags=tags, run_name=f"v{version} {label}"[:200])
        log(client, run.info.run_id, _metrics(**figures), params)
        client.set_terminated(run.info.run_id)

    parts = {"training": evaluation.training, "baseline": evaluation.baseline}
    params = {"winner": evaluation.algorithm, "chosen_by": evaluation.metric}
    if evaluation.threshold is not None:
        params["threshold"] = str(evaluation.threshold)
    tags: dict[str, Any] = {"mlflow.runName": f"v{version}", "version": version}
    if evaluation.segments:
        tags["mlflow.loggedArtifacts"] = [{"path": "segments.json", "type": "table"}]
    log(client, run_id, _metrics(evaluation, evaluation.folds, **parts), params, tags)
    # The UI lists the newest run first.
    for segment in sorted(evaluation.segments, key=lambda s: s.rows)[-MAX_SEGMENT_RUNS:]:
        child(
            "segment",
            f"segment {segment.value}",
            {"segment": segment.value, "model": segment.model, "rows": segment.rows},
            holdout=segment,
            folds=segment.folds,
            training=segment.training,
        )
    for line in reversed(evaluation.leaderboard):
        params = {**line.parameters, "algorithm": line.algorithm}
        child("algorithm", line.algorithm, params, holdout=line.holdout, folds=line.folds, cv=line)


def log_outcome(home: Home, result: TrainResult) -> None:
    """Also links the run to the one before it."""
    tags = {
        "mlflow.runName": f"v{result.version} {'not ' * (not result.promoted)}promoted",
        "promoted": result.promoted,
        "reason": result.reason,
        "champion_before": result.verdict.champion,
    }
    earlier = [v for v in read_catalog(home, result.name).versions if v.number < result.version]
    if earlier:
        tags |= {"previous_version": earlier[-1].number, "previous_run_id": earlier[-1].run_id}
    log(tracking_client(home), result.run_id, tags=tags)


def segment_table(evaluation: Evaluation) -> str | None:
    """Every segment's holdout figures, in the JSON form that the MLflow UI shows as a table."""
    if not evaluation.segments:
        return None
    names = list(evaluation.metrics)
    data = [
        [segment.value, segment.rows, segment.model, segment.gain, *map(segment.metrics.get, names)]
        for segment in evaluation.segments
    ]
    return json.dumps({"columns": ["segment", "rows", "model", "gain", *names], "data": data})


def log(
    client: MlflowClient,
    run_id: str,
    metrics: Sequence[entities.Metric] = (),
    params: Mapping[str, Any] | None = None,
    tags: Mapping[str, Any] | None = None,
) -> None:
    client.log_batch(
        run_id,
        metrics,
        [entities.Param(key, _text(value)) for key, value in (params or {}).items()],
        [entities.RunTag(key, _text(value)) for key, value in (tags or {}).items()],
    )


def _experiment(client: MlflowClient, home: Home, name: str) -> str:
    if found := client.get_experiment_by_name(name):
        if found.lifecycle_stage != "active":
            client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)
    # Without a server to keep them, MLflow would put artifacts under the working directory.
    is_database = home.tracking_uri.startswith(("sqlite", "postgresql", "mysql", "mssql"))
    location = home.folder("artifacts", name).as_uri() if is_database else None
    # The tag makes the UI open on its view of runs and models, not on that of traces.
    return client.create_experiment(
        name, location, {"mlflow.experimentKind": "custom_model_development"}
    )


def _log_inputs(
    client: MlflowClient, home: Home, run_id: str, config: Config, dataset: Dataset
) -> None:
    settings = config.model_dump(mode="json", exclude_defaults=True, exclude={"schedule"})
    facts = {"task": dataset.target.task, "rows_used": dataset.rows_used, "seed": config.seed}
    log(client, run_id, params=settings | facts | {"fingerprint": dataset.fingerprint})
    source = entities.Dataset(
        name=config.name,
        digest=dataset.fingerprint[:36],
        source_type="local",
        source=json.dumps({"uri": str(home.snapshot(dataset.fingerprint))}),
        profile=json.dumps({"num_rows": dataset.rows_read, "read_from": config.data}),
    )
    context = entities.InputTag("mlflow.data.context", "training")
    client.log_inputs(run_id, [entities.DatasetInput(source, [context])])


def _metrics(
    holdout: Figures | None, folds: Sequence[Figures], **others: Figures | None
) -> list[entities.Metric]:
    groups = [("", 0, holdout), *((f"{name}/", 0, figures) for name, figures in others.items())]
    groups += [("fold/", step, figures) for step, figures in enumerate(folds, 1)]
    now = int(time.time() * 1000)
    return [
        entities.Metric(prefix + name, value, now, step)
        for prefix, step, figures in groups
        if figures
        for name, value in figures.metrics.items()
        if value is not None
    ]


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:5000]
