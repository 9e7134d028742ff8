"""From a challenger to a registered version, with all that must exist before it can go live."""

import json
import shutil
from dataclasses import replace

import numpy as np
import tomlkit

from ..advice.improve.kept import kept_remedies, remedies_in_use
from ..bundle.bundle import Bundle
from ..bundle.warehouse import backtest_table, holdout_tables, write_snapshot, write_warehouse
from ..data.ingest import Ingested
from ..expectations.checks import Validation
from ..features.encoder import matrix_sql
from ..gate.suspects import Suspects
from ..registry import packaging, runs
from ..registry.attempts import Attempt
from ..registry.store import reaching
from ..registry.stored import load_bundle
from ..registry.suspects import write_suspects
from ..reports.checks import checks_page
from ..reports.forecast import write_forecast_report
from ..reports.images import write_images
from ..reports.report import write_report
from ..spec.results import TrainResult, Verdict
from .forecast import ForecastChallenger
from .step import step
from .train import Challenger

REPRODUCED_ROWS = 500

Trained = Challenger | ForecastChallenger


@step("Starting the MLflow run")
def start_run(attempt: Attempt, ingested: Ingested) -> runs.Run:
    return runs.start_run(attempt, ingested.config, ingested.dataset)


@step("Logging the checks")
def log_checks(run: runs.Run, validation: Validation) -> None:
    with runs.uploading(run) as folder:
        (folder / "checks.html").write_text(checks_page(run.name, validation), "utf-8")
        for name, (suite, result) in validation.suites.items():
            if validation.stop:  # perhaps by a check that is in no suite
                result = result | {"success": False, "meta": {"run_stopped": validation.stop}}
            (folder / "validation").mkdir(exist_ok=True)
            for part, content in (("suite", suite), ("result", result)):
                (folder / f"validation/{name}_{part}.json").write_text(
                    json.dumps(content, indent=1)
                )


@step("Noting the rows that are out of line")
def keep_suspects(run: runs.Run, champion: Bundle, suspects: Suspects) -> None:
    write_suspects(run.home, run.name, run.id, champion.version or 0, suspects)


@step("Registering the version")
def register(
    run: runs.Run, challenger: Trained, validation: Validation, verdict: Verdict
) -> TrainResult:
    """The result as it stands until the version is released."""
    home, bundle, evaluation = run.home, challenger.bundle, challenger.evaluation
    labelled, sample = challenger.features.labelled, challenger.holdout.slice(0, REPRODUCED_ROWS)
    config, fingerprint, db = labelled.config, labelled.dataset.fingerprint, labelled.rows.db
    predictions = bundle.predictor.predict(bundle.encode(db, sample))
    reason = f"Its run has not released it. {verdict.reason}"
    tags = {
        "algorithm": evaluation.algorithm,
        "fingerprint": fingerprint,
        "recipe": config.recipe_digest(),
        "metric": evaluation.metric,
        "holdout": str(evaluation.metrics.get(evaluation.metric) or ""),
        "max_age_days": str(config.gate.max_age_days),
        "reason": reason,
    }
    with home.lock("snapshots"), reaching(home):  # or `prune` could take it for unused
        write_snapshot(labelled.raw, home.snapshot(fingerprint))
        for place, feed in enumerate(labelled.feeds.values()):
            write_snapshot(feed.raw, home.snapshot(fingerprint, place))
        version = packaging.register(home, run.id, bundle, sample, predictions, tags)
        stored = load_bundle(home, config.name, version)
    again = stored.predictor.predict(stored.encode(db, sample))
    if not np.allclose(again.scores, predictions.scores, rtol=1e-9, atol=1e-12, equal_nan=True):
        raise RuntimeError(f"Version {version} does not reproduce its predictions once stored.")
    findings = challenger.features.findings(validation)
    findings.alerts += challenger.alerts
    return TrainResult(
        **dict(findings),
        **dict(evaluation),
        name=config.name,
        version=version,
        run_id=run.id,
        promoted=False,
        reason=reason,
        verdict=verdict,
        fingerprint=fingerprint,
        segment_by=list(bundle.recipe.segment_by),
        report=str(home.report(config.name, version)),
        warehouse=str(home.warehouse(config.name)),
    )


@step("Logging to MLflow")
def log_version(run: runs.Run, challenger: Trained, result: TrainResult) -> None:
    config = challenger.features.labelled.config
    runs.log_evaluation(run, result, remedies_in_use(run.home, config))
    files = {
        "config.toml": tomlkit.dumps(config.model_dump(mode="json", exclude_defaults=True)),
        "features.sql": f"from {matrix_sql(challenger.bundle.recipe, 'typed')}\n",
        "segments.json": runs.segment_table(result),
    }
    with runs.uploading(run) as folder:
        for name in filter(files.get, files):
            (folder / name).write_text(files[name], "utf-8")


@step("Writing the tables")
def publish_tables(run: runs.Run, challenger: Trained, result: TrainResult) -> None:
    bundle = replace(challenger.bundle, version=result.version)
    path, labelled = run.home.warehouse(result.name), challenger.features.labelled
    if isinstance(challenger, ForecastChallenger):
        predictions = iter([backtest_table(bundle, challenger.rows, challenger.tested.later)])
    else:
        predictions = holdout_tables(bundle, challenger.rows)
    write_warehouse(path, labelled, bundle, predictions)


@step("Writing the report")
def report(run: runs.Run, challenger: Trained, result: TrainResult) -> None:
    path, db = run.home.report(result.name, result.version), challenger.features.labelled.rows.db
    if isinstance(challenger, ForecastChallenger):
        charts = write_forecast_report(path, db, challenger.bundle, result, challenger.tested.later)
    else:
        remedies = kept_remedies(run.home, result.name)
        charts = write_report(
            path, db, challenger.bundle, result, challenger.holdout, challenger.drivers, remedies
        )
    with runs.uploading(run) as folder:
        write_images(folder / "charts", charts)
        # MLflow's compare view lists only the files at the top.
        shutil.copytree(folder / "charts", folder, dirs_exist_ok=True)
