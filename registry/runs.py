"""Logging a retrain to MLflow: one parent run, with a child for each algorithm and segment."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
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
from .catalog import read_catalog
from .labels import NOTE, as_text, label, relabel
from .moves import user_name
from .store import reaching, tracking_client

MAX_SEGMENT_RUNS = 50  # the artifact segments.json holds them all
LONGEST_RUN = 86_400  # seconds


class ForeignExperiment(InputError):
    """The model's name is that of an experiment that the user has deleted."""


@dataclass(frozen=True)
class Run:
    home: Home
    name: str  # of the model, and so of the experiment
    id: str


def start_run(attempt: Attempt, config: Config, dataset: Dataset) -> Run:
    run = _run_of(attempt)
    with reaching(run.home):
        _log_inputs(tracking_client(run.home), run.home, run.id, config, dataset)
    return run


def is_our_retrain(run: entities.Run) -> bool:
    """The experiment may hold the user's runs too."""
    is_marked = "attempt" in run.data.tags or run.data.params.keys() >= {"fingerprint", "rows_used"}
    return run.data.tags.get("kind") == "retrain" and is_marked


def may_be_live(home: Home, run: entities.Run) -> bool:
    """Our lock holds back the retrains of this home, but not those of others on a server."""
    is_recent = time.time() - run.info.start_time / 1000 < LONGEST_RUN
    return run.info.status == "RUNNING" and is_recent and not home.is_embedded


@contextmanager
def uploading(run: Run) -> Iterator[Path]:
    """A folder whose files become the run's artifacts."""
    with tempfile.TemporaryDirectory(prefix="stratafit-") as folder, reaching(run.home):
        yield Path(folder)
        tracking_client(run.home).log_artifacts(run.id, folder)


def log_evaluation(run: Run, result: TrainResult, remedies: list[str]) -> None:
    """Every run names its holdout figures alike, so that the compare view lines them up."""
    version, winner = result.version, result.algorithm
    parts = {"training": result.training, "baseline": result.baseline, "new": result.newcomers}
    params = {"winner": winner, "chosen_by": result.metric, "threshold": result.threshold}
    tags: dict[str, Any] = {"version": version, "remedies": remedies or None}
    if result.segments:
        tags["mlflow.loggedArtifacts"] = [{"path": "segments.json", "type": "table"}]
    catalog = read_catalog(run.home, run.name)
    if earlier := [v for v in catalog.versions if v.number < version]:
        tags |= {"previous_version": earlier[-1].number, "previous_run_id": earlier[-1].run_id}
    with reaching(run.home):
        client = tracking_client(run.home)
        parent = client.get_run(run.id).info
        now = parent.start_time  # the same in a repeat, whose figures MLflow then stores once
        model_id = catalog.version(version).tags["model_id"]
        dataset = {"dataset_name": run.name, "dataset_digest": result.fingerprint[:36]}
        holdout = _metrics(now, result.metric, result, (), {}, model_id=model_id, **dataset)
        others = _metrics(now, result.metric, None, result.folds, parts)
        log(client, run.id, holdout + others, params, tags)
        made = {child.info.run_name: child for child in _children(client, run)}

        def child(kind: str, title: str, params: Mapping[str, Any], *figures: Any) -> None:
            tags = {"mlflow.parentRunId": run.id, "kind": kind, "version": str(version)}
            name = f"v{version} {title}"[:200]
            own = made.pop(name, None) or client.create_run(parent.experiment_id, None, tags, name)
            log(client, own.info.run_id, _metrics(now, result.metric, *figures), params)
            client.set_terminated(own.info.run_id)

        # The UI lists the newest run first.
        for one in sorted(result.segments, key=lambda s: s.rows)[-MAX_SEGMENT_RUNS:]:
            about = {"segment": one.value, "model": one.model, "rows": one.rows}
            child(
                "segment", f"segment {one.value}", about, one, one.folds, {"training": one.training}
            )
        for line in sorted(result.leaderboard, key=lambda one: one.algorithm != winner)[::-1]:
            about = {**line.parameters, "algorithm": line.algorithm}
            title = line.algorithm + " (winner)" * (line.algorithm == winner)
            child("algorithm", title, about, line.holdout, line.folds, {"cv": line})


