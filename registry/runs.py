"""Logging a retrain to MLflow: one parent run, with a child for each algorithm and segment."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow import MlflowClient, entities

from ..spec.config import Config
from ..spec.errors import InputError
from ..spec.home import Home
from ..spec.results import Evaluation, Figures, TrainResult
from ..spec.table import Dataset
from .attempts import Attempt, Ending
from .catalog import Version, read_catalog
from .store import reaching, tracking_client

MAX_SEGMENT_RUNS = 50  # the artifact segments.json holds them all


@dataclass(frozen=True)
class Run:
    home: Home
    name: str  # of the model, and so of the experiment
    id: str


def find_run(attempt: Attempt) -> Run | None:
    home = Home()
    with reaching(home):
        found = _search(tracking_client(home), attempt.name, f"tags.attempt = '{attempt.id}'")
    return Run(home, attempt.name, found[0].info.run_id) if found else None


def start_run(attempt: Attempt, config: Config, dataset: Dataset) -> Run:
    home, run = Home(), find_run(attempt)
    with reaching(home):
        client = tracking_client(home)
        if not run:
            tags = {"kind": "retrain", "attempt": str(attempt.id)}
            made = client.create_run(_experiment(client, home, config.name), None, tags, "retrain")
            run = Run(home, config.name, made.info.run_id)
        _log_inputs(client, home, run.id, config, dataset)
    return run


@contextmanager
def uploading(run: Run, path: str | None = None) -> Iterator[Path]:
    """A folder whose files become the run's artifacts."""
    with tempfile.TemporaryDirectory(prefix="stratafit-") as folder, reaching(run.home):
        yield Path(folder)
        tracking_client(run.home).log_artifacts(run.id, folder, path)


def log_evaluation(run: Run, result: TrainResult, remedies: list[str]) -> None:
    """Every run names its holdout figures alike, so that the compare view lines them up."""
    version = result.version
    parts = {"training": result.training, "baseline": result.baseline, "new": result.newcomers}
    params = {"winner": result.algorithm, "chosen_by": result.metric, "threshold": result.threshold}
    tags: dict[str, Any] = {"version": version, "remedies": remedies or None}
    if result.segments:
        tags["mlflow.loggedArtifacts"] = [{"path": "segments.json", "type": "table"}]
    if earlier := [v for v in read_catalog(run.home, run.name).versions if v.number < version]:
        tags |= {"previous_version": earlier[-1].number, "previous_run_id": earlier[-1].run_id}
    with reaching(run.home):
        client = tracking_client(run.home)
        parent = client.get_run(run.id).info
        now = parent.start_time  # the same in a repeat, whose figures MLflow then stores once
        log(client, run.id, _metrics(now, result, result.folds, **parts), params, tags)
        made = {child.info.run_name: child for child in _children(client, run)}

        def child(kind: str, label: str, params: Mapping[str, Any], **figures: Any) -> None:
            tags = {"mlflow.parentRunId": run.id, "kind": kind, "version": str(version)}
            name = f"v{version} {label}"[:200]
            own = made.pop(name, None) or client.create_run(parent.experiment_id, None, tags, name)
            log(client, own.info.run_id, _metrics(now, **figures), params)
            client.set_terminated(own.info.run_id)

        # The UI lists the newest run first.
        for one in sorted(result.segments, key=lambda s: s.rows)[-MAX_SEGMENT_RUNS:]:
            facts = {"segment": one.value, "model": one.model, "rows": one.rows}
            figures = {"holdout": one, "folds": one.folds, "training": one.training}
            child("segment", f"segment {one.value}", facts, **figures)
        for line in reversed(result.leaderboard):
            facts = {**line.parameters, "algorithm": line.algorithm}
            child(
                "algorithm", line.algorithm, facts, holdout=line.holdout, folds=line.folds, cv=line
            )


def end_run(run: Run, ending: Ending, version: Version | None, result: TrainResult | None) -> None:
    """The run and its version get the ending, as the report and the result have already."""
    home, is_done = run.home, ending.is_finished
    tags: dict[str, Any] = {"mlflow.runName": "stopped", "reason": ending.reason}
    of_version = {"reason": ending.reason}
    if result:
        with uploading(run) as folder:
            shutil.copyfile(home.report(run.name, result.version), folder / "report.html")
            shutil.copyfile(home.result(run.name, result.version), folder / "result.json")
        tags |= {"promoted": result.promoted, "champion_before": result.verdict.champion}
    if result and is_done:
        tags["mlflow.runName"] = f"v{result.version} {'not ' * (not result.promoted)}promoted"
        of_version["verdict"] = "passed" if result.verdict.promote else "refused"
    with reaching(home):
        client = tracking_client(home)
        for key, value in of_version.items() if version else ():
            client.set_model_version_tag(
                run.name, str(version and version.number), key, _text(value)
            )
        log(client, run.id, tags=tags)
        for child in [] if is_done else _children(client, run):
            if child.info.status == "RUNNING":
                client.set_terminated(child.info.run_id, ending.status)
        client.set_terminated(run.id, ending.status)


def segment_table(evaluation: Evaluation) -> str:
    """Every segment's holdout figures, in the JSON form that the MLflow UI shows as a table."""
    if not evaluation.segments:
        return ""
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
        [
            entities.Param(key, _text(value))
            for key, value in (params or {}).items()
            if value is not None
        ],
        [
            entities.RunTag(key, _text(value))
            for key, value in (tags or {}).items()
            if value is not None
        ],
    )


def _children(client: MlflowClient, run: Run) -> list[entities.Run]:
    return _search(client, run.name, f"tags.mlflow.parentRunId = '{run.id}'")


def _search(client: MlflowClient, name: str, condition: str) -> list[entities.Run]:
    experiment = client.get_experiment_by_name(name)
    return list(client.search_runs([experiment.experiment_id], condition)) if experiment else []


def _experiment(client: MlflowClient, home: Home, name: str) -> str:
    if found := client.get_experiment_by_name(name):
        if found.lifecycle_stage != "active":
            runs = client.search_runs(
                [found.experiment_id], "tags.kind = 'retrain'", entities.ViewType.ALL, 1
            )
            if not runs:
                raise InputError(
                    f"MLflow holds a deleted experiment named {name!r} that Stratafit did not "
                    "make. Choose another `name`, or restore the experiment."
                )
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
    now: int, holdout: Figures | None, folds: Sequence[Figures], **others: Figures | None
) -> list[entities.Metric]:
    groups = [("", 0, holdout), *((f"{name}/", 0, figures) for name, figures in others.items())]
    groups += [("fold/", step, figures) for step, figures in enumerate(folds, 1)]
    return [
        entities.Metric(prefix + name, value, now, step)
        for prefix, step, figures in groups
        if figures
        for name, value in figures.metrics.items()
        if value is not None
    ]


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:5000]