def end_run(attempt: Attempt, ending: Ending, result: TrainResult | None) -> None:
    """The run and its version get the ending, as the report and the result have already.

    A retrain that was skipped, or stopped before it had a run, gets one now.
    """
    with suppress(ForeignExperiment):  # the retrain has said so, and there is no place for a trace
        run = _run_of(attempt)
        tags: dict[str, Any] = {"reason": ending.reason}
        if result:
            with uploading(run) as folder:
                shutil.copyfile(run.home.report(run.name, result.version), folder / "report.html")
                shutil.copyfile(run.home.result(run.name, result.version), folder / "result.json")
            tags |= {"promoted": result.promoted, "champion_before": result.verdict.champion}
        with reaching(run.home):
            client = tracking_client(run.home)
            log(client, run.id, tags=tags)
            if version := read_catalog(run.home, run.name).made_by(run.id):
                _end_version(client, run, version.number, ending, result)
            else:
                _describe(client, run, ending)
            _terminate(client, run, ending)
            _end_abandoned(client, run)


def _end_version(
    client: MlflowClient, run: Run, number: int, ending: Ending, result: TrainResult | None
) -> None:
    client.set_model_version_tag(run.name, str(number), "reason", _text(ending.reason))
    if result and ending.is_finished:
        verdict = "passed" if result.verdict.promote else "refused"
        client.set_model_version_tag(run.name, str(number), "verdict", verdict)
    else:
        label(client, run.name, read_catalog(run.home, run.name).version(number), ending.word)
    relabel(run.home, run.name)


def _describe(client: MlflowClient, run: Run, ending: Ending) -> None:
    """A run that made no version."""
    reason = as_text(ending.reason.removeprefix("Skipped: "))
    note = f"**{ending.word.capitalize()}:** {reason}"
    log(client, run.id, tags={"mlflow.runName": ending.word, NOTE: note})


def _terminate(client: MlflowClient, run: Run, ending: Ending) -> None:
    for child in [] if ending.is_finished else _children(client, run):
        if child.info.status == "RUNNING":
            client.set_terminated(child.info.run_id, ending.status)
    client.set_terminated(run.id, ending.status)


def _end_abandoned(client: MlflowClient, ended: Run) -> None:
    """Killed runs whose journal is gone, as with a container that had the home."""
    ending = Ending(outcome="failed", reason="The run was killed.", status="KILLED")
    for found in _search(client, ended.name, "status = 'RUNNING' and tags.kind = 'retrain'"):
        if is_our_retrain(found) and not may_be_live(ended.home, found):
            run = Run(ended.home, ended.name, found.info.run_id)
            _describe(client, run, ending)
            _terminate(client, run, ending)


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


def _run_of(attempt: Attempt) -> Run:
    home, name = Home(), attempt.name
    with reaching(home):
        client = tracking_client(home)
        experiment = _experiment(client, home, name)
        if found := client.search_runs([experiment], f"tags.attempt = '{attempt.id}'"):
            return Run(home, name, found[0].info.run_id)
        tags = {"kind": "retrain", "attempt": str(attempt.id), "mlflow.user": user_name()}
        made = client.create_run(experiment, int(attempt.started * 1000), tags, "retrain")
    return Run(home, name, made.info.run_id)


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
                raise ForeignExperiment(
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
    now: int,
    deciding: str,
    holdout: Figures | None,
    folds: Sequence[Figures] = (),
    others: Mapping[str, Figures | None] | None = None,
    **links: str,
) -> list[entities.Metric]:
    """The `deciding` metric first, as a run's page lists them in the order of logging."""
    groups = [("", 0, holdout), *((f"{name}/", 0, one) for name, one in (others or {}).items())]
    groups += [("fold/", step, figures) for step, figures in enumerate(folds, 1)]
    return [
        entities.Metric(prefix + name, value, now, step, **links)
        for prefix, step, figures in groups
        if figures
        for name, value in sorted(figures.metrics.items(), key=lambda item: item[0] != deciding)
        if value is not None
    ]


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:5000]
